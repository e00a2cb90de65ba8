"""What the interactive session needs from a terminal, beyond what the agent does."""

from collections.abc import Awaitable
from contextlib import AbstractAsyncContextManager
from typing import Protocol, TypeVar

from hookline.conversation.conversation import Conversation
from hookline.core.events import Frontend, Outcome

T = TypeVar("T")


class Console(Frontend, Protocol):
    def attach(self, conversation: Conversation) -> None: ...

    async def read(self) -> str:
        """The next message. Raises `EOFError` when the user leaves."""

    async def ask(self, question: str) -> str | None:
        """A line of text, or None for no answer."""

    async def interruptible(self, work: Awaitable[T]) -> T:
        """Raises `SignalledError` if the user stops it."""

    def finished(self, outcome: Outcome | str) -> None: ...

    def draft(self, text: str) -> None:
        """Offer `text` as the next message."""

    def handed_over(self) -> AbstractAsyncContextManager[None]:
        """Meanwhile another program has the terminal."""
