"""The messages that the user sends while a turn is running."""

from collections.abc import Callable

from msgspec import Struct


class Steering(Struct, frozen=True):
    """A front end's queue of messages for the running turn. By default it is always empty."""

    waiting: Callable[[], list[str]] = list
    """Returns the messages, and leaves them in the queue."""
    take: Callable[[], list[str]] = list
    """Removes the messages from the queue, and returns them."""
    queued: Callable[[], list[str]] = list
    """Returns all that was typed, including the commands that wait for the end of the turn."""

    def for_subagent(self, *, only_new: bool) -> "Steering":
        """Return a queue that gives each message once, and leaves it here for the parent too."""
        read = self.waiting() if only_new else []

        def waiting() -> list[str]:
            messages = self.waiting()
            return messages[len(read) :] if messages[: len(read)] == read else messages

        def take() -> list[str]:
            unread = waiting()
            read[:] = self.waiting()
            return unread

        return Steering(waiting, take)
