"""Turns finished output into lines for the terminal's scrollback."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache

from rich.cells import cell_len
from rich.color import ColorSystem
from rich.console import Console, RenderableType
from rich.style import Style
from rich.text import Text

from hookline.core.text import printable
from hookline.core.tool import Change
from hookline.frontends.terminal.diffs import change_rows, patch_rows

CODE = "cyan"


class Printer:
    """Writes styled text, diffs and tables as lines with ANSI escape codes."""

    def __init__(self, write: Callable[[str], None], width: Callable[[], int]) -> None:
        self.width = width
        self.lines_written = 0
        self._write = write
        self._console = Console(
            force_terminal=True, color_system="standard", markup=False, emoji=False, highlight=False
        )
        self._kind = ""

    def block(self, kind: str) -> None:
        """Leave an empty line where one kind of output follows another."""
        if self._kind and kind != self._kind:
            self._write("\n")
        self._kind = kind

    def show(self, renderable: RenderableType) -> None:
        """Write a renderable. Text is not wrapped, so the terminal can rewrap and copy it whole."""
        if isinstance(renderable, Text):
            segments = renderable.render(self._console, "\n")
        else:
            segments = self._console.render(
                renderable, self._console.options.update_width(self.width() - 1)
            )
        text = "".join(_styled(segment.text, segment.style) for segment in segments)
        self.lines_written += text.count("\n")
        self._write(text)

    def line(self, text: str, style: str = "", margin: str = "") -> None:
        """Write text without wrapping it."""
        for line in printable(text).split("\n"):
            self.show(Text.assemble((margin + line, style)))

    def prose(self, text: str, style: str = "", margin: str = "") -> None:
        """Write text, wrapped between words."""
        for line in printable(text).split("\n"):
            for row in wrapped(Text(line), self.width() - len(margin)):
                self.line(row.plain, style, margin)

    def diff(self, change: Change, most: int = sys.maxsize, margin: str = "") -> int:
        """Write at most `most` rows of a diff, and return how many lines are cut or left out."""
        if not (lines := change_rows(change)):
            self.line(f"{change.without_lines.capitalize()}.", "dim", margin)
        for written, rows in enumerate(lines.wrapped(self.width() - 1 - len(margin))):
            for row in rows[:most]:
                self.show(Text.assemble(margin, row))
            if (most := most - len(rows)) < 0:
                return len(lines) - written
        return 0

    def patch(self, text: str) -> None:
        """Write a coloured diff of several files."""
        for row in patch_rows(text, self.width() - 1):
            self.show(row)


def _styled(text: str, style: Style | None) -> str:
    if not style:
        return text
    return (style.without_color if _is_colourless() else style).render(
        text, color_system=ColorSystem.STANDARD
    )


@cache
def _is_colourless() -> bool:
    return bool(os.environ.get("NO_COLOR"))


def wrapped(text: Text, width: int) -> Iterator[Text]:
    """Yield the rows of `text`, broken between words but never inside a word or a code span."""
    plain = list(text.plain)
    for span in (span for span in text.spans if span.style == CODE):
        plain[span.start : span.end] = text.plain[span.start : span.end].replace(" ", "_")
    breaks, used = [], 0
    for word in re.finditer(r" *[^ ]+ *", "".join(plain)):
        if used and used + cell_len(word[0].rstrip()) >= width:
            breaks.append(word.start())
            used = 0
        used += cell_len(word[0])
    for row in text.divide(breaks):
        row.rstrip()
        yield row
