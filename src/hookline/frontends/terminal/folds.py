"""Shortens long output, says how much is hidden, and keeps the whole for Ctrl+O."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from hookline.core.text import plural
from hookline.core.tool import Change
from hookline.frontends.terminal.cells import truncated
from hookline.frontends.terminal.printer import Printer

_MARGIN = "  "
_DIFF_ROWS = 40
_MOST_KEPT = 100


class Folds:
    """Prints the output of calls, and remembers those that it did not print in full."""

    def __init__(self, printer: Printer) -> None:
        self._printer = printer
        self._folded: deque[tuple[str, Callable[[], object]]] = deque(maxlen=_MOST_KEPT)
        """The title of each folded output, with the function that prints all of it."""

    def tail(self, title: str, lines: Sequence[str], most: int, rows_per_line: int) -> None:
        """Print the last `most` lines, each cut to `rows_per_line` rows or its share of `most`."""
        last = lines[-most:] if len(lines) > most + 1 else lines  # The note takes a row too.
        rows = max(rows_per_line, most // (len(last) or 1))
        width = (self._printer.width() - 1 - len(_MARGIN)) * rows
        shown = [truncated(line, width) for line in last]
        if hidden := len(lines) - len(shown):
            self._note(f"{plural(hidden, 'line')} hidden")
        self._print_lines(shown)
        if not hidden and shown != list(lines):
            self._note("Long lines cut")
        if shown != list(lines):
            self.hide(title, lines)

    def hide(self, title: str, lines: Sequence[str]) -> None:
        """Keep lines without printing them."""
        if lines:
            self._folded.append((title, partial(self._print_lines, lines)))

    def diff(self, title: str, change: Change) -> None:
        """Print the start of a diff."""
        if hidden := self._printer.diff(change, _DIFF_ROWS, _MARGIN):
            self._note(f"{plural(hidden, 'line')} hidden")
            self._folded.append((title, partial(self._printer.diff, change, margin=_MARGIN)))

    def open_latest(self) -> bool:
        """Print the latest output that is still folded, and return whether there was one."""
        if not self._folded:
            return False
        title, print_whole = self._folded.pop()
        self._printer.block(f"fold {len(self._folded)}")
        self._printer.line(title, "bold")
        print_whole()
        return True

    def _note(self, text: str) -> None:
        self._printer.line(f"… {text} · Ctrl+O shows all", "dim italic", _MARGIN)

    def _print_lines(self, lines: Sequence[str]) -> None:
        for line in lines:
            self._printer.line(line, "dim", _MARGIN)


class NoFolds(Folds):
    """Prints every output in full, as the transcript does."""

    def tail(self, title: str, lines: Sequence[str], most: int, rows_per_line: int) -> None:
        self._print_lines(lines)

    def hide(self, title: str, lines: Sequence[str]) -> None:
        self._print_lines(lines)

    def diff(self, title: str, change: Change) -> None:
        self._printer.diff(change, margin=_MARGIN)
