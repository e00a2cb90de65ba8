"""A command's output as a terminal would have left it, which can be read while it grows."""

from hookline.core.capture import Capture, OutputStore
from hookline.core.pipes import TERMINAL_SIZE
from hookline.core.terminal import Terminal

_BYTES_WATCHED = 2000


class CommandOutput:
    """Collects what a command prints, without escape codes, redrawn frames or keys.

    `height` is the number of rows that the command believes its terminal to have.
    """

    def __init__(self, store: OutputStore, height: int = TERMINAL_SIZE[0]) -> None:
        self._untaken = _Untaken(store)
        self._terminal = Terminal(self._untaken.add, height, store.secrets)
        self._watched = b""
        self._watched_from = 0

    def write(self, data: bytes) -> None:
        self._terminal.write(data)

    def take(self) -> str:
        """Return what is new since the last call, including a line that has not ended.

        Text that was redrawn is returned again, from the first line that changed.
        """
        return self._untaken.take(self._terminal.contents())

    def progress(self) -> tuple[str, str]:
        """Return the end of what is new since the last call, and the end of the whole output."""
        contents, passed_on = self._terminal.contents(), self._terminal.passed_on
        tail = contents[-_BYTES_WATCHED:]
        start = passed_on + len(contents) - len(tail)
        moved = start - self._watched_from
        before = self._watched[moved:] if moved >= 0 else tail[:-moved] + self._watched
        self._watched, self._watched_from = tail, start
        return _new_part(before, tail).decode(errors="replace"), tail.decode(errors="replace")


class _Untaken:
    """The output that has not been taken yet.

    It is apart from `CommandOutput` so that the terminal does not refer back to its owner. Such a
    cycle would keep each command's output in memory until the garbage collector ran.
    """

    def __init__(self, store: OutputStore) -> None:
        self._store = store
        self._capture = Capture(store)
        self._taken = b""
        """The part of the terminal's contents that `take` has already returned."""

    def take(self, contents: bytes) -> str:
        """Return what was added, followed by what is new in the terminal's `contents`."""
        contents = self._store.secrets.mask_bytes(contents)
        capture, self._capture = self._capture, Capture(self._store)
        capture.write(_new_part(self._taken, contents))
        self._taken = contents
        return capture.finish()

    def add(self, final: bytes) -> None:
        """Keep text that has scrolled out of the terminal, and so can no longer change."""
        if taken := self._taken:
            final = self._store.secrets.mask_bytes(final)
            self._taken = taken[len(final) :] if taken.startswith(final) else b""
            final = _new_part(taken, final)
        self._capture.write(final)


def _new_part(before: bytes, now: bytes) -> bytes:
    """Return what was added to `before`, or else all from the first line that differs."""
    if now.startswith(before):
        return now[len(before) :]
    if before.startswith(now):
        return b""
    same = next(index for index, byte in enumerate(before) if byte != now[index])
    return now[now.rfind(b"\n", 0, same) + 1 :]
