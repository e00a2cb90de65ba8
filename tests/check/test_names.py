import json
import re
from pathlib import Path

import pytest

from hookline.check.codes import CODES

AGENT = ".kiro/agents/dev.json"
SERVERS = {"github": {"command": "sh"}}


def kinds(project, *paths):
    return [found[:2] for found in project.findings(*paths) if found[1] != "v3-skips"]


def hook(command, trigger="preToolUse", **fields):
    return {trigger: [{"command": command, **fields}]}


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": ["@githb"]},
        {"allowedTools": ["@githb/get_issue"]},
        {"hooks": hook("true", matcher="@githb/push")},
        {"permissions": {"rules": [{"capability": "mcp", "effect": "ask", "match": ["githb/*"]}]}},
    ],
)
def test_a_misspelt_server_is_a_warning(project, fields):
    project.agent(mcpServers=SERVERS, **fields)
    assert kinds(project) == kinds(project, AGENT) == [("warning", "unknown-server")]


@pytest.mark.parametrize("key", ["trustedAgents", "availableAgents"])
@pytest.mark.parametrize(
    ("name", "severity"),
    [("reviewr", "warning"), ("elsewhere", "note"), ("reviewer", None), ("rev*", None)],
)
def test_subagents_that_do_not_exist(project, key, name, severity):
    project.agent("reviewer")
    project.agent(toolsSettings={"subagent": {key: [name]}})
    expected = [(severity, "unknown-agent")] if severity else []
    assert kinds(project) == kinds(project, AGENT) == expected


@pytest.mark.parametrize(
    ("name", "severity"),
    [
        *((each, "warning") for each in ("claude-sonet-4.6", "claude-opus-46", "antropic:x")),
        *((each, "note") for each in ("claude-opus-9", "pro", "work:qwen")),
        *((each, None) for each in ("auto", "claude-opus-4-6", "claude-opus-4.6-1m", "gpt-5")),
    ],
)
def test_model_ids(project, name, severity):
    project.agent(model=name)
    assert kinds(project) == ([(severity, "unknown-model")] if severity else [])


@pytest.mark.parametrize(
    ("fields", "severity"),
    [
        ({"hooks": hook("absent-program x")}, "warning"),
        ({"hooks": hook("cat | env A=1 absent-program")}, "warning"),
        ({"hooks": hook("bash -c 'cat | absent-program'")}, "warning"),
        ({"hooks": hook("bash -c 'source env.sh; absent-program'")}, None),
        ({"hooks": hook("./guard")}, "warning"),
        ({"hooks": hook("./guard", "stop")}, "note"),
        ({"hooks": hook("command -v absent-program && absent-program")}, None),
        ({"hooks": hook("[[ -f x ]] && cd . || exit 2")}, None),
        ({"mcpServers": {"a": {"command": "absent-program"}}}, "note"),
        ({"mcpServers": {"a": {"command": "absent-program", "disabled": True}}}, None),
    ],
)
def test_missing_programs(project, fields, severity):
    project.write("guard", "#!/usr/bin/env -S absent-program run\n").chmod(0o755)
    project.agent(**fields)
    assert kinds(project) == ([(severity, "missing-program")] if severity else [])


def test_the_files_of_a_skill_are_not_read_as_agents(project):
    project.write("skills/tides/SKILL.md", "---\nname: tides\ndescription: Tides\n---\nText\n")
    project.write("skills/tides/references/ports.md", "---\ntitle: Ports\n---\n")
    project.write("skills/tides/assets/table.json", {"high": 4})
    assert project.findings("skills") == project.findings("skills/tides") == []


def test_a_power_is_not_read_as_an_agent(project):
    project.write("tides/POWER.md", "---\nname: tides\nkeywords: [sea]\n---\nText\n")
    project.write("tides/README.md", "About\n")
    assert project.findings("tides") == project.findings("tides/POWER.md") == []
    project.write("tides/mcp.json", {"mcpServers": {"a": {}}})
    assert kinds(project, "tides") == [("warning", "missing-key")]


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": ["fs_read", "fs_write", "execute_bash"], "allowedTools": ["fs_read"]},
        {"tools": ["fs_read", "grep", "web_fetch"], "allowedTools": ["grep"]},
        {"tools": ["write"], "toolsSettings": {"write": {"allowedPaths": ["src/**"]}}},
        {"tools": ["*"], "toolsSettings": {"aws": {"deniedServices": ["iam"]}}},
        {"tools": ["*"], "toolsSettings": {"denyByDefault": True}},
    ],
)
def test_an_upgraded_agent_passes_strictly(project, fields):
    project.agent(**fields)
    project.run("agent", "upgrade")
    result = project.run("check", "--strict")
    assert result.returncode == 0, result.stdout


def test_an_exclusion_that_2x_needs_is_still_reported(project):
    project.agent(allowedTools=["read"], excludedTools=["shell"])
    assert kinds(project) == [("warning", "v2-ignores")]


def test_one_cause_is_shown_once_and_can_be_ignored(project):
    for name in "abc":
        project.agent(name, allowedTools=["read"])
    text = project.run("check").stdout
    assert text.count("[v3-skips]") == 1
    assert "Found 3 times, also at .kiro/agents/b.json" in text
    assert len(json.loads(project.run("check", "--format", "json").stdout)) == 3
    assert project.run("check", "--strict", "--ignore", "v3-skips").returncode == 0
    assert "Did you mean 'v3-skips'?" in project.run("check", "--ignore", "v3-skip").stderr


def test_the_setting_hides_warnings_but_no_error(project):
    project.agent(allowedTools=["read"])
    project.write(".kiro/agents/broken.json", "{")
    project.write(".kiro/settings/cli.json", {"check.ignore": ["v3-skips", "json-syntax"]})
    assert [found[:2] for found in project.findings()] == [("error", "json-syntax")]


def test_every_documented_code_can_be_ignored():
    manual = (Path(__file__).parents[2] / "docs/check.md").read_text()
    table = manual.partition("## Codes")[2].partition("\n## ")[0]
    cells = " ".join(re.findall(r"^\| (`.*?) \|", table, re.MULTILINE))
    assert set(re.findall(r"`([\w-]+)`", cells)) == set(CODES)
