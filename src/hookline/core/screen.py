"""The lines of a terminal that has no right margin, and the cursor that moves over them."""

import unicodedata
from collections.abc import Callable

REACH_BYTES = 2**15
"""How much of the latest text can still be redrawn. What is older is final."""
_REACH_ROWS = 200
_TAB_STOP = 8

Row = list[str]
"""One string for each column. A tab or a wide character is followed by empty strings."""


class Screen:
    """Holds the end of a program's output, and hands what can no longer change to `sink`.

    Text is kept as bytes, which makes appending cheap. A line is split into columns only when the
    cursor goes back into it.
    """

    def __init__(self, sink: Callable[[bytes], None], height: int) -> None:
        self.height = height
        self.passed_on = 0
        """How many bytes `sink` has been given."""
        self._sink = sink
        self._text = b""
        self._rows: list[Row] = []
        """The lines that follow `_text`. While there are none, the cursor is at the text's end."""
        self._y = self._x = 0

    def contents(self) -> bytes:
        """Return all that has not been passed on, without the blank rows beneath the cursor."""
        above, beneath = self._rows[: self._y + 1], self._rows[self._y + 1 :]
        while beneath and not "".join(beneath[-1]).strip():
            beneath.pop()
        return self._text + _joined(above + beneath)

    def write(self, text: bytes) -> None:
        """Print text that holds no control character but tabs and line feeds."""
        start = 0
        while self._rows:
            end = text.find(b"\n", start)
            line = text[start : None if end < 0 else end]
            if self._x + len(line) > REACH_BYTES:
                self._join_rows()
                break
            self._overwrite(line.decode(errors="surrogateescape"))
            if end < 0:
                return
            if self._y == len(self._rows) - 1:
                self._join_rows()
                start = end
            else:
                self._y, self._x, start = self._y + 1, 0, end + 1
        self._append(text[start:])

    @property
    def column(self) -> int:
        self._split_rows(1)
        return self._x

    @column.setter
    def column(self, column: int) -> None:
        self._split_rows(1)
        self._x = min(max(column, 0), REACH_BYTES)

    @property
    def row(self) -> int:
        """The cursor's row, counted from the top of the last `height` lines."""
        self._split_rows(self.height)
        return self._y - max(len(self._rows) - self.height, 0)

    @row.setter
    def row(self, row: int) -> None:
        self.move_down(min(row, self.height - 1) - self.row)

    def move_down(self, count: int) -> None:
        """Move the cursor down, or up if `count` is negative. Nothing scrolls."""
        self._split_rows(self.height if count > 0 else 1)
        self._split_rows(min(len(self._rows) - self._y - count, _REACH_ROWS))
        self._y = min(max(self._y + count, 0), max(len(self._rows), self.height) - 1)
        self._rows += ([] for _ in range(len(self._rows), self._y + 1))

    def splice(self, start: int, end: int | None, cells: Row) -> None:
        """Replace columns of the cursor's line with `cells`. With no `end`, the rest goes."""
        self._split_rows(1)
        row = self._rows[self._y]
        if cells:
            row += " " * (start - len(row))
        _break_character(row, start)
        _break_character(row, end or 0)
        row[start:end] = cells
        del row[REACH_BYTES:]

    def erase(self, start: int, end: int | None) -> None:
        """Blank columns of the cursor's line."""
        self._split_rows(1)
        if end is None or end >= len(self._rows[self._y]):
            self.splice(start, None, [])
        else:
            self.splice(start, end, [" "] * (end - start))

    def erase_beneath(self) -> None:
        self._rows[self._y + 1 :] = ([] for _ in self._rows[self._y + 1 :])

    def erase_above(self) -> None:
        count = max(self.row, 0)
        self._rows[self._y - count : self._y] = ([] for _ in range(count))

    def insert_rows(self, count: int) -> None:
        """Push the cursor's row and those beneath it down. What leaves the screen is lost."""
        room = self.height - self.row
        self._rows[self._y : self._y] = ([] for _ in range(min(count, room)))
        del self._rows[self._y + room :]

    def delete_rows(self, count: int) -> None:
        self._split_rows(1)
        count = min(count, len(self._rows) - self._y)
        del self._rows[self._y : self._y + count]
        self._rows += ([] for _ in range(count))

    def _overwrite(self, text: str) -> None:
        first, *after_tabs = text.split("\t")
        self._put(_cells(first))
        for part in after_tabs:
            tab = _cells("\t", self._x)
            if self._x < len(self._rows[self._y]):  # A tab erases nothing that it passes.
                self._x += len(tab)
            else:
                self._put(tab)
            self._put(_cells(part))

    def _put(self, cells: Row) -> None:
        if cells:
            self.splice(self._x, self._x + len(cells), cells)
            self._x += len(cells)

    def _append(self, text: bytes) -> None:
        self._text += text
        if len(self._text) > 2 * REACH_BYTES:
            cut = len(self._text) - REACH_BYTES
            cut = self._text.find(b"\n", cut, cut + REACH_BYTES // 2) + 1 or cut
            final, self._text = self._text[:cut], self._text[cut:]
            self.passed_on += len(final)
            self._sink(final)

    def _join_rows(self) -> None:
        rows, self._rows, self._y = self._rows, [], 0
        self._append(_joined(rows))

    def _split_rows(self, count: int) -> None:
        """Take lines from the end of the text until there are `count` rows, or no more lines."""
        if not self._rows:
            self._rows = [self._last_line(len(self._text))]
            self._x = len(self._rows[0])
        while len(self._rows) < count and self._text.endswith(b"\n"):
            self._rows.insert(0, self._last_line(len(self._text) - 1))
            self._y += 1

    def _last_line(self, end: int) -> Row:
        start = max(self._text.rfind(b"\n", 0, end) + 1, end - REACH_BYTES)
        self._text, line = self._text[:start], self._text[start:end]
        return _cells(line.decode(errors="surrogateescape"))


def _joined(rows: list[Row]) -> bytes:
    return "\n".join(map("".join, rows)).encode(errors="surrogateescape")


def _cells(text: str, column: int = 0) -> Row:
    """Return the columns that `text` fills when it starts at `column`."""
    if text.isascii() and "\t" not in text:
        return list(text)
    cells: Row = []
    for character in text:
        if character == "\t":
            cells += ["\t"] + [""] * (_TAB_STOP - 1 - (column + len(cells)) % _TAB_STOP)
        elif cells and unicodedata.category(character) in ("Mn", "Me", "Cf"):
            cells[-1] += character
        elif unicodedata.east_asian_width(character) in "WF":
            cells += (character, "")
        else:
            cells.append(character)
    return cells


def _break_character(row: Row, column: int) -> None:
    """Turn a tab or a wide character into spaces if `column` is in the middle of it."""
    if 0 < column < len(row) and not row[column]:
        start = end = column
        while start and not row[start]:
            start -= 1
        while end < len(row) and not row[end]:
            end += 1
        row[start:end] = " " * (end - start)
