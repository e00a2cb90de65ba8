"""Finds the place in a file that a model means. Its rows and columns count from 1."""

import re

from hookline.core.errors import ToolError
from hookline.core.text import one_line, plural

_MOST_ROWS_NAMED = 10


def place_meant(
    text: str, row: int | None, column: int | None, name: str | None
) -> tuple[int, int]:
    """Return the row and the column. Raises `ToolError` if the text has no such place.

    Models miscount columns, so with a name the column only chooses among its occurrences.
    """
    lines = text.removesuffix("\n").split("\n")
    if row and row > len(lines):
        raise ToolError(f"There is no row {row}: the file has {plural(len(lines), 'row')}.")
    if name:
        return _place_of_name(lines, name, row, column or 1)
    if not row or not column:
        raise ToolError("Give row, and either symbol_name or column.")
    if column > len(lines[row - 1].removesuffix("\r")) + 1:
        raise ToolError(
            f"Row {row} has no column {column}. Give symbol_name instead. "
            f"The row is: {one_line(lines[row - 1])}"
        )
    return row, column


def word_at(line: str, column: int) -> str:
    """Return the word that a column is in or just after, or an empty string if there is none."""
    words = re.finditer(r"\w+", line)
    return next((word[0] for word in words if word.start() < column <= word.end() + 1), "")


def whole_word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")


def _place_of_name(lines: list[str], given: str, row: int | None, column: int) -> tuple[int, int]:
    """Return the row and column of a name, or of the last part of one such as `Cart.total`."""
    name = re.split(r"\.|::", given.strip().removesuffix("()"))[-1] or given
    word = whole_word(name)
    rows = [number for number, line in enumerate(lines, 1) if word.search(line)]
    if not rows:
        raise ToolError(f"'{name}' is not in the file.")
    if row is None and len(rows) == 1:
        row = rows[0]
    if row is None or row not in rows:
        nearest = sorted(rows, key=lambda other: abs(other - (row or 1)))[:_MOST_ROWS_NAMED]
        listed = ", ".join(map(str, sorted(nearest)))
        problem = f"is not in row {row}" if row else "is in several rows"
        raise ToolError(f"'{name}' {problem}. Give one of these as row: {listed}.")

    def distance(match: re.Match[str]) -> int:
        return max(match.start() + 1 - column, column - match.end(), 0)

    return row, min(word.finditer(lines[row - 1]), key=distance).start() + 1
