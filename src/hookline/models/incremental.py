"""Spares each request the work on the messages that the one before it already had."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from hookline.core.messages import Message, Reply

T = TypeVar("T")


class Incremental(Generic[T]):
    """`convert` must give the same whether a history is cut before a reply or not."""

    def __init__(self) -> None:
        self._settled: list[Message] = []
        self._results: list[T] = []

    def __call__(
        self, messages: Sequence[Message], convert: Callable[[Sequence[Message]], Iterable[T]]
    ) -> list[T]:
        """The results for the last reply and all after it are new, and so may be changed."""
        cut = _last_cut(messages)
        if cut < len(self._settled) or list(messages[: len(self._settled)]) != self._settled:
            self._settled = []
            self._results = []
        if fresh := messages[len(self._settled) : cut]:
            self._results += convert(fresh)
            self._settled += fresh
        return [*self._results, *convert(messages[cut:])]


def _last_cut(messages: Sequence[Message]) -> int:
    """The last reply that says something, and has no other reply on either side."""
    for index in reversed(range(1, len(messages) - 1)):
        before, reply, after = messages[index - 1 : index + 2]
        is_alone = not isinstance(before, Reply) and not isinstance(after, Reply)
        if is_alone and isinstance(reply, Reply) and (reply.calls or reply.text.strip()):
            return index
    return 0
