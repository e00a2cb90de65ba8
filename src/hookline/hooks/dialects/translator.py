"""Translates tool calls for hooks that were written for one of Kiro's engines, and back."""

from msgspec import Struct

from hookline.core.text import Json
from hookline.hooks.dialects import classic, v2, v3
from hookline.hooks.dialects.call import Call, Result
from hookline.hooks.dialects.layout import Layout, fill, read_back
from hookline.kiro.hooks.reader import Dialect
from hookline.kiro.hooks.triggers import LEGACY_NAMES, Trigger
from hookline.kiro.mcp.names import is_mcp


def event_name(trigger: Trigger, dialect: Dialect) -> str:
    if dialect == "v3":
        return trigger
    return LEGACY_NAMES.get(trigger, trigger[0].lower() + trigger[1:])


class Translator(Struct, frozen=True):
    """Puts tool calls in the terms that one hook expects."""

    dialect: Dialect
    short_names: bool = False
    """Whether a 2.x hook is sent `shell` for `execute_bash`, and so on."""
    subagent_names: bool = False
    """Whether a V3 hook is sent `subagent_<agent>` for `invoke_sub_agent`."""

    def tool_fields(self, call: Call) -> Json:
        """Return the keys of the payload that describe the call."""
        fields: Json
        if self.dialect == "v3":
            fields = {"tool_name": v3.tool_name(call, by_agent=self.subagent_names)}
        elif self.dialect == "v2":
            name = v2.tool_name(call.tool, short=self.short_names)
            fields = {"tool_name": name, "tool_tags": v2.tool_tags(call.tool)}
        else:
            fields = {"tool_name": classic.tool_name(call.tool)}
        return fields | {"tool_input": self._tool_input(call)}

    def tool_response(self, call: Call, result: Result) -> str | Json:
        if self.dialect == "v3":
            return v3.tool_response(call, result)
        if self.dialect == "v2":
            return v2.tool_response(call, result)
        return classic.tool_response(call, result)

    def own_arguments(self, call: Call, updated: Json) -> Json:
        """Turn a hook's `updatedInput` into our arguments. Raises `ToolError` if that fails."""
        if is_mcp(call.tool):
            return updated
        # A Classic hook may answer with the keys of any engine, as a 2.x hook may.
        layout = self._layout(call.tool, "v3" if self.dialect == "v3" else "v2")
        if "operations" in layout and "operations" not in updated:
            updated = {"operations": [updated]}
        return read_back(layout, updated, self._tool_input(call), call)

    def _tool_input(self, call: Call) -> Json:
        if is_mcp(call.tool):
            return call.arguments
        return fill(self._layout(call.tool, self.dialect), call)

    def _layout(self, tool: str, dialect: Dialect) -> Layout:
        if dialect == "v2":
            return v2.layout(tool, short=self.short_names)
        return v3.layout(tool) if dialect == "v3" else classic.layout(tool)
