"""Keeps what language servers have said and done, for `/code logs`."""

from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct

from hookline.core.secrets import Secrets
from hookline.core.text import one_line, printable

Level = Literal["ERROR", "WARN", "INFO", "DEBUG", "TRACE"]
LEVELS: tuple[Level, ...] = get_args(Level)
Record = Callable[[Level, str], None]
"""Adds an entry for one server."""

_MOST_ENTRIES = 500
_LONGEST_MESSAGE = 1000


class LogEntry(Struct, frozen=True):
    """One line of the log. Its message has no keys, and nothing that a terminal would obey."""

    time: datetime
    level: Level
    server: str
    message: str


class ServerLog:
    """The latest entries of each level, so that a talkative server cannot push out an error."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._entries = {level: deque[LogEntry](maxlen=_MOST_ENTRIES) for level in LEVELS}

    def add(self, server: str, level: Level, message: str) -> None:
        message = printable(one_line(self._secrets.mask(message), _LONGEST_MESSAGE))
        self._entries[level].append(LogEntry(datetime.now().astimezone(), level, server, message))

    def latest(self, level: Level, count: int) -> list[LogEntry]:
        """Return the last `count` entries that are at least as grave as `level`, oldest first."""
        levels = LEVELS[: LEVELS.index(level) + 1]
        entries = [entry for each in levels for entry in self._entries[each]]
        entries.sort(key=lambda entry: entry.time)
        return entries[max(len(entries) - count, 0) :]
