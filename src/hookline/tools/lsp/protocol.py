"""The few shapes of the Language Server Protocol that are used, and its way of naming places."""

import os
import re
from bisect import bisect_right
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from msgspec import Struct

from hookline.core.errors import ToolError

_LINE_END = re.compile(r"\r\n|\r|\n")


class ServerError(ToolError):
    """A language server gave no answer. The message says why, in one line."""


class Position(Struct, frozen=True, order=True):
    """A place as a server counts it: from 0, and with columns in UTF-16 code units."""

    line: int
    character: int


class Range(Struct, frozen=True):
    """The text from `start` up to `end`, which is not included."""

    start: Position
    end: Position


class Diagnostic(Struct, frozen=True):
    """Something that a server has found in a file."""

    range: Range
    message: str
    severity: int | None = None
    """1 is an error, 2 a warning, 3 information and 4 a hint."""
    code: int | str | None = None
    source: str | None = None

    @property
    def is_error(self) -> bool:
        return self.severity in (1, None)


def path_of(uri: str) -> Path | None:
    """Return the file that a URI names, or None if it names something else, as `jdt://` does."""
    parts = urlsplit(uri)
    if parts.scheme != "file" or parts.netloc not in ("", "localhost"):
        return None
    return Path(os.fsdecode(unquote_to_bytes(parts.path)))


class TextIndex:
    """Converts between a server's positions and the places in one text.

    An offset indexes the string. Rows and columns count characters from 1, and only LF ends a row,
    as in the file tools. A place past the end of its line, or of the text, stands for that end.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        breaks = list(_LINE_END.finditer(text))
        self._starts = [0, *(match.end() for match in breaks)]
        self._ends = [*(match.start() for match in breaks), len(text)]
        self._rows = [0, *(match.end() for match in breaks if match[0] != "\r")]

    def offset_of(self, position: Position) -> int:
        if position.line >= len(self._starts):
            return len(self.text)
        offset, units = self._starts[position.line], position.character
        while offset < self._ends[position.line]:
            units -= _units(self.text[offset])
            if units < 0:
                break
            offset += 1
        return offset

    def position_of(self, offset: int) -> Position:
        line = bisect_right(self._starts, offset) - 1
        before = self.text[self._starts[line] : min(offset, self._ends[line])]
        return Position(line, sum(map(_units, before)))

    def position_at(self, row: int, column: int) -> Position:
        if row > len(self._rows):
            return self.position_of(len(self.text))
        end = self._rows[row] - 1 if row < len(self._rows) else len(self.text)
        return self.position_of(min(self._rows[row - 1] + column - 1, end))

    def row_and_column(self, position: Position) -> tuple[int, int]:
        offset = self.offset_of(position)
        row = bisect_right(self._rows, offset)
        return row, offset - self._rows[row - 1] + 1


def _units(character: str) -> int:
    return 2 if character > "\uffff" else 1
