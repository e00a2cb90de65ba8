"""What hooks are sent for each tool, and what comes back from them."""

import copy
import json
from pathlib import Path

import pytest

from hookline.core.errors import ToolError
from hookline.hooks.dialects import classic, v3
from hookline.hooks.dialects.call import Call, Result
from hookline.hooks.dialects.translator import Translator
from hookline.kiro.tool_names import TOOLS
from tests.support.hooks import RECORD, hook, install, printing, recorded
from tests.support.script import bash, call
from tests.support.servers import TIME, configure

ARGUMENTS = {
    "read_file": {"path": "a", "offset": 2, "limit": 3},
    "list_directory": {"path": "a", "depth": 2},
    "file_search": {"query": "q", "path": "a"},
    "grep_search": {"query": "q", "includePattern": "*.py", "caseSensitive": True},
    "fs_write": {"path": "a", "text": "x"},
    "fs_append": {"path": "a", "text": "x"},
    "str_replace": {"path": "a", "oldStr": "x", "newStr": "y", "replace_all": True},
    "delete_file": {"path": "a"},
    "execute_bash": {"command": "ls", "cwd": "a"},
    "shell_job": {"id": 1},
    "disclose_context": {"name": "n"},
    "code": {"operation": "get_document_symbols", "path": "a"},
    "introspect": {"query": "q"},
    "web_fetch": {"url": "u"},
    "remote_web_search": {"query": "q"},
    "invoke_sub_agent": {"name": "b", "prompt": "p"},
    "kiro_powers": {"name": "n"},
    "knowledge": {"command": "search", "query": "q"},
    "tool_search": {"query": "q"},
    "use_aws": {"service_name": "s3", "operation_name": "ls", "parameters": {"k": "v"}},
    "todo_list": {"tasks": [{"text": "t", "status": "in_progress"}]},
}
V1, V2, V3, SHORT = Translator("v1"), Translator("v2"), Translator("v3"), Translator("v2", True)
PROVIDED = [tool.id for tool in TOOLS.values() if tool.provided]


def sample(tool):
    return Call(tool, ARGUMENTS[tool], Path("/w"))


def sent(translator, tool):
    return json.loads(json.dumps(translator.tool_fields(sample(tool))["tool_input"]))


def holder(value, location):
    """The object that has the last key of a location such as `stages.0.role`, and that key."""
    *outer, last = (int(key) if key.isdigit() else key for key in location.split("."))
    for key in outer:
        value = value[key]
    return value, last


def test_every_dialect_has_every_tool():
    assert set(classic.INPUTS) | set(v3.INPUTS) <= set(ARGUMENTS) == set(PROVIDED)
    for tool in PROVIDED:
        for translator in (V1, V2, V3, SHORT):
            assert translator.tool_fields(sample(tool))["tool_name"]
            assert sent(translator, tool)


@pytest.mark.parametrize("tool", PROVIDED)
def test_an_input_that_comes_back_unchanged_is_the_same_call(tool):
    for translator in (V1, V2, V3, SHORT):
        assert translator.own_arguments(sample(tool), sent(translator, tool)) == ARGUMENTS[tool]


@pytest.mark.parametrize("tool", PROVIDED)
def test_2x_has_the_keys_of_every_engine_and_a_failure_keeps_its_text(tool):
    assert sent(V2, tool).keys() >= sent(V1, tool).keys() | sent(V3, tool).keys()
    failure = Result("no", succeeded=False)
    expected = {"success": False, "result": ["no"], "error": ["no"]}
    assert V1.tool_response(sample(tool), failure) == expected
    assert V2.tool_response(sample(tool), failure) == expected | {"items": [{"Text": "no"}]}
    assert V3.tool_response(sample(tool), failure) == "no"


