import json

import pytest

from hookline.agent.calls.translation import translate
from hookline.core.errors import ToolError
from hookline.core.messages import ToolCall
from hookline.tools.builtin import builtin_tools
from hookline.tools.mcp.tool import OutsideTool
from hookline.tools.session.subagent import InvokeSubagent
from hookline.tools.session.todos import TodoList
from tests.support.script import call

OTHERS = [TodoList(None), InvokeSubagent({}, None, None)]
TOOLS = {t.name: t for t in [*builtin_tools(None, None, None, bool, may_rewrite=True), *OTHERS]}
A = {"path": "a"}
READ = "read_file", A
PAGE = "read_file", A | {"offset": 2, "limit": 3}
LIST = "list_directory", A
WRITE = "fs_write", A | {"text": "x"}
EDIT = "str_replace", A | {"oldStr": "x", "newStr": "y"}
EDITS = "str_replace", {"edits": [EDIT[1]]}
WAIT = "shell_job", {"id": 1, "wait": 30}
TODO = "todo_list", {"tasks": [{"text": "x", "status": "pending"}]}


def run(command="ls", **more):
    return "execute_bash", {"command": command, **more}


def grep(query="x", **more):
    return "grep_search", {"query": query, **more}


def translated(name, given, tools=TOOLS):
    meant = translate(ToolCall("1", name, json.dumps(given)), tools)
    return meant.name, meant.given


HABITS = [
    # Claude Code
    ("Read", {"file_path": "a", "offset": 3, "limit": 3}, PAGE),
    ("Write", {"file_path": "a", "content": "x"}, WRITE),
    ("Edit", {"file_path": "a", "old_string": "x", "new_string": "y"}, EDIT),
    ("MultiEdit", {"file_path": "a", "edits": [{"old_string": "x", "new_string": "y"}]}, EDITS),
    ("Bash", {"command": "ls", "timeout": 500}, run(timeout=0.5)),
    ("Glob", {"pattern": "*.py"}, ("file_search", {"query": "*.py"})),
    ("Grep", {"pattern": "x", "glob": "*.c", "-n": True}, grep(includePattern="*.c")),
    ("Grep", {"pattern": "x", "-i": True, "-A": 1, "-B": 2}, grep(caseSensitive=False, context=2)),
    ("LS", A, LIST),
    ("WebFetch", {"url": "u", "prompt": "x"}, ("web_fetch", {"url": "u"})),
    ("TodoWrite", {"todos": [{"content": "x", "status": "pending", "activeForm": "y"}]}, TODO),
    ("Task", {"subagent_type": "a"}, ("invoke_sub_agent", {"name": "a"})),
    ("KillShell", {"shell_id": "1"}, ("shell_job", {"id": "1", "stop": True})),
    ("TaskStop", {"task_id": "1"}, ("shell_job", {"id": "1", "stop": True})),
    ("TaskOutput", {"task_id": 1, "block": True, "timeout": 30000}, WAIT),
    ("shell_job", {"id": 1, "timeout": 30}, WAIT),
    ("Bash", {"command": "ls", "dangerouslyDisableSandbox": True}, run(unsandboxed=True)),
    ("Edit", EDIT[1] | {"edits": []}, EDIT),
    ("str_replace_editor", A | {"command": "view", "view_range": [3, 5]}, PAGE),
    # Codex
    ("shell", {"command": "ls", "with_escalated_permissions": True}, run(unsandboxed=True)),
    ("shell", {"command": "ls", "sandbox_permissions": "require_escalated"}, run(unsandboxed=True)),
    ("shell", {"command": "ls", "sandbox_permissions": "use_default"}, run(unsandboxed=False)),
    ("shell", {"command": ["bash", "-lc", "a | b"], "workdir": "d"}, run("a | b", cwd="d")),
    ("shell", {"command": ["echo", "a b", "$(c);"]}, run("echo 'a b' '$(c);'")),
    ("shell", {"command": ["sh", "-c", "echo $0", "a"]}, run("sh -c 'echo $0' a")),
    ("shell", {"command": '["ls", "-l"]', "timeout_ms": 1500}, run("ls -l", timeout=1.5)),
    ("shell_command", {"command": "[ -f a ]", "justification": "x"}, run("[ -f a ]")),
    ("exec_command", {"cmd": "ls", "yield_time_ms": 10}, run()),
    ("exec_command", {"cmd": '[ "$CI" ]', "shell": "/bin/bash"}, run('[ "$CI" ]')),
    ("write_stdin", {"session_id": 1, "yield_time_ms": 30000}, WAIT),
    ("update_plan", {"plan": [{"step": "x", "status": "pending"}]}, TODO),
    ("list_dir", {"dir_path": "a"}, LIST),
    # Gemini CLI
    ("read_file", {"absolute_path": "a", "offset": 2, "limit": 3}, PAGE),
    ("write_file", {"file_path": "a", "content": "x"}, WRITE),
    ("replace", A | {"old_string": "x", "new_string": "y", "expected_replacements": 1}, EDIT),
    ("run_shell_command", {"command": "ls", "is_background": True}, run(run_in_background=True)),
    ("search_file_content", {"pattern": "x", "include": "*.c"}, grep(includePattern="*.c")),
    ("write_todos", {"todos": '[{"description": "x", "status": "pending"}]'}, TODO),
    # opencode
    ("read", {"filePath": "a"}, READ),
    ("edit", {"filePath": "a", "oldString": "x", "newString": "y"}, EDIT),
    ("bash", {"command": "ls", "timeout": 120000}, run(timeout=120)),
    ("list", {}, ("list_directory", {"path": "."})),
    ("patch", {"patchText": "x"}, ("apply_patch", {"patch": "x"})),
    # pi
    ("bash", {"command": "ls", "timeout": 1800}, run(timeout=1800)),
    ("edit", A | {"edits": '[{"oldText": "x", "newText": "y"}]'}, EDITS),
    ("grep", {"pattern": "a.b", "literal": True}, grep(r"a\.b")),
    ("find", {"pattern": "*.c", "limit": 5}, ("file_search", {"query": "*.c"})),
    # Cline
    ("execute_command", {"command": "ls", "requires_approval": False}, run()),
    ("write_to_file", A | {"content": "x", "task_progress": "y"}, WRITE),
    ("search_files", {"regex": "x", "file_pattern": "*.c"}, grep(includePattern="*.c")),
    ("list_files", A | {"recursive": False}, LIST),
    (
        "replace_in_file",
        A | {"diff": "------- SEARCH\nx\n=======\ny\n+++++++ REPLACE\n"},
        ("str_replace", {"edits": [A | {"oldStr": "x\n", "newStr": "y\n"}]}),
    ),
    # Kiro 2.x and Amazon Q
    ("read", {"operations": [A | {"mode": "Line", "offset": 2, "limit": 3}]}, PAGE),
    ("fs_read", {"operations": [A | {"mode": "Line", "start_line": 3, "end_line": 5}]}, PAGE),
    ("fs_read", A | {"mode": "Directory", "depth": 0}, ("list_directory", A | {"depth": 1})),
    ("fs_read", A | {"mode": "Search", "pattern": "f("}, grep(r"f\(", **A)),
    ("fs_read", {"operations": [{"mode": "Image", "image_paths": ["a"]}]}, READ),
    ("fs_write", A | {"command": "create", "file_text": "x"}, WRITE),
    ("fs_write", A | {"command": "str_replace", "old_str": "x", "new_str": "y"}, EDIT),
    ("write", A | {"command": "strReplace", "oldStr": "x", "newStr": "y"}, EDIT),
    ("fs_write", A | {"command": "append", "new_str": "x"}, ("fs_append", WRITE[1])),
    (
        "execute_bash",
        {"command": "ls", "working_dir": "d", "timeout": 2000},
        run(cwd="d", timeout=2000),
    ),
    ("read_file", A | {"file_path": "a"}, READ),
    # Other spellings of the arguments that are converted
    ("read_file", {"filePath": "a", "startLine": 3, "endLine": 5}, PAGE),
    ("grep", {"pattern": "x", "ignore_case": False}, grep("x", caseSensitive=True)),
    ("grep", {"pattern": "x.", "fixedStrings": True}, grep(r"x\.")),
    ("shell", {"command": "ls", "TimeoutMs": 2000}, run(timeout=2)),
]


