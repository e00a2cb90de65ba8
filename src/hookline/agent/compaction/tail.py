"""Decides where the summary ends and the messages that stay as they are begin."""

from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from hookline.agent.context.budget import fair_share
from hookline.core.messages import Message, Prompt, Reply, ToolResult
from hookline.core.sizes import message_tokens, shortened, text_tokens

_SHORTEST_RESULT = 100


class Retention(Struct, frozen=True):
    """Minimums, of which the longer wins."""

    pairs: int
    tokens: float


def split(
    messages: Sequence[Message], keep: Retention, room: int, latest: int
) -> tuple[Sequence[Message], tuple[Message, ...]]:
    """The head and the tail, which fits in `room` unless it must start by `latest`.

    No tail starts at a result, so a call is never parted from it.
    """
    sizes = list(accumulate(map(message_tokens, reversed(messages)), initial=0))[::-1]
    starts = [i for i, m in enumerate(messages[:latest]) if not isinstance(m, ToolResult)]
    starts.append(latest)
    by_tokens = max((start for start in starts if sizes[start] >= keep.tokens), default=0)
    wanted = min(by_tokens, _start_of_pairs(messages, keep.pairs), latest)
    last_reply = max((i for i in starts[:-1] if isinstance(messages[i], Reply)), default=None)
    for start in (start for start in starts if start >= wanted):
        if sizes[start] <= room:
            return messages[:start], tuple(messages[start:])
        # The model has not yet read the latest results, so some of each is better than none.
        is_unread = start == last_reply and latest == len(messages)
        if is_unread and (tail := _with_results_trimmed(messages[start:], sizes[start] - room)):
            return messages[:start], tail
    return messages[:latest], tuple(messages[latest:])


def _start_of_pairs(messages: Sequence[Message], pairs: int) -> int:
    """A pair is a reply and what it answers. If that is a result, the pair starts at its call."""
    replies = [index for index, message in enumerate(messages) if isinstance(message, Reply)]
    if not 0 < pairs <= len(replies):
        return 0 if pairs else len(messages)
    start = replies[-pairs]
    while start and isinstance(messages[start - 1], Prompt):
        start -= 1
    return start


def _with_results_trimmed(messages: Sequence[Message], excess: int) -> tuple[Message, ...] | None:
    sizes = [text_tokens(m.text) for m in messages if isinstance(m, ToolResult)]
    share = fair_share(sizes, sum(sizes) - excess) - 10  # The note of the cut takes some.
    if share < _SHORTEST_RESULT:
        return None
    return tuple(
        replace(m, text=shortened(m.text, share)) if isinstance(m, ToolResult) else m
        for m in messages
    )
