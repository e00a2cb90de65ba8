"""A tool call in the words of each of Kiro's engines, so that old scripts understand it."""

from msgspec import Struct

from hookline.core.text import Json
from hookline.kiro.hooks import Dialect
from hookline.kiro.mcp_names import is_mcp, model_name
from hookline.kiro.tool_names import TOOLS
from hookline.kiro.triggers import LEGACY_NAMES, Trigger


class _Legacy(Struct, frozen=True):
    fixed: Json
    renamed: dict[str, tuple[str, str]] = {}
    """For an argument of ours: Classic's name, and V2's."""


_LEGACY = {
    "read_file": _Legacy({"mode": "Line"}),
    "list_directory": _Legacy({"mode": "Directory"}),
    "file_search": _Legacy({}, {"query": ("pattern", "pattern")}),
    "grep_search": _Legacy(
        {}, {"query": ("pattern", "pattern"), "includePattern": ("include", "include")}
    ),
    "fs_write": _Legacy({"command": "create"}, {"text": ("file_text", "content")}),
    "fs_append": _Legacy({"command": "append"}, {"text": ("new_str", "content")}),
    "str_replace": _Legacy(
        {"command": "str_replace"},
        {
            "oldStr": ("old_str", "oldStr"),
            "newStr": ("new_str", "newStr"),
            "replace_all": ("replaceAll", "replaceAll"),
        },
    ),
    "delete_file": _Legacy({"command": "delete"}),
    "execute_bash": _Legacy({}, {"cwd": ("working_dir", "working_dir")}),
}


def event_name(trigger: Trigger, dialect: Dialect) -> str:
    if dialect == "v3":
        return trigger
    return LEGACY_NAMES.get(trigger, trigger[0].lower() + trigger[1:])


def tool_fields(tool: str, arguments: Json, dialect: Dialect) -> Json:
    if dialect == "v3":
        return {"tool_name": model_name(tool) if is_mcp(tool) else tool, "tool_input": arguments}
    if is_mcp(tool):
        tags = {"tool_tags": ["@mcp", tool.partition("/")[0]]} if dialect == "v2" else {}
        return {"tool_name": tool, **tags, "tool_input": arguments}
    known = TOOLS[tool]
    name = "fs_write" if tool == "delete_file" else tool if tool == "shell_job" else known.legacy
    tags = {"tool_tags": [*known.tags, "@builtin"]} if dialect == "v2" else {}
    return {
        "tool_name": name or tool,
        **tags,
        "tool_input": _legacy_input(tool, arguments, dialect),
    }


def tool_response(text: str, succeeded: bool, dialect: Dialect) -> object:
    return text if dialect == "v3" else {"success": succeeded, "result": [text]}


def _legacy_input(tool: str, arguments: Json, dialect: Dialect) -> Json:
    legacy = _LEGACY.get(tool, _Legacy({}))
    fields = dict(legacy.fixed)
    for name, value in arguments.items():
        names = legacy.renamed.get(name, (name, name))
        fields |= dict.fromkeys(names if dialect == "v2" else names[:1], value)
    if tool == "read_file" and fields.keys() & {"offset", "limit"}:
        offset = fields.get("offset", 0)
        last = offset + fields["limit"] if "limit" in fields else -1
        fields |= {"start_line": offset + 1, "end_line": last}
        if dialect == "v1":
            fields = {key: value for key, value in fields.items() if key not in ("offset", "limit")}
    return {"operations": [fields]} if "mode" in fields else fields


def own_arguments(tool: str, updated: Json, before: Json, dialect: Dialect) -> Json:
    """A hook's `updatedInput` in our words. Of two names for one value, the changed one counts."""
    if dialect == "v3" or tool not in _LEGACY:
        return updated
    legacy, operations = _LEGACY[tool], updated.get("operations")
    if isinstance(operations, list) and len(operations) == 1 and isinstance(operations[0], dict):
        updated = operations[0]
    ours = {other: name for name, others in legacy.renamed.items() for other in others}
    arguments: Json = {}
    for given, value in updated.items():
        name = ours.get(given, given)
        is_news = name not in arguments or value != before.get(name)
        if is_news and given not in (*legacy.fixed, "start_line", "end_line"):
            arguments[name] = value
    return arguments
