"""Turns what the model wrote into a tool and its arguments, or into advice on doing better."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from hookline.agent.calls.failures import tool_code
from hookline.core.errors import ToolError, did_you_mean
from hookline.core.events import ToolRequested
from hookline.core.look_alikes import path_on_disk
from hookline.core.messages import ToolCall
from hookline.core.text import Json, encode_json, one_line
from hookline.core.tool import Access, AnyTool, Arguments, EditTool, FileChange, ToolContext
from hookline.kiro.mcp.names import is_mcp
from hookline.kiro.tool_names import TOOLS

# Models trained on other agents explain their calls in these. They change nothing.
_COMMENTARY = ("explanation", "description", "summary", "__tool_use_purpose")


class ValidCall(Struct, frozen=True):
    """A call whose arguments fit its tool, with all that the tool says about it beforehand."""

    call: ToolCall
    tool: AnyTool
    args: Arguments
    given: Json
    """The arguments that were given, in their proper types."""
    accesses: Sequence[Access]
    title: str
    change: FileChange | None
    """The change that the call would make, if its tool is an `EditTool`."""


def validated(call: ToolCall, tool: AnyTool, given: Json, context: ToolContext) -> ValidCall:
    """Check a call's arguments against its tool. Raises one of the `CALL_ERRORS`."""
    with tool_code():
        if is_mcp(tool.name):  # Its server checks its arguments.
            args = tool.parse(given)
        else:
            args = _typed(tool, given)
            typed = msgspec.to_builtins(args)
            given = {n: typed[n] for n in given if n in typed and given[n] is not None}
            if isinstance(given.get("path"), str):  # Guards and rules must judge the real name.
                given["path"] = path_on_disk(given["path"], context.root)
                args = msgspec.structs.replace(args, path=given["path"])
        accesses = tool.touches(args, context)
        change = tool.change(args, context) if isinstance(tool, EditTool) else None
        return ValidCall(call, tool, args, given, accesses, tool.title(args), change)


def changes_of(batch: Sequence[ValidCall]) -> list[FileChange]:
    return [valid.change for valid in batch if valid.change]


def find_tool(name: str, tools: Mapping[str, AnyTool]) -> AnyTool:
    if name not in tools:
        known = (
            f"The tools are: {one_line(', '.join(tools), 1000)}." if tools else "You have no tools."
        )
        raise ToolError(f"There is no tool named '{name}'.{did_you_mean(name, tools)} {known}")
    return tools[name]


def decode_arguments(text: str) -> Json:
    try:
        given = json.loads(encode_json(json.loads(text.strip() or "{}")))
    except (ValueError, RecursionError) as error:
        raise ToolError(
            f"The arguments are not valid JSON: {error}. Send the call again."
        ) from None
    if not isinstance(given, dict):
        raise ToolError("The arguments must be one JSON object.")
    return given


def as_requested(call: ToolCall) -> ToolRequested:
    """Return the event that announces a call, as far as that is possible without its tool."""
    arguments: Json = {}
    with suppress(ToolError):
        arguments = decode_arguments(call.arguments)
    subject = next((value for value in arguments.values() if isinstance(value, str)), "")
    capability = TOOLS[call.name].capability if call.name in TOOLS else None
    title = one_line(f"{call.name} {subject}")
    return ToolRequested(call.id, call.name, title, arguments, capability, call.name)


def _typed(tool: AnyTool, given: Json) -> Arguments:
    names = tool.arguments.__struct_encode_fields__
    meant = {
        name: value
        for name, value in given.items()
        if value is not None and (name in names or name not in _COMMENTARY)
    }
    if unknown := next((name for name in meant if name not in names), None):
        problem = f"There is no argument '{unknown}'.{did_you_mean(unknown, names)}"
    elif any("\0" in str(meant.get(name)) for name in ("path", "cwd", "command")):
        problem = "A path or a command cannot hold a NUL character."
    else:
        try:
            arguments: Arguments = tool.parse(meant)
            return arguments
        except msgspec.ValidationError as error:
            problem = f"{error}."
    raise ToolError(f"{problem} Call it as {_signature(tool)}.")


def _signature(tool: AnyTool) -> str:
    schema = tool.spec().schema
    parameters = (
        f"{name}{'' if name in schema['required'] else '?'}: {_type_of(parameter)}"
        for name, parameter in schema["properties"].items()
    )
    return f"{tool.name}({', '.join(parameters)})"


def _type_of(parameter: Json) -> str:
    """Return a parameter's allowed values if it lists them, and otherwise its type."""
    return " | ".join(map(json.dumps, parameter.get("enum", ()))) or str(parameter["type"])
