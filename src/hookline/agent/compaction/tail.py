"""Decides where the summary ends and the messages that stay as they are begin."""

from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from hookline.agent.context.budget import fair_share
from hookline.core.messages import Message, Prompt, Reply, ToolResult
from hookline.core.sizes import message_tokens, shortened, text_tokens

_MIN_RESULT_TOKENS = 100


class Retention(Struct, frozen=True):
    """The least that stays unsummarised, in pairs of messages and in tokens. The longer wins."""

    pairs: int
    tokens: float


def split(
    messages: Sequence[Message], keep: Retention, room: int, latest: int
) -> tuple[Sequence[Message], tuple[Message, ...]]:
    """Split `messages` into a head to summarise and a tail to keep.

    The tail starts no later than the index `latest`, and otherwise fits in `room` tokens. It never
    starts at a tool result, so that no call is parted from its result.
    """
    sizes = list(accumulate(map(message_tokens, reversed(messages)), initial=0))[::-1]
    starts = [i for i, m in enumerate(messages[:latest]) if not isinstance(m, ToolResult)]
    starts.append(latest)
    by_tokens = max((start for start in starts if sizes[start] >= keep.tokens), default=0)
    wanted = min(by_tokens, _start_of_pairs(messages, keep.pairs), latest)
    last_reply = max((i for i in starts[:-1] if isinstance(messages[i], Reply)), default=None)
    for start in starts:
        if start < wanted:
            continue
        if sizes[start] <= room:
            return messages[:start], tuple(messages[start:])
        # The model has not yet read the latest results, so some of each is better than none.
        is_unread = start == last_reply and latest == len(messages)
        if is_unread and (tail := _with_results_trimmed(messages[start:], sizes[start] - room)):
            return messages[:start], tail
    return messages[:latest], tuple(messages[latest:])


def _start_of_pairs(messages: Sequence[Message], pairs: int) -> int:
    """Return the index at which the last `pairs` pairs start.

    A pair is a reply and what it answers. If that is a tool result, the pair starts at the reply.
    """
    replies = [index for index, message in enumerate(messages) if isinstance(message, Reply)]
    if not 0 < pairs <= len(replies):
        return 0 if pairs else len(messages)
    start = replies[-pairs]
    while start and isinstance(messages[start - 1], Prompt):
        start -= 1
    return start


def _with_results_trimmed(messages: Sequence[Message], excess: int) -> tuple[Message, ...] | None:
    """Return `messages` with `excess` tokens cut from the results, or None if too little stays."""
    sizes = [text_tokens(m.text) for m in messages if isinstance(m, ToolResult)]
    share = fair_share(sizes, sum(sizes) - excess) - 10  # The note about the cut takes room too.
    if share < _MIN_RESULT_TOKENS:
        return None
    return tuple(
        replace(m, text=shortened(m.text, share)) if isinstance(m, ToolResult) else m
        for m in messages
    )
