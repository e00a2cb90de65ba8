"""Shares out the window between a summary, what is carried word for word, and the tail."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from hookline.agent.compaction.carry import carried
from hookline.agent.compaction.tail import Retention, split
from hookline.core.messages import Message
from hookline.core.sizes import message_tokens, shortened
from hookline.sessions.history import History
from hookline.sessions.memory import Memory

_FULLEST = 0.7
"""Of the window, afterwards. Any more, and the next step would need another compaction."""
_SUMMARY_TOKENS = (150, 4000)


class Plan(Struct, frozen=True):
    """Sizes are in estimated tokens."""

    head: Sequence[Message]
    tail: tuple[Message, ...]
    memory: Memory
    summary_length: int

    @property
    def tokens(self) -> int:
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
    messages, earlier = history.messages, history.memory
    latest = len(messages) if history.unanswered is None else history.unanswered
    room = max(int(_FULLEST * window) - fixed, (window - fixed) // 2, 0)
    length = min(max(room // 5, _SUMMARY_TOKENS[0]), _SUMMARY_TOKENS[1])
    earlier = replace(earlier, summary=shortened(earlier.summary, 2 * length))

    def memory_of(head: Sequence[Message], tail: Sequence[Message]) -> Memory:
        memory = carried(earlier, head, tail, instructions_in([*earlier.prompts(), *head]), room)
        return replace(memory, todos=history.todos)

    largest = replace(memory_of(messages[:latest], messages[latest:]), summary="")
    reserved = length + sum(map(message_tokens, largest.prompts()))
    head, tail = split(messages, keep, room - reserved, latest)
    return Plan(head, tail, memory_of(head, tail), length)
