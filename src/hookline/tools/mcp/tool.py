"""Wraps a tool of an MCP server, or a Python function, as a Hookline tool."""

from collections.abc import Awaitable, Callable

from hookline.core.errors import ToolError
from hookline.core.messages import ToolSpec
from hookline.core.text import Json, encode_json, one_line
from hookline.core.tool import Access, Arguments, RunContext, Tool, ToolContext, ToolOutput
from hookline.tools.mcp.progress import Report

_LONGEST_DESCRIPTION = 10_000


class RawArguments(Arguments, frozen=True):
    """The arguments of a call as the model gave them, which only the tool's provider can check."""

    fields: Json


class OutsideTool(Tool[RawArguments]):
    """A tool that is not built in. It is named `@server/tool`, and has its provider's schema."""

    arguments = RawArguments

    def __init__(
        self,
        name: str,
        description: str,
        schema: Json,
        call: Callable[[Json, Report], Awaitable[ToolOutput]],
    ) -> None:
        self.name = name
        self.description = description[:_LONGEST_DESCRIPTION]
        self._schema: Json = {"properties": {}} | schema | {"type": "object"}
        self._call = call

    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description or self.name, self._schema)

    def parse(self, given: Json) -> RawArguments:
        required = self._schema.get("required")
        names = required if isinstance(required, list) else []
        missing = [str(name) for name in names if name not in given]
        if missing:
            schema = one_line(encode_json(self._schema).decode(), 2000)
            raise ToolError(f"It needs {', '.join(missing)}. Its schema is {schema}")
        return RawArguments(given)

    def title(self, args: RawArguments) -> str:
        return f"Call {self.name} {encode_json(args.fields).decode()}"

    def touches(self, args: RawArguments, context: ToolContext) -> list[Access]:
        return [Access("mcp", self.name[1:])]

    async def run(self, args: RawArguments, context: RunContext) -> ToolOutput:
        return await self._call(args.fields, context.report)
