import json
import re
from pathlib import Path

import pytest

import hookline

AGENT = ".kiro/agents/a.json"
V3 = {"name": "a", "tools": ["read"]}


def fields(**changes):
    return json.dumps(V3 | changes)


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        (AGENT, '{"name": "a"}', "no-tools"),
        (AGENT, fields(tools=["raed"]), "unknown-tool"),
        (AGENT, fields(descripton="x"), "unknown-key"),
        (AGENT, fields(Description="x"), "key-case"),
        (AGENT, fields(prompt="file://gone.md"), "missing-prompt"),
        (AGENT, fields(resources=["file://gone.md", "file://README.md"]), "missing-resource"),
        (AGENT, fields(resources=["docs/a.md"]), "bad-resource"),
        (AGENT, fields(hooks={"agentSpwan": []}), "unknown-trigger"),
        (AGENT, fields(allowedTools=[]), "v3-skips"),
        (AGENT, fields(name="plan"), "v3-skips"),
        (AGENT, fields(tools=["fs_read"]), "v3-ignores"),
        (AGENT, fields(toolAliases={"read": "look"}), "bad-alias"),
        (AGENT, fields(keyboardShortcut="alt+f4"), "bad-value"),
        (AGENT, fields() + "// note", "not-strict-json"),
        (".kiro/settings/mcp.json", '{"toolsSettings": {}}', "unknown-key"),
        (".kiro/settings/cli.json", '{"chat": {"defaultModel": "auto"}}', "unknown-key"),
        (".kiro/settings/cli.json", '{"chat.defaultAgent": "gone"}', "unknown-agent"),
        (".kiro/settings/permissions.yaml", "rules: []", "unread-permissions"),
        (AGENT, fields(prompt="./prompt.md"), "missing-prompt"),
        (AGENT, fields(prompt="a\tb").replace("\\t", "\t"), "not-strict-json"),
        (".kiro/agent/a.json", fields(), "misplaced-file"),
        (".kiro/skills/flat.md", "", "misplaced-file"),
        (".kiro/mcp.json", "{}", "misplaced-file"),
        (".kiro/steering/a.md", "---\ninclusion: sometimes\n---", "bad-value"),
        (".kiro/steering/a.md", "---\ninclusion: fileMatch\n---", "missing-key"),
        (".kiro/skills/a/SKILL.md", "---\nname: b\ndescription: d\n---", "skill-name"),
        (".kiro/specs/a/tasks.md", "- [?] 1. Odd", "task-box"),
        (".kiro/hooks/a.json", '{"trigger": {"type": "manual"}}', "hook-shape"),
    ],
)
def test_a_mistake_gets_one_warning(project, name, text, code):
    project.write(name, text)
    assert [found[:2] for found in project.findings()] == [("warning", code)]


def test_the_three_formats_carry_file_line_cause_and_fix(project):
    project.write(".kiro/agents/a,b.json", '{"name": "a",\n "tools": ["shel\\n%"]}')
    text, as_json, github = (
        project.run("check", "--format", f) for f in ("text", "json", "github")
    )
    assert text.stdout.startswith(".kiro/agents/a,b.json:2: warning: There is no tool 'shel %'.")
    [finding] = json.loads(as_json.stdout)
    assert list(finding) == ["severity", "code", "file", "line", "message", "fix"]
    assert github.stdout.startswith(
        "::warning file=.kiro/agents/a%2Cb.json,line=2,title=unknown-tool::"
        "There is no tool 'shel%0A%25'."
    )
    assert (text.returncode, project.run("check", "--strict").returncode) == (0, 1)


def test_check_fails_on_an_error_and_runs_nothing(project):
    server, hook = {"command": "touch", "args": ["ran"]}, {"command": "touch ran"}
    settings = {"shell": {"denied_commands": []}}
    project.agent(toolsSettings=settings, mcpServers={"s": server}, hooks={"agentSpawn": [hook]})
    assert project.run("check").returncode == 1
    assert not project.path("ran").exists()


def test_a_chat_shows_errors_and_counts_warnings(project, model):
    project.write(".kiro/agents/broken.json", "{")
    project.write(AGENT, fields(one=1, two=2))
    model.script("ok")
    error, count = project.converse().notices
    assert error.startswith(".kiro/agents/broken.json:1:")
    assert count == "The configuration has 2 warnings; see 'hookline check'."


def test_every_code_is_documented():
    package = Path(hookline.__file__).parent
    source = "".join(path.read_text() for path in package.rglob("*.py"))
    reporting = (
        r'(?:\.error|\.warning|\.note|report|config_error|\))\(\s*"([a-z0-9]+(?:-[a-z0-9]+)+)",'
    )
    codes = set(re.findall(reporting, source))
    manual = (package.parents[1] / "docs/check.md").read_text()
    assert len(codes) > 30
    assert {code for code in codes if f"`{code}`" not in manual} == set()
