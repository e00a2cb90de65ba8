"""Tool calls and results as Kiro's Classic engine gives them to hooks."""

from itertools import groupby
from typing import Any

import msgspec

from hookline.core.errors import ToolError
from hookline.core.text import Json
from hookline.core.tool_data import (
    CommandResult,
    FileText,
    FoundFiles,
    FoundLines,
    FoundPages,
    McpResult,
)
from hookline.hooks.dialects import tasks
from hookline.hooks.dialects.call import Call, Result
from hookline.hooks.dialects.layout import Arg, Layout, Operation
from hookline.kiro.mcp.names import is_mcp
from hookline.kiro.tool_names import TOOLS

# Kiro deletes with no tool of its own, and a guard of the shell would find no command in a job.
_NAMES = {"delete_file": "fs_write", "shell_job": "shell_job"}


def _start_line(call: Call) -> int | None:
    is_partial = "offset" in call.arguments or "limit" in call.arguments
    return call.arguments.get("offset", 0) + 1 if is_partial else None


def _end_line(call: Call) -> int | None:
    if "limit" in call.arguments:
        return int(call.arguments.get("offset", 0) + call.arguments["limit"])
    return -1 if "offset" in call.arguments else None


def _line_number(value: Any) -> int:
    if not isinstance(value, int):
        raise ToolError("'start_line' and 'end_line' must be whole numbers.")
    return value


def _offset(start_line: Any, _operation: Json, _call: Call) -> int:
    return _line_number(start_line) - 1


def _limit(end_line: Any, operation: Json, _call: Call) -> int | None:
    if end_line == -1:
        return None
    return _line_number(end_line) - _line_number(operation.get("start_line") or 1) + 1


READ_LINES: Layout = {
    "mode": Operation("Line"),
    "path": Arg("path"),
    "start_line": Arg("offset", _start_line, _offset),
    "end_line": Arg("limit", _end_line, _limit),
}

# A tool that is not listed is sent with its own arguments.
INPUTS: dict[str, Layout] = {
    "read_file": {"operations": [READ_LINES]},
    "list_directory": {
        "operations": [{"mode": Operation("Directory"), "path": Arg("path"), "depth": Arg("depth")}]
    },
    "file_search": {"pattern": Arg("query")},
    "grep_search": {"pattern": Arg("query"), "include": Arg("includePattern")},
    "fs_write": {"command": Operation("create"), "file_text": Arg("text")},
    "fs_append": {"command": Operation("append", ("insert",)), "new_str": Arg("text")},
    "str_replace": {
        "command": Operation("str_replace", ("strReplace",)),
        "old_str": Arg("oldStr"),
        "new_str": Arg("newStr"),
        "replaceAll": Arg("replace_all"),
    },
    "delete_file": {"command": Operation("delete")},
    "execute_bash": {"working_dir": Arg("cwd")},
    "code": {"file_path": Arg("path"), "path": Arg("path")},
    "web_fetch": {"mode": "full"},
    "invoke_sub_agent": {
        "command": Operation("InvokeSubagents"),
        "content": {"subagents": [{"agent_name": Arg("name"), "query": Arg("prompt")}]},
        "name": Arg("name"),
        "prompt": Arg("prompt"),
    },
    "todo_list": {
        "command": tasks.command,
        "todo_list_description": "",
        "tasks": Arg("tasks", lambda call: tasks.texts(call.arguments["tasks"]), tasks.decode),
        "completed_indices": lambda call: tasks.newly_completed(call) or None,
    },
}


def layout(tool: str) -> Layout:
    return INPUTS.get(tool, {})


def tool_name(tool: str) -> str:
    return tool if is_mcp(tool) else _NAMES.get(tool) or TOOLS[tool].legacy or tool


def tool_response(call: Call, result: Result) -> Json:
    value = result_value(call, result)
    if result.succeeded:
        is_write = tool_name(call.tool) == "fs_write"
        return {"success": True, "result": ["" if is_write else value]}
    return {"success": False, "result": [value], "error": [value]}


def result_value(call: Call, result: Result) -> str | Json:
    """Return the text or the object that the response wraps."""
    match result.data:
        case CommandResult(stdout=stdout, stderr=stderr) as command:
            return {"exit_status": str(command.shell_status), "stdout": stdout, "stderr": stderr}
        case FileText(text):
            return text
        case FoundFiles(paths, truncated):
            return {"filePaths": paths, "totalFiles": len(paths), "truncated": truncated}
        case FoundLines() as found:
            return _matches(found)
        case FoundPages(pages):
            return {"results": msgspec.to_builtins(pages)}
        case McpResult(fields):
            return fields
    if result.succeeded and is_mcp(call.tool):  # A Python function stands in for a server.
        return {"content": [{"type": "text", "text": result.text}]}
    if result.succeeded and call.tool == "introspect":
        return {"documentation": result.text, "query_context": call.arguments.get("query")}
    return result.text


def _matches(found: FoundLines) -> Json:
    files = []
    for path, lines in groupby(found.lines, lambda line: line.path):
        matches = [f"{line.number}:{line.text}" for line in lines]
        files.append({"file": path, "count": len(matches), "matches": matches})
    return {
        "numMatches": len(found.lines),
        "numFiles": len(files),
        "truncated": found.truncated,
        "results": files,
    }
