"""The 2.x dialect, which has the keys of all Kiro's engines, so that a script finds its own."""

from hookline.core.text import Json
from hookline.core.tool_data import CommandResult
from hookline.hooks.dialects import classic, tasks, v3
from hookline.hooks.dialects.call import Call, Result
from hookline.hooks.dialects.layout import Arg, Layout, Operation, argument_names
from hookline.kiro.mcp.names import is_mcp
from hookline.kiro.tool_names import TOOLS

SHORT_NAMES = {
    "fs_read": "read",
    "fs_write": "write",
    "execute_bash": "shell",
    "use_subagent": "subagent",
}


def _described_tasks(call: Call) -> list[Json]:
    return [task | {"task_description": task["text"]} for task in call.arguments["tasks"]]


def _completed_ids(call: Call) -> list[str] | None:
    return [str(index + 1) for index in tasks.newly_completed(call)] or None


# What the V2 engine sends beyond Classic's keys.
_INPUTS: dict[str, Layout] = {
    "read_file": {
        "operations": [classic.READ_LINES | {"offset": Arg("offset"), "limit": Arg("limit")}]
    },
    "fs_write": {"content": Arg("text")},
    "fs_append": {"content": Arg("text")},
    "invoke_sub_agent": {
        "stages": [
            {
                "name": lambda call: call.arguments["name"],
                "role": Arg("name"),
                "prompt_template": Arg("prompt"),
            }
        ],
        "task": Arg("prompt"),
        "mode": "blocking",
    },
    "todo_list": {
        "task_list_description": "",
        "tasks": Arg("tasks", _described_tasks, tasks.decode),
        "completed_task_ids": _completed_ids,
        "context_update": lambda call: "" if tasks.newly_completed(call) else None,
    },
}

# One key cannot hold two values, so V2's words for these go only with its short names.
_WITH_SHORT_NAMES: dict[str, Layout] = {
    "str_replace": {"command": Operation("strReplace", ("str_replace",))},
    "fs_append": {"command": Operation("insert", ("append",))},
}


def tool_name(tool: str, *, short: bool) -> str:
    name = classic.tool_name(tool)
    return SHORT_NAMES.get(name, name) if short else name


def tool_tags(tool: str) -> list[str]:
    return ["@mcp", tool.partition("/")[0]] if is_mcp(tool) else [*TOOLS[tool].tags, "@builtin"]


def layout(tool: str, *, short: bool) -> Layout:
    """Return the layout that has the keys of Classic, V2 and V3 together."""
    union = classic.layout(tool) | _INPUTS.get(tool, {})
    if short:
        union |= _WITH_SHORT_NAMES.get(tool, {})
    of_v3 = {name: Arg(name) for name in sorted(argument_names(union))} | v3.INPUTS.get(tool, {})
    return union | {key: part for key, part in of_v3.items() if key not in union}


def tool_response(call: Call, result: Result) -> Json:
    value = _result_value(call, result)
    item = {"Text": value} if isinstance(value, str) else {"Json": value}
    response = {"success": result.succeeded, "result": [result.text], "items": [item]}
    return response if result.succeeded else response | {"error": [result.text]}


def _result_value(call: Call, result: Result) -> str | Json:
    arguments, command = call.arguments, result.data
    if call.tool == "execute_bash" and isinstance(command, CommandResult):
        code = command.exit_code
        status = f"signal: {-code}" if code < 0 else f"exit status: {code}"
        return {"exit_status": status, "stdout": command.stdout, "stderr": command.stderr}
    match call.tool if result.succeeded else None:
        case "fs_write":
            lines = len(arguments["text"].splitlines())
            return f"Successfully created {call.file} ({lines} lines)."
        case "invoke_sub_agent":
            stage = f"## {arguments['name']}\n\n{result.text}"
            return f"Pipeline completed: 1 stages finished.\n\n{stage}"
        case "todo_list":
            listed = [
                {"id": str(n), "task_description": t["text"], "completed": tasks.is_completed(t)}
                for n, t in enumerate(arguments["tasks"], 1)
            ]
            return {"tasks": listed, "description": "", "context": [], "modified_files": []}
    return classic.result_value(call, result)
