"""Measures how full the context window is, and what fills it."""

from collections import Counter
from collections.abc import Callable, Sequence

from hookline.core.messages import Message, Reply, ToolResult, ToolSpec
from hookline.core.sizes import message_tokens, text_tokens, tool_tokens
from hookline.core.text import columns
from hookline.sessions.history import History

_MAX_SCALE = 4
_LABEL_OF_SOURCE = {
    "user": "Your messages",
    "steer": "Your messages",
    "memory": "What compaction kept",
    "start": "Hook output",
    "hook": "Hook output",
}


class ContextMeter:
    """Estimates the tokens of one agent's requests, corrected by the server's own counts."""

    def __init__(
        self,
        system: str,
        standing: str,
        tools: Callable[[], Sequence[ToolSpec]],
        window: int | None,
        server_instructions: Callable[[], str] = str,
    ) -> None:
        self._server_instructions = server_instructions
        self.window = window
        self._tools = tools
        self._measured_tools: Sequence[ToolSpec] = ()
        self._parts = {
            "System prompt": text_tokens(system) - text_tokens(standing),
            "Steering and context files": text_tokens(standing),
        }

    @property
    def fixed(self) -> int:
        """The estimated tokens of the system prompt and tools, which no compaction can shrink."""
        return sum(self._fixed_parts.values())

    @property
    def _fixed_parts(self) -> dict[str, int]:
        tools = self._tools()
        if tools is not self._measured_tools:
            self._measured_tools = tools
            self._parts["Tool definitions"] = tool_tokens(tools)
            if instructions := self._server_instructions():
                self._parts["MCP instructions"] = text_tokens(instructions)
            else:
                self._parts.pop("MCP instructions", None)
        return self._parts

    def scale(self, history: History) -> float:
        """Return how many tokens the model counts for each estimated one.

        Some writing systems take several times as many tokens as the estimate assumes.
        """
        if not (measured := history.measurement):
            return 1
        return min(_MAX_SCALE, max(1, measured.counted / measured.estimated))

    def used(self, history: History) -> int:
        """Return the tokens in use: the server's latest count, plus an estimate for the rest."""
        estimate = self.fixed + history.tokens
        measured = history.measurement
        # A server that drops the start of a long prompt counts only what it kept.
        if not measured or measured.counted < measured.estimated / 2:
            return estimate
        since = (estimate - measured.estimated) * self.scale(history)
        return max(round(measured.counted + since), estimate // 2)

    def percent(self, history: History) -> float | None:
        return round(100 * self.used(history) / self.window, 2) if self.window else None

    def breakdown(self, history: History) -> str:
        """Return a table of the tokens that each kind of content takes, the largest first."""
        parts = Counter(self._fixed_parts)
        for message in history.context:
            parts[_label_of(message)] += message_tokens(message)
        scale = self.used(history) / parts.total()
        sizes = {name: round(tokens * scale) for name, tokens in (+parts).most_common()}
        return columns(
            (
                f"  {name}",
                f"{tokens:>9,} tokens",
                f"{tokens / self.window:>4.0%}" if self.window else "",
            )
            for name, tokens in sizes.items()
        )


def _label_of(message: Message) -> str:
    if isinstance(message, ToolResult):
        return "Tool output"
    if isinstance(message, Reply):
        return "The agent's replies"
    return _LABEL_OF_SOURCE.get(message.source, "Steering and context files")
