"""What a tool can reach while one call of it runs."""

from collections.abc import Awaitable, Callable

from hookline.core.events import Frontend, ToolProgress
from hookline.core.messages import ToolResult
from hookline.core.text import Json
from hookline.core.tool import AnyTool, ToolContext
from hookline.policy.policy import Policy


class RunningCall:
    def __init__(
        self,
        call_id: str,
        around: ToolContext,
        frontend: Frontend,
        policy: Policy,
        call: Callable[[str, AnyTool, Json], Awaitable[ToolResult]],
        *,
        separates_streams: bool,
    ) -> None:
        self.separates_streams = separates_streams
        self.root = around.root
        self.outputs = around.outputs
        self.hidden_in = around.hidden_in
        self._id = call_id
        self._policy = policy
        self._call = call
        self._frontend = frontend

    def report(self, text: str) -> None:
        self._frontend.show(ToolProgress(self._id, self.outputs.secrets.mask(text)))

    def is_named_in_a_rule(self, url: str) -> bool:
        return self._policy.names_host_of(url)

    async def call(self, tool: AnyTool, given: Json) -> ToolResult:
        return await self._call(self._id, tool, given)
