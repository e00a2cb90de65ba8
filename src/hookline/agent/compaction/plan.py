"""Divides the window between a summary, what is kept word for word, and the latest messages."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from hookline.agent.compaction.carry import build_memory
from hookline.agent.compaction.tail import Retention, split
from hookline.core.messages import Message
from hookline.core.sizes import message_tokens, shortened
from hookline.sessions.history import History
from hookline.sessions.memory import Memory

_MAX_SHARE_AFTERWARDS = 0.7
"""The largest share of the window that may be in use after a compaction."""
_MIN_SUMMARY_TOKENS = 150
_MAX_SUMMARY_TOKENS = 4000


class Plan(Struct, frozen=True):
    """One way to compact: `memory` replaces `head`, and the messages of `tail` stay as they are."""

    head: Sequence[Message]
    tail: tuple[Message, ...]
    memory: Memory
    summary_length: int
    """The estimated tokens that are set aside for the summary."""

    @property
    def tokens(self) -> int:
        """The estimated size of the messages once the plan has been carried out."""
        return sum(map(message_tokens, (*self.memory.prompts(), *self.tail)))

    def with_summary(self, summary: str) -> "Plan":
        return replace(self, memory=replace(self.memory, summary=summary))


def plan(
    history: History,
    keep: Retention,
    window: int,
    fixed: int,
    instructions_in: Callable[[Sequence[Message]], list[str]],
) -> Plan:
    """Plan a compaction for a `window` of which the system prompt and tools take `fixed` tokens."""
    messages, earlier = history.messages, history.memory
    latest = len(messages) if history.unanswered is None else history.unanswered
    room = max(int(_MAX_SHARE_AFTERWARDS * window) - fixed, (window - fixed) // 2, 0)
    length = min(max(room // 5, _MIN_SUMMARY_TOKENS), _MAX_SUMMARY_TOKENS)
    earlier = replace(earlier, summary=shortened(earlier.summary, 2 * length))

    def memory_of(head: Sequence[Message], tail: Sequence[Message]) -> Memory:
        memory = build_memory(
            earlier, head, tail, instructions_in([*earlier.prompts(), *head]), room
        )
        return replace(memory, todos=history.todos)

    largest = replace(memory_of(messages[:latest], messages[latest:]), summary="")
    reserved = length + sum(map(message_tokens, largest.prompts()))
    head, tail = split(messages, keep, room - reserved, latest)
    return Plan(head, tail, memory_of(head, tail), length)
