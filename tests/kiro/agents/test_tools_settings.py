import json

import pytest


@pytest.mark.parametrize("key", ["subagent", "crew", "agent_crew", "agentCrew", "use_subagent"])
def test_a_subagent_section_works_under_each_name(project, key):
    project.agent(toolsSettings={key: {"availableAgents": ["a", "b"], "trustedAgents": ["a"]}})
    assert list(map(project.judge("subagent"), "abc")) == ["allow", "ask", "deny"]
    assert "unknown-tool" not in [code for _, code, _ in project.findings()]


@pytest.mark.parametrize(
    ("available", "tools"),
    [(["b", "c"], ["subagent/b"]), (["b*", "c"], ["subagent/b"]), (["c"], ["subagent"])],
)
def test_both_sections_restrict_before_and_after_an_upgrade(project, available, tools):
    settings = {
        "subagent": {"availableAgents": ["a", "b"], "trustedAgents": ["a"]},
        "crew": {"availableAgents": available, "trustedAgents": ["b", "c"]},
    }
    path = project.agent(tools=["use_subagent"], toolsSettings=settings)
    expected = ["deny", "deny" if available == ["c"] else "allow", "deny"]
    assert list(map(project.judge("subagent"), "abc")) == expected
    assert project.run("agent", "upgrade", "--v3-only").returncode == 0
    assert json.loads(path.read_text())["tools"] == tools
    assert list(map(project.judge("subagent"), "abc")) == expected


@pytest.mark.parametrize("pattern", ["rm\xa0.*", "rm\u3000.*", " rm .* "])
def test_a_deny_binds_despite_pasted_spaces(project, pattern):
    project.agent(toolsSettings={"shell": {"deniedCommands": [pattern]}})
    assert list(map(project.judge(), ["rm x", "rmdir x"])) == ["deny", "ask"]
    assert project.run("agent", "upgrade", "--v3-only").returncode == 0
    assert list(map(project.judge(), ["rm x", "rmdir x"])) == ["deny", "ask"]
