"""Tool calls and results as Kiro's V3 engine gives them to hooks."""

from pathlib import Path

from hookline.core.files import short_path
from hookline.core.tool_data import CommandResult
from hookline.hooks.dialects.call import Call, Result
from hookline.hooks.dialects.layout import Arg, Layout
from hookline.kiro.mcp.names import is_mcp, model_name

SUBAGENT_PREFIX = "subagent_"
"""V3 also offers each subagent as a tool of its own, named with this prefix."""

# Our tools have V3's arguments already, so these are only the keys that it adds.
INPUTS: dict[str, Layout] = {
    "delete_file": {"targetFile": Arg("path"), "path": Arg("path")},
    "code": {"file_path": Arg("path")},
    "web_fetch": {"mode": "full"},
    "invoke_sub_agent": {"preset": None, "contextFiles": [], "explanation": ""},
}

_WORDINGS = {
    "fs_write": "Created the {} file.",
    "fs_append": "Appended the text to the {} file.",
    "str_replace": "Replaced text in {}",
}


def tool_name(call: Call, *, by_agent: bool) -> str:
    if by_agent and call.tool == "invoke_sub_agent":
        return f"{SUBAGENT_PREFIX}{call.arguments['name']}"
    return model_name(call.tool) if is_mcp(call.tool) else call.tool


def layout(tool: str) -> Layout:
    # Guards that were written for V3 test for patterns such as `*/tests/*`.
    return INPUTS.get(tool, {}) | {"path": Arg("path", lambda call: call.file)}


def tool_response(call: Call, result: Result) -> str:
    if isinstance(command := result.data, CommandResult):
        output = command.output.removesuffix("\n")
        return f"Output:\n{output}\n\nExit Code: {command.shell_status}"
    if result.succeeded and call.tool in _WORDINGS and call.file:
        return _WORDINGS[call.tool].format(short_path(Path(call.file), call.root))
    return result.text
