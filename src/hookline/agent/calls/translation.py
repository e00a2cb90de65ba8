"""Turns a call that is written as another agent teaches into a call of one of our tools.

This happens before hooks and rules see the call. The history keeps what the model wrote.
"""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from hookline.agent.calls.conversions import CONVERSIONS, as_list, put
from hookline.agent.calls.synonyms import (
    IGNORED_EVERYWHERE,
    OPERATIONS,
    SYNONYMS,
    TOOL_IDS,
    folded,
)
from hookline.agent.calls.validation import decode_arguments, find_tool
from hookline.core.errors import ToolError
from hookline.core.messages import ToolCall
from hookline.core.text import Json
from hookline.core.tool import AnyTool
from hookline.kiro.mcp.names import is_mcp
from hookline.kiro.tool_names import PATCH_TOOL, may_patch

Tools = Mapping[str, AnyTool]
"""An agent's tools, by the names that the model sees."""


class Translated(NamedTuple):
    """The tool that a call means, the name under which it is shown, and its own arguments."""

    name: str
    tool: AnyTool
    given: Json


def tool_meant(name: str, tools: Tools) -> AnyTool | None:
    """Return the agent's tool of that name, or else the one that the name is a synonym of."""
    if name in tools:
        return tools[name]
    id = _id_meant(name, tools)
    return next((tool for tool in tools.values() if tool.name == id), None)


def translate(call: ToolCall, tools: Tools) -> Translated:
    """Return the call in our own terms. Raises `ToolError` if its meaning is not certain."""
    id = tools[call.name].name if call.name in tools else _id_meant(call.name, tools)
    if id not in SYNONYMS:
        return Translated(call.name, find_tool(call.name, tools), decode_arguments(call.arguments))
    if id == PATCH_TOOL and call.arguments.lstrip().startswith("*** Begin Patch"):
        given = {"patch": call.arguments}
    else:
        given = decode_arguments(call.arguments)
    # Kiro's `read` counts lines and levels as its `fs_read` does, and unlike other agents' `read`.
    called = "fs_read" if id == "read_file" and given.keys() & {"operations", "mode"} else call.name
    id, given = _operation(id, {name: v for name, v in given.items() if v is not None})

    names = {tool.name: name for name, tool in tools.items()}
    if id == PATCH_TOOL and may_patch(names):
        folder = str(given.pop("workdir", ""))
        return _patch(given, names, folder)
    name = names.get(id) or (id if call.name in tools else call.name)
    if id not in names and name in tools:
        raise ToolError(f"You have no tool that does what {id} does.")
    tool = find_tool(name, tools)
    given = _own_arguments(tool, given, called)

    command = given.get("command")
    if id == "execute_bash" and isinstance(command, str) and "*** Begin Patch" in command:
        from hookline.agent.calls.shell_patch import patch_in

        if may_patch(names) and (found := patch_in(command)):
            folder = os.path.join(str(given.get("cwd", "")), found[0])
            return _patch({"patch": found[1]}, names, folder)
    if id == "str_replace" and "edits" in given:
        return _multi_edit(name, tool, given)
    return Translated(name, tool, given)


def _id_meant(name: str, tools: Tools) -> str | None:
    """Look up a synonym, unless the model may mean an MCP server's tool of that name."""
    if any(is_mcp(t.name) and t.name.partition("/")[2] == name for t in tools.values()):
        return None
    return TOOL_IDS.get(folded(name.removeprefix("functions.")))


def _operation(id: str, given: Json) -> tuple[str, Json]:
    """Choose our tool for a call that names its operation in an argument, as Kiro 2.x does."""
    if id == "read_file" and "operations" in given:
        match as_list(given.pop("operations")):
            case [dict() as operation]:
                for name, value in operation.items():
                    put(given, name, value, "operations")
            case _:
                raise ToolError("Make one call of read_file, with a path, for each file.")
    key = {"read_file": "mode", "fs_write": "command", "str_replace": "command"}.get(id)
    if key and (chosen := OPERATIONS.get(folded(str(given.get(key))))):
        return chosen, {name: v for name, v in given.items() if name != key and v is not None}
    return id, given


def _own_arguments(tool: AnyTool, written: Json, called: str) -> Json:
    synonyms = SYNONYMS[tool.name]
    known = (*tool.arguments.__struct_encode_fields__, *synonyms.converted.split())
    own = {folded(name): name for name in known}
    for name, others in synonyms.arguments.items():
        own = dict.fromkeys(map(folded, others.split()), name) | own
    ignored = set(map(folded, f"{synonyms.ignored} {IGNORED_EVERYWHERE}".split())) - own.keys()
    given: Json = {}
    for name, value in written.items():
        if folded(name) not in ignored:
            meant = own.get(folded(name), name)
            spellings = (n for n in written if n != meant and own.get(folded(n)) == meant)
            put(given, meant, value, next(spellings, name))
    if convert := CONVERSIONS.get(tool.name):
        convert(given, called)
    for name, advice in synonyms.advice.items():
        if folded(name) in map(folded, given):
            raise ToolError(f"There is no argument '{name}'. {advice}")
    return given


def _patch(given: Json, granted: Collection[str], folder: str = "") -> Translated:
    from hookline.tools.files.patch import ApplyPatch

    tool = ApplyPatch(granted, folder)
    return Translated(PATCH_TOOL, tool, _own_arguments(tool, given, PATCH_TOOL))


def _multi_edit(name: str, replace: AnyTool, given: Json) -> Translated:
    """Give each of the `edits` the arguments that they share, such as the path."""
    from hookline.tools.files.patch import MultiEdit

    edits = as_list(given.pop("edits"))
    is_list = isinstance(edits, list) and edits and all(isinstance(edit, dict) for edit in edits)
    if not is_list or given.keys() & {"oldStr", "newStr"}:
        raise ToolError("Give either oldStr and newStr, or edits as a list of objects with those.")
    calls = [given | _own_arguments(replace, edit, name) for edit in edits]
    return Translated(name, MultiEdit(), {"edits": calls})
