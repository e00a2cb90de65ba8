"""What a tool can reach while one call of it runs."""

from collections.abc import Awaitable, Callable

from hookline.core.events import Frontend, ToolProgress
from hookline.core.messages import ToolResult
from hookline.core.text import Json
from hookline.core.tool import AnyTool, ToolContext


class RunningCall:
    def __init__(
        self,
        call_id: str,
        around: ToolContext,
        frontend: Frontend,
        call: Callable[[str, AnyTool, Json], Awaitable[ToolResult]],
    ) -> None:
        self.root, self.outputs, self.hides = around.root, around.outputs, around.hides
        self._id = call_id
        self._call = call
        self._frontend = frontend

    def report(self, text: str) -> None:
        self._frontend.show(ToolProgress(self._id, self.outputs.secrets.mask(text)))

    async def call(self, tool: AnyTool, given: Json) -> ToolResult:
        return await self._call(self._id, tool, given)
