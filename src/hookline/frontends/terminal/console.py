"""Defines what the interactive session needs from a terminal."""

from collections.abc import Awaitable
from contextlib import AbstractAsyncContextManager
from typing import Protocol, TypeVar

from hookline.conversation.conversation import Conversation
from hookline.core.events import Outcome
from hookline.core.frontend import Frontend

T = TypeVar("T")


class Console(Frontend, Protocol):
    """A front end that can also read the user's messages and interrupt a turn."""

    def attach(self, conversation: Conversation) -> None:
        """Connect the console to the conversation, once that has started."""

    async def read(self) -> str:
        """Return the user's next message. Raise `EOFError` when the user leaves."""

    async def ask(self, question: str) -> str | None:
        """Ask for a line of text, and return it, or None if there is no answer."""

    async def interruptible(self, work: Awaitable[T]) -> T:
        """Await `work`, and raise `SignalError` if the user stops it."""

    def finished(self, outcome: Outcome | str) -> None:
        """Show how a turn ended, or the text that a command returned."""

    def draft(self, text: str) -> None:
        """Offer `text` as the next message."""

    def suspended(self) -> AbstractAsyncContextManager[None]:
        """Let another program use the terminal during the block."""