@pytest.mark.parametrize(("name", "given", "meant"), HABITS)
def test_a_habit_of_another_agent_is_understood(name, given, meant):
    assert translated(name, given) == meant


@pytest.mark.parametrize(
    ("name", "given", "advice"),
    [
        ("Read", {"file_path": "b", "path": "a"}, "'file_path' disagrees.*only 'path'"),
        ("shell", {"cmd": "ls", "timeout": 5, "timeout_ms": 5}, "only 'timeout'"),
        ("fs_write", A | {"command": "insert", "insert_line": 1, "new_str": "x"}, "oldStr"),
        ("write", A | {"command": "insert", "insertLine": 0, "content": "x"}, "oldStr"),
        ("replace", A | {"expected_replacements": 2}, "replace_all"),
        ("fs_read", {"operations": [A, A]}, "one call of read_file"),
        ("fs_read", A | {"start_line": -5}, "offset and limit"),
        ("Grep", {"pattern": "x", "type": "py"}, "includePattern"),
        ("replace_in_file", A | {"diff": "------- SEARCH\nx\n=======\ny"}, "oldStr"),
        ("str_replace", A | {"edits": '[{"oldStr": "x", "newStr": "y'}, "list of objects"),
    ],
)
def test_an_uncertain_call_gets_advice(name, given, advice):
    with pytest.raises(ToolError, match=advice):
        translated(name, given)


@pytest.mark.parametrize("name", ["Bash", "Write", "MultiEdit", "apply_patch", "read_file"])
def test_a_synonym_grants_no_tool(name):
    with pytest.raises(ToolError, match="There is no tool named"):
        translated(name, {"mode": "create"}, {"read_file": TOOLS["read_file"]})


def test_a_tool_that_really_has_the_name_keeps_it():
    outside = OutsideTool("@s/write_file", "", {}, None)
    given = {"file_path": "a", "content": None}
    assert translated("write_file", given, TOOLS | {"write_file": outside}) == ("write_file", given)
    with pytest.raises(ToolError, match="mcp_s_write_file"):
        translated("write_file", given, TOOLS | {"mcp_s_write_file": outside})


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
def test_rules_see_the_translated_call_and_the_history_stays_valid(project, api):
    project.use_api(api)
    project.rules(("deny", "shell", "touch *"))
    results = project.results_of(
        call("Write", file_path="a", content="x"),
        call("container.exec", cmd=["bash", "-lc", "touch b"]),
        call("Read", file_path="a"),
    )
    assert [(result.name, result.status) for result in results] == [
        ("fs_write", "ok"),
        ("execute_bash", "refused"),
        ("read_file", "ok"),
    ]
    assert len(project.model.last.results) == 3
