"""Rewrites Kiro's stored calls in today's names, so that a model does not imitate the old ones."""

import json
import re

from hookline.core.messages import ToolCall
from hookline.core.text import Json

_FILE_TOOLS = ("read", "fs_read", "fsRead", "write", "fs_write", "fsWrite")
_OPERATIONS = {
    "create": "fs_write",
    "append": "fs_append",
    "insert": "fs_append",
    "str_replace": "str_replace",
    "strReplace": "str_replace",
    "Line": "read_file",
    "Directory": "list_directory",
    "Search": "grep_search",
}
_NAMES = {
    "shell": "execute_bash",
    "execute_cmd": "execute_bash",
    "grep": "grep_search",
    "glob": "file_search",
    "web_search": "remote_web_search",
}
_WITHOUT_EQUIVALENT = ("subagent", "use_subagent", "agent_crew", "todo", "todo_list", "task")
_ARGUMENTS = {
    "execute_bash": {"command": "command", "cwd": "cwd working_dir"},
    "fs_write": {"path": "path", "text": "text content file_text"},
    "fs_append": {"path": "path", "text": "text content new_str"},
    "str_replace": {
        "path": "path",
        "oldStr": "oldStr old_str",
        "newStr": "newStr new_str",
        "replace_all": "replace_all replaceAll",
    },
    "read_file": {"path": "path", "offset": "offset", "limit": "limit"},
    "list_directory": {"path": "path", "depth": "depth"},
    "file_search": {"query": "query pattern", "path": "path"},
    "grep_search": {
        "query": "query pattern",
        "path": "path",
        "includePattern": "includePattern include",
        "excludePattern": "excludePattern",
    },
}
"""For each tool, the arguments that are kept, each with the names that it has had."""


def stored_call(id: str, name: str, arguments: object) -> ToolCall:
    """Return a call as Kiro stored it, without the reason that it showed to the user."""
    given = arguments if isinstance(arguments, dict) else {}
    kept = {key: value for key, value in given.items() if key != "__tool_use_purpose"}
    return ToolCall(id, name, json.dumps(kept, ensure_ascii=False))


def translated(call: ToolCall) -> ToolCall | None:
    """Return the call of Hookline's that does the same, or None if no single one does."""
    name, given = _NAMES.get(call.name, call.name), json.loads(call.arguments)
    if name in _FILE_TOOLS and not (name == "fs_write" and "command" not in given):
        name, given = _file_operation(given)
    if not name or name in _WITHOUT_EQUIVALENT:
        return None
    if name == "read_file":
        given = _line_range(given) | given
    if name in _ARGUMENTS:
        given = {
            ours: given[theirs]
            for ours, names in _ARGUMENTS[name].items()
            for theirs in names.split()
            if given.get(theirs) is not None
        }
    return stored_call(call.id, re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:64], given)


def _file_operation(given: Json) -> tuple[str, Json]:
    """Return the tool and arguments for a call of a 2.x file tool. The tool is "" if none fits."""
    match given:
        case {"operations": [dict(operation)]}:
            return _file_operation(operation)
        case {"mode": "Image", "image_paths": [path]}:
            return "read_file", {"path": path}
        case {"insertLine": int()} | {"insert_line": int()}:
            return "", given
    return _OPERATIONS.get(str(given.get("command") or given.get("mode")), ""), given


def _line_range(given: Json) -> Json:
    match given.get("start_line") or 1, given.get("end_line"):
        case int(start), int(end) if 0 < start <= end:
            return {"offset": start - 1, "limit": end - start + 1}
        case int(start), _ if start > 1:
            return {"offset": start - 1}
    return {}
