"""Caches per-message work, so that each request handles only the messages that are new.

A history is *settled* up to its last reply. Work on that part is kept, so it must give the same
results whether it gets the history whole, or split just before a reply.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from hookline.core.messages import Message, Reply
from hookline.core.text import Json

Convert = Callable[[Sequence[Message]], Iterable[Json]]


class Growth(NamedTuple):
    """How a history differs from the one before it."""

    starts_over: bool
    """Whether settled messages have changed, so that all the work on them is void."""
    newly_settled: list[Message]
    unsettled: list[Message]


class SettledMessages:
    """Remembers the settled part of a growing history."""

    def __init__(self) -> None:
        self._messages: list[Message] = []

    def advance_to(self, messages: Sequence[Message]) -> Growth:
        cut, known = _last_cut(messages), len(self._messages)
        # Adding the new messages first lets the lists be compared without a copy of either.
        self._messages += messages[known:]
        starts_over = cut < known or self._messages != messages
        if starts_over:
            self._messages, known = list(messages), 0
        growth = Growth(starts_over, self._messages[known:cut], self._messages[cut:])
        del self._messages[cut:]
        return growth


class WireCache:
    """Converts a growing history to one wire format."""

    def __init__(self) -> None:
        self._settled = SettledMessages()
        self._results: list[object] = []

    def split(
        self, messages: Sequence[Message], convert: Convert, store: Callable[[Json], object]
    ) -> tuple[Sequence[object], list[Json]]:
        """Return the settled messages in the form that `store` gives them, and then the others.

        The others are converted anew each time, so the caller may modify them.
        """
        growth = self._settled.advance_to(messages)
        if growth.starts_over:
            self._results = []
        self._results += map(store, convert(growth.newly_settled))
        return self._results, list(convert(growth.unsettled))


def _last_cut(messages: Sequence[Message]) -> int:
    """Return the index of the last non-empty reply that is not next to another reply, or 0."""
    for index in reversed(range(1, len(messages) - 1)):
        before, reply, after = messages[index - 1 : index + 2]
        is_alone = not isinstance(before, Reply) and not isinstance(after, Reply)
        if is_alone and isinstance(reply, Reply) and (reply.calls or reply.text.strip()):
            return index
    return 0
