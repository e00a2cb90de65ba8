"""A server's tool as one of ours."""

from collections.abc import Awaitable, Callable

from hookline.core.errors import ToolError
from hookline.core.messages import ToolSpec
from hookline.core.text import Json, encode_json, one_line
from hookline.core.tool import Access, Arguments, Tool, ToolContext, ToolOutput

_LONGEST_DESCRIPTION = 10_000


class Given(Arguments, frozen=True):
    fields: Json


class OutsideTool(Tool[Given]):
    """Its name is `@server/tool`, and whoever provides it checks its arguments."""

    arguments = Given

    def __init__(
        self,
        name: str,
        description: str,
        schema: Json,
        call: Callable[[Json], Awaitable[ToolOutput]],
    ) -> None:
        self.name = name
        self.description = description[:_LONGEST_DESCRIPTION]
        self._schema: Json = {"properties": {}} | schema | {"type": "object"}
        self._call = call

    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description or self.name, self._schema)

    def parse(self, given: Json) -> Given:
        required = self._schema.get("required")
        if missing := [
            str(n) for n in (required if isinstance(required, list) else ()) if n not in given
        ]:
            schema = one_line(encode_json(self._schema).decode(), 2000)
            raise ToolError(f"It needs {', '.join(missing)}. Its schema is {schema}")
        return Given(given)

    def title(self, args: Given) -> str:
        return f"Call {self.name} {encode_json(args.fields).decode()}"

    def touches(self, args: Given, context: ToolContext) -> list[Access]:
        return [Access("mcp", self.name[1:])]

    async def run(self, args: Given, context: ToolContext) -> ToolOutput:
        return await self._call(args.fields)