@pytest.mark.parametrize(
    ("translator", "tool", "locations", "value", "change"),
    [
        (V2, "fs_write", "file_text content text", "z", {"text": "z"}),
        (SHORT, "fs_append", "new_str content text", "z", {"text": "z"}),
        (SHORT, "str_replace", "new_str newStr", "z", {"newStr": "z"}),
        (V2, "read_file", "path operations.0.path", "z", {"path": "z"}),
        (V2, "read_file", "limit operations.0.limit", 9, {"limit": 9}),
        (V2, "read_file", "operations.0.end_line", 9, {"limit": 7}),
        (V1, "read_file", "operations.0.end_line", -1, {"limit": None}),
        (V1, "read_file", "operations.0.start_line", 1, {"offset": 0, "limit": 5}),
        (V2, "grep_search", "pattern query", "z", {"query": "z"}),
        (V2, "execute_bash", "cwd working_dir", "z", {"cwd": "z"}),
        (V3, "delete_file", "path targetFile", "z", {"path": "z"}),
        (V3, "code", "path file_path", "z", {"path": "z"}),
        (
            V2,
            "invoke_sub_agent",
            "name stages.0.role content.subagents.0.agent_name",
            "z",
            {"name": "z"},
        ),
        (
            V2,
            "invoke_sub_agent",
            "prompt task stages.0.prompt_template content.subagents.0.query",
            "z",
            {"prompt": "z"},
        ),
        (
            V2,
            "todo_list",
            "tasks.0.text tasks.0.task_description",
            "z",
            {"tasks": [{"text": "z", "status": "in_progress"}]},
        ),
        (V1, "todo_list", "tasks.0", "z", {"tasks": [{"text": "z"}]}),
    ],
)
def test_a_change_counts_under_any_key(translator, tool, locations, value, change):
    for location in locations.split():
        updated = sent(translator, tool)
        container, key = holder(updated, location)
        assert container[key] != value
        container[key] = value
        assert translator.own_arguments(sample(tool), updated) == ARGUMENTS[tool] | change


@pytest.mark.parametrize(
    ("tool", "change"),
    [
        ("fs_write", {"command": "append"}),
        ("invoke_sub_agent", {"stages": [{"role": "b"}, {"role": "c"}]}),
        ("invoke_sub_agent", {"content": "text"}),
        ("read_file", {"operations": [{"path": "a", "start_line": "first"}]}),
        ("todo_list", {"tasks": 5}),
    ],
)
def test_a_change_that_we_cannot_follow_is_refused(tool, change):
    with pytest.raises(ToolError):
        V2.own_arguments(sample(tool), sent(V2, tool) | change)


def responses(project, *steps, engine=None):
    project.agent(hooks={"postToolUse": [{"command": RECORD}]})
    project.model.script(*steps, "ok")
    project.chat("-a", *(["--agent-engine", engine] if engine else []), "go")
    return [event["tool_response"] for event in recorded(project)]


def test_2x_results(project):
    root = project.root
    failed, killed, written, read, found, matched = responses(
        project,
        bash("echo '[Exit code 9.]'; echo oops >&2; exit 3"),
        bash("kill -9 $$"),
        call("fs_write", path="a.py", text="x\ny\n"),
        call("read_file", path="a.py"),
        call("file_search", query="*.py"),
        call("grep_search", query="y", includePattern="*.py"),
    )
    ended = {"exit_status": "exit status: 3", "stdout": "[Exit code 9.]\n", "stderr": "oops\n"}
    assert (failed["success"], failed["items"]) == (False, [{"Json": ended}])
    assert "oops" in failed["result"][0]
    assert killed["items"][0]["Json"]["exit_status"] == "signal: 9"
    assert written["items"] == [{"Text": f"Successfully created {root}/a.py (2 lines)."}]
    assert (read["result"], read["items"]) == (["1\tx\n2\ty"], [{"Text": "x\ny"}])
    files = {"filePaths": [f"{root}/a.py"], "totalFiles": 1, "truncated": False}
    assert found["items"] == [{"Json": files}]
    in_file = {"file": f"{root}/a.py", "count": 1, "matches": ["2:y"]}
    assert matched["items"][0]["Json"]["results"] == [in_file]


def test_classic_results(project):
    steps = bash("echo a"), call("fs_write", path="a", text="x")
    ran, written = responses(project, *steps, engine="v1")
    ended = {"exit_status": "0", "stdout": "a\n", "stderr": ""}
    assert (ran, written) == (
        {"success": True, "result": [ended]},
        {"success": True, "result": [""]},
    )


