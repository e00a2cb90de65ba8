"""How full the window is, and with what."""

from collections import Counter
from collections.abc import Callable, Sequence

from hookline.core.messages import Message, Reply, ToolResult, ToolSpec
from hookline.core.sizes import message_tokens, text_tokens, tool_tokens
from hookline.core.text import columns
from hookline.sessions.history import History

_LARGEST_SCALE = 4
_SOURCES = {
    "user": "Your messages",
    "steer": "Your messages",
    "memory": "What compaction kept",
    "start": "Hook output",
    "hook": "Hook output",
}


class ContextMeter:
    def __init__(
        self,
        system: str,
        standing: str,
        tools: Callable[[], Sequence[ToolSpec]],
        window: int | None,
    ) -> None:
        self.window = window
        self._tools = tools
        self._measured_tools: Sequence[ToolSpec] = ()
        self._parts = {
            "System prompt": text_tokens(system) - text_tokens(standing),
            "Steering and context files": text_tokens(standing),
        }

    @property
    def fixed(self) -> int:
        """The estimate of what no compaction can shrink."""
        return sum(self._fixed_parts.values())

    @property
    def _fixed_parts(self) -> dict[str, int]:
        if (tools := self._tools()) is not self._measured_tools:
            self._measured_tools, self._parts["Tool definitions"] = tools, tool_tokens(tools)
        return self._parts

    def scale(self, history: History) -> float:
        """This model's tokens for each estimated one. Some scripts take several times as many."""
        if not (measured := history.measurement):
            return 1
        return min(_LARGEST_SCALE, max(1, measured.counted / measured.estimated))

    def used(self, history: History) -> int:
        """The server's latest count, and an estimate of what came after it."""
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
        parts = Counter(self._fixed_parts)
        for message in history.context:
            parts[_kind_of(message)] += message_tokens(message)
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


def _kind_of(message: Message) -> str:
    if isinstance(message, ToolResult):
        return "Tool output"
    if isinstance(message, Reply):
        return "The agent's replies"
    return _SOURCES.get(message.source, "Steering and context files")
