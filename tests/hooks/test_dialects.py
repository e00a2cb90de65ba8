import pytest

from hookline.hooks.matchers import tools_matching
from tests.support.hooks import RECORD, hook, install, recorded
from tests.support.script import bash, call

LEGACY = ["agentSpawn", "userPromptSubmit", "preToolUse", "postToolUse", "stop"]
CURRENT = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]
REPLACE = {"path": "a", "oldStr": "x", "newStr": "y"}
CLASSIC = {"command": "str_replace", "path": "a", "old_str": "x", "new_str": "y"}


def test_headless_and_the_terminal_send_the_same_five_events(project, model):
    project.agent(hooks={name: [{"command": RECORD}] for name in LEGACY})
    model.script(bash("echo hi"), "plum", bash("echo hi"), "plum")
    project.chat("-a", "say plum")
    terminal = project.terminal("chat", "-a", "say plum")
    terminal.expect("you>")
    terminal.close()
    events = recorded(project)
    assert all(event.pop("session_id") for event in events)
    assert events[:5] == events[5:]
    assert [event["hook_event_name"] for event in events[:5]] == LEGACY
    assert {(event["cwd"], event["agent_name"]) for event in events} == {(str(project.root), "dev")}
    _, prompt, before, after, stop = events[:5]
    assert (prompt["prompt"], before["tool_input"]) == ("say plum", {"command": "echo hi"})
    ended = {"exit_status": "exit status: 0", "stdout": "hi\n", "stderr": ""}
    response = {"success": True, "result": ["hi\n"], "items": [{"Json": ended}]}
    assert after["tool_response"] == response
    assert stop["assistant_response"] == "plum"


@pytest.mark.parametrize(
    ("engine", "expected"),
    [
        (
            "v3",
            {"hook_event_name": "PostToolUse", "tool_name": "str_replace", "tool_input": REPLACE},
        ),
        ("v1", {"hook_event_name": "postToolUse", "tool_name": "fs_write", "tool_input": CLASSIC}),
        ("v2", {"tool_tags": ["write", "@builtin"], "tool_input": CLASSIC | REPLACE}),
    ],
)
def test_an_engine_flag_forces_its_dialect(project, model, engine, expected):
    project.write("a", "x")
    install(project, hook("PostToolUse", RECORD))
    model.script(call("str_replace", **REPLACE), "ok")
    project.chat("-a", "--agent-engine", engine, "go")
    [event] = recorded(project)
    if engine == "v3":
        expected = expected | {"tool_input": REPLACE | {"path": str(project.path("a"))}}
    assert {key: event[key] for key in expected} == expected
    assert ("tool_tags" in event) == (engine == "v2")
    assert isinstance(event["tool_response"], str) == (engine == "v3")


def test_each_hook_hears_its_own_dialect_in_the_order_agent_workspace_global(project):
    converted = hook("preToolUse", RECORD, name="preToolUse-0", matcher="read", timeout=10)
    project.agent(hooks=[converted, hook("preToolUse", RECORD)])
    project.write(
        ".kiro/hooks/old.json",
        {"hooks": {"preToolUse": [{"command": RECORD, "matcher": "fs_read"}]}},
    )
    install(
        project,
        hook("PreToolUse", RECORD, matcher="read"),
        hook("PreToolUse", RECORD, enabled=False),
    )
    project.results_of(call("read_file", path="a", offset=2, limit=3))
    events = recorded(project)
    assert [event["tool_name"] for event in events] == ["fs_read", "read_file"] * 2
    assert events[0]["tool_tags"] == ["read", "@builtin"]
    lines = {"mode": "Line", "path": "a", "offset": 2, "limit": 3, "start_line": 3, "end_line": 5}
    assert events[0]["tool_input"] == {"operations": [lines], "path": "a", "offset": 2, "limit": 3}


READ = "read_file list_directory file_search grep_search"
WRITE = "fs_write fs_append str_replace delete_file"


@pytest.mark.parametrize(
    ("matcher", "dialects", "tools"),
    [
        ("fs_read", "v1 v2 v3", "read_file list_directory"),
        ("read", "v2 v3", READ),
        ("read", "v1", "read_file list_directory"),
        ("fs_write", "v1 v2 v3", WRITE),
        ("execute_cmd", "v1 v2 v3", "execute_bash"),
        ("write|shell", "v2 v3", f"{WRITE} execute_bash"),
        ("^(grep|file)_search$", "v2 v3", "grep_search file_search"),
        ("fs_r*", "v1 v2 v3", "read_file list_directory"),
        ("rea*", "v2 v3", READ),
        ("rea*", "v1", ""),
        ("@builtin", "v1 v2 v3", f"{READ} {WRITE} execute_bash"),
        *((word, "v1 v2 v3", "") for word in ("search", "Bash", "@mcp", "@git/log")),
    ],
)
def test_matchers(matcher, dialects, tools):
    ours = {*READ.split(), *WRITE.split(), "execute_bash"}
    for dialect in dialects.split():
        assert tools_matching(matcher, dialect) & ours == set(tools.split())


@pytest.mark.parametrize("engine", [None, "v1", "v2", "v3"])
def test_the_examples_of_kiros_pages_run(project, model, engine):
    project.write("~/bin/npm", '#!/bin/sh\necho "$@" >>npm.log\n').chmod(0o755)
    project.environ["PATH"] = f"{project.path('~/bin')}:{project.environ['PATH']}"
    lint = hook("PreToolUse", "npm run lint", name="lint-before-read", matcher="read", timeout=30)
    install(project, lint | {"enabled": True}, name=".kiro/hooks/lint.json")
    before = [{"command": "npm run lint", "matcher": name} for name in ("fs_read", "fs_write")]
    project.agent(hooks={"agentSpawn": [{"command": "echo 'starting'"}], "preToolUse": before})
    model.script(
        [call("fs_write", path="a", text=""), call("read_file", path="a"), bash("true")], "ok"
    )
    project.chat("-a", *(["--agent-engine", engine] if engine else []), "go")
    assert "starting" in model.requests[0].prompts[0]
    assert project.read("npm.log") == "run lint\n" * 3


def test_ide_hooks_need_their_setting_and_a_v1_file_of_the_same_stem_wins(project):
    for stem in ("one", "two"):
        when, then = {"type": "fileEdited", "patterns": ["**/*.py"]}, {"type": "runCommand"}
        project.write(
            f".kiro/hooks/{stem}.kiro.hook",
            {"when": when, "then": then | {"command": f"touch {stem}"}},
        )
    install(project, hook("PostFileSave", "touch new"), name=".kiro/hooks/two.json")
    project.results_of(call("fs_write", path="a.py", text=""))
    assert not project.path("one").exists()
    project.configure({"hooks.ideHooks": True})
    project.results_of(call("fs_write", path="a.py", text="x"))
    assert [project.path(name).exists() for name in ("one", "two", "new")] == [True, False, True]