def test_v3_results(project):
    assert responses(
        project,
        bash("echo a; exit 4"),
        call("fs_write", path=str(project.path("d/a")), text="x"),
        call("fs_append", path="d/a", text="y"),
        call("str_replace", path="d/a", oldStr="x", newStr="z"),
        engine="v3",
    ) == [
        "Output:\na\n\nExit Code: 4",
        "Created the d/a file.",
        "Appended the text to the d/a file.",
        "Replaced text in d/a",
    ]


def test_an_mcp_result_is_passed_whole(project):
    configure(project, time=TIME)
    project.agent(hooks={"postToolUse": [{"command": RECORD}]}, includeMcpJson=True)
    [result] = project.results_of(call("mcp_time_get_current_time", timezone="UTC"))
    [event] = recorded(project)
    [item] = event["tool_response"]["items"]
    assert item["Json"]["content"] == [{"type": "text", "text": result.text}]


def test_a_task_list_is_created_and_then_completed(project):
    tasks = [{"text": "one"}, {"text": "two"}]
    later = copy.deepcopy(tasks)
    later[1]["status"] = "completed"
    responses(project, call("todo_list", tasks=tasks), call("todo_list", tasks=later))
    created, completed = recorded(project)
    assert created["tool_input"]["command"] == "create"
    first = created["tool_input"]["tasks"][0]
    assert (first["text"], first["task_description"]) == ("one", "one")
    given = completed["tool_input"]
    assert (given["command"], given["completed_task_ids"]) == ("complete", ["2"])
    listed = completed["tool_response"]["items"][0]["Json"]["tasks"]
    assert listed[1] == {"id": "2", "task_description": "two", "completed": True}


def test_a_guard_of_stages_lets_only_its_agents_through(project):
    project.write(
        "guard.py",
        "import json, sys\n"
        "event = json.load(sys.stdin)\n"
        "if event['tool_name'] == 'subagent':\n"
        "    roles = [stage['role'] for stage in event['tool_input'].get('stages', [])]\n"
        "    sys.exit(0 if roles == ['good'] else 2)\n",
    )
    project.agent("good")
    project.agent("bad")
    hooks = {"preToolUse": [{"command": "python3 guard.py"}], "postToolUse": [{"command": RECORD}]}
    project.agent(hooks=hooks)
    calls = (call("invoke_sub_agent", name=name, prompt="p") for name in ("bad", "good"))
    results = project.results_of(*calls, "ANSWER")
    assert [result.status for result in results] == ["refused", "ok"]
    [event] = recorded(project)
    assert event["tool_input"]["content"] == {"subagents": [{"agent_name": "good", "query": "p"}]}
    summary = "Pipeline completed: 1 stages finished.\n\n## good\n\nANSWER"
    assert event["tool_response"]["items"] == [{"Text": summary}]


@pytest.mark.parametrize(
    ("matcher", "names"),
    [
        ("subagent_qa-one", ["subagent_qa-one"]),
        ("shell|subagent_qa", ["subagent_qa"]),
        ("subagent_*", ["subagent_qa", "subagent_qa-one"]),
        ("^subagent_.+-one$", ["subagent_qa-one"]),
        ("^(subagent_.+|invoke_sub_agent)$", ["invoke_sub_agent"] * 2),
        ("qa.*", []),
    ],
)
def test_a_matcher_on_one_subagent(project, matcher, names):
    project.agent("qa")
    project.agent("qa-one")
    project.agent(hooks=[hook("PreToolUse", f"{RECORD}; exit 2", matcher=matcher)])
    steps = []
    for name in ("qa", "qa-one"):
        steps.append(call("invoke_sub_agent", name=name, prompt="p"))
        if f"subagent_{name}" not in names and "invoke_sub_agent" not in names:
            steps.append("ANSWER")
    project.results_of(*steps)
    assert [event["tool_name"] for event in recorded(project)] == names


def test_a_later_guard_never_sees_an_invalid_rewrite(project):
    project.agent(
        hooks={"preToolUse": [{"command": printing(updatedInput={"path": "a", "offset": "x"})}]}
    )
    install(project, hook("preToolUse", RECORD, name="preToolUse-0"))
    [result] = project.results_of(call("read_file", path="a"))
    assert result.status == "refused"
    assert "made this invalid" in result.text
    assert [event["tool_input"]["path"] for event in recorded(project)] == ["a"]
