"""Repeats the main rows of a question that is taller than the screen, just above its options."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hookline.core.text import plural
from hookline.frontends.terminal.cells import rows_of, truncated

_SHORTENED = "This is shortened. Scroll up to read all of it."
_ROWS_FOR_EACH_DETAIL = 3


class Row(NamedTuple):
    """A line of printable text, with its style."""

    text: str
    style: str = ""


def recap(
    question: Iterable[Row], details: Iterable[Iterable[Row]], height: int, width: int
) -> list[Row]:
    """Return at most `height` rows to print after a question, or none if it fits in that many.

    The most important details must come first. Wherever rows are left out, the recap counts them.
    """
    shown = _on_screen(question, width)
    parts = [_on_screen(detail, width) for detail in details]
    if not parts or len(shown) + sum(map(len, parts)) <= height:
        return []
    if (room := height - len(shown) - 1) < 0:
        return [Row("Scroll up to read the whole question.", "bold")]
    left_out = 0
    for rows, count in zip(parts, _shares(list(map(len, parts)), room), strict=True):
        shown += rows[:count]
        if not count:
            left_out += len(rows)
        elif count < len(rows):
            (text, style), note = shown[-1], f" (+{plural(len(rows) - count, 'row')})"
            shown[-1] = Row(truncated(text, width - len(note)) + note, style)
    more = f"(+{plural(left_out, 'row')}) " if left_out else ""
    return [*shown, Row(more + _SHORTENED, "bold")]


def _on_screen(lines: Iterable[Row], width: int) -> list[Row]:
    """Break lines where the terminal does."""
    return [Row(row, style) for text, style in lines for row in rows_of(text.expandtabs(), width)]


def _shares(sizes: Sequence[int], room: int) -> list[int]:
    """Give each detail one row, then a few, and then all that it needs, while there is room."""
    counts = [0] * len(sizes)
    for most in (1, _ROWS_FOR_EACH_DETAIL, room):
        for index, size in enumerate(sizes):
            extra = max(0, min(min(size, most) - counts[index], room))
            counts[index] += extra
            room -= extra
    return counts
