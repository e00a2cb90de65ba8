"""Caches per-message work, so that each request converts only the messages that are new."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from hookline.core.messages import Message, Reply

T = TypeVar("T")


class HistoryCache(Generic[T]):
    """Converts a growing history, and reuses the results for the prefix that has not changed.

    The conversion must give the same results whether it gets the history whole, or split just
    before a reply.
    """

    def __init__(self) -> None:
        self._cached_messages: list[Message] = []
        self._results: list[T] = []

    def __call__(
        self, messages: Sequence[Message], convert: Callable[[Sequence[Message]], Iterable[T]]
    ) -> list[T]:
        """Return `convert` applied to all of `messages`.

        The results for the last reply and for what follows it are never cached, so the caller may
        modify them.
        """
        cut = _last_cut(messages)
        if (
            cut < len(self._cached_messages)
            or list(messages[: len(self._cached_messages)]) != self._cached_messages
        ):
            self._cached_messages = []
            self._results = []
        if fresh := messages[len(self._cached_messages) : cut]:
            self._results += convert(fresh)
            self._cached_messages += fresh
        return [*self._results, *convert(messages[cut:])]


def _last_cut(messages: Sequence[Message]) -> int:
    """Return the index of the last non-empty reply that is not next to another reply, or 0."""
    for index in reversed(range(1, len(messages) - 1)):
        before, reply, after = messages[index - 1 : index + 2]
        is_alone = not isinstance(before, Reply) and not isinstance(after, Reply)
        if is_alone and isinstance(reply, Reply) and (reply.calls or reply.text.strip()):
            return index
    return 0
