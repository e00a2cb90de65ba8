import json

import pytest

from hookline.workspace.options import Options
from hookline.workspace.permissions import why
from hookline.workspace.workspace import Workspace
from tests.support.script import bash


def full_width(text):
    return "".join(chr(ord(letter) + 0xFEE0) for letter in text)


spellings = pytest.mark.parametrize("spelt", [str.upper, str.title, full_width])


@spellings
def test_rules_and_presets(project, spelt):
    project.rules((spelt("deny"), spelt("shell"), "rm *"), policies=[spelt("allow-all")])
    assert list(map(project.judge(spelt("shell")), ["rm x", "make"])) == ["deny", "allow"]
    assert [code for _, code, _ in project.findings()] == ["value-case"] * 3


@spellings
def test_tool_names(project, spelt):
    project.agent(
        tools=[spelt("shell"), spelt("fs_*"), spelt("subagent") + "/Helper", "@Git/Log"],
        excludedTools=[spelt("write")],
        allowedTools=[spelt("execute_bash")],
        toolsSettings={spelt("shell"): {"deniedCommands": ["rm .*"]}},
    )
    agent = Workspace(project.root, project.environ).agent()
    assert agent.tools == ("shell", "fs_*", "subagent/Helper", "@Git/Log")
    assert "read_file" in agent.tool_ids
    assert "fs_write" not in agent.tool_ids
    assert list(map(project.judge(), ["rm x", "make"])) == ["deny", "allow"]


@spellings
def test_a_guard(project, spelt):
    action = {"type": spelt("command"), "command": "echo stopped >&2; exit 2"}
    hook = {
        "name": "g",
        "trigger": spelt("PreToolUse"),
        "matcher": spelt("shell"),
        "action": action,
    }
    project.write(".kiro/hooks/g.json", {"version": "v1", "hooks": [hook]})
    project.results_of(bash("touch made"))
    assert not project.path("made").exists()
    assert sorted(code for _, code, _ in project.findings()) == [
        "trigger-spelling",
        "value-case",
        "value-case",
    ]


@spellings
def test_an_inclusion_mode(project, spelt):
    text = f"---\ninclusion: {spelt('fileMatch')}\nfileMatchPattern: '*.py'\n---\nx"
    project.write(".kiro/steering/a.md", text)
    assert project.findings() == [("warning", "value-case", 2)]


def test_why_names_a_rule_that_it_left_out(project):
    path = project.rules(("deny", "teleport", "rm *"))
    assert "left out" in project.run("why", "shell", "rm x").stdout.splitlines()[-1]
    answer = json.loads(project.run("why", "shell", "rm x", "--format", "json").stdout)
    [entry] = answer["left_out"]
    assert (entry["code"], entry["file"], entry["line"]) == ("unknown-capability", str(path), 5)


@pytest.mark.parametrize(
    ("fields", "codes"),
    [
        ({"toolsSettings": {"bash": {"allowedCommands": ["make"]}}}, ["unknown-tool"]),
        ({"toolsSettings": {"shell": {"allowedCommands": ["make("]}}}, ["bad-pattern"]),
        ({"toolsSettings": {"shell": {"allowedCommands": "make"}}, "colour": "red"}, []),
        ({"toolsSettings": {"write": {"allowedPaths": ["../x"]}}}, []),
        ({"allowedTools": ["shell"], "permissions": {"rules": []}}, ["unused-allow"]),
        ({"permissions": {"policies": ["everything"]}}, ["unknown-preset"]),
        ({"allowedCommands": ["make"], "colour": "red"}, ["unknown-key"]),
        ({"rules": [{"capability": "shell", "effect": "deny"}]}, ["unknown-key"]),
        ({"toolsSettings": {"shell": {"autoApprove": True}}}, ["unknown-key"]),
        ({"toolsSettings": {"write": {"autoApprove": True}, "@git": {"deniedPaths": []}}}, []),
    ],
)
def test_what_counts_as_left_out(project, fields, codes):
    project.agent(**fields)
    decision = why(Workspace(project.root, project.environ), "shell", "make", Options())
    assert [finding.code for finding in decision.left_out] == codes


def test_settings_for_an_mcp_tool_are_left_out(project):
    project.agent(toolsSettings={"@git/push": {"deniedPaths": ["main"]}})
    decision = why(Workspace(project.root, project.environ), "mcp", "git/push", Options())
    assert [finding.code for finding in decision.left_out] == ["mcp-tool-settings"]


@pytest.mark.parametrize("name", ["mcp.json", "cli.json"])
@pytest.mark.parametrize("key", ["toolsSettings", "permissions"])
def test_rules_in_a_file_of_settings_are_left_out_and_named_at_the_start(project, name, key):
    path = project.write(f".kiro/settings/{name}", {key: {}, "colour": "red"})
    decision = why(Workspace(project.root, project.environ), "shell", "make", Options())
    assert [(found.place.file, found.place.line) for found in decision.left_out] == [(path, 2)]
    project.model.script("ok")
    assert any(key in notice for notice in project.converse(trust_workspace=True).notices)


def test_a_disallowed_task_is_the_subagent_tool(project):
    project.agent(disallowedTools="Task")
    tools = Workspace(project.root, project.environ).agent().tool_ids
    assert "invoke_sub_agent" not in tools
    assert "todo_list" in tools
