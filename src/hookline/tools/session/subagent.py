"""The tool that hands work to another agent."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated

from msgspec import Meta

from hookline.core.events import Outcome
from hookline.core.text import one_line
from hookline.core.tool import Access, Arguments, RunContext, Tool, ToolContext, ToolOutput

_MOST_DESCRIBED = 20


class SubagentArguments(Arguments, frozen=True):
    """The arguments of `invoke_sub_agent`."""

    name: str
    prompt: Annotated[str, Meta(min_length=1)]


class InvokeSubagent(Tool[SubagentArguments]):
    """Runs another agent on a prompt, and returns that agent's last message."""

    name = "invoke_sub_agent"
    arguments = SubagentArguments
    runs_together = True

    def __init__(
        self,
        offered: Mapping[str, str],
        resolve: Callable[[str], str],
        start: Callable[[str, str, str], Awaitable[Outcome]],
    ) -> None:
        """`offered` has each agent's description. `resolve` raises `ToolError` for a bad name."""
        self._resolve = resolve
        self._start = start
        is_short = len(offered) <= _MOST_DESCRIBED
        agents = (
            f"{name} ({one_line(about, 100)})" if about and is_short else name
            for name, about in offered.items()
        )
        self.description = (
            "Delegate to an agent, which sees only your prompt and returns its last message. "
            f"Calls in one reply run together. Agents: {', '.join(agents)}"
        )

    def title(self, args: SubagentArguments) -> str:
        return f"Ask {args.name}: {args.prompt}"

    def touches(self, args: SubagentArguments, context: ToolContext) -> list[Access]:
        return [Access("subagent", self._resolve(args.name))]

    async def run(self, args: SubagentArguments, context: RunContext) -> ToolOutput:
        outcome = await self._start(self._resolve(args.name), args.prompt, context.call_id)
        note = f"[{outcome.explanation}]" if outcome.explanation else ""
        text = "\n".join(filter(None, (outcome.answer, note)))
        return ToolOutput(text, failed=outcome.reason != "end_turn")
