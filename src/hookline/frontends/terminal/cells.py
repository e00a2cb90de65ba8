"""Fits text to the terminal's columns, of which a wide character takes two."""

import re
from collections.abc import Iterator, Sequence

from prompt_toolkit.utils import get_cwidth

_SHORTEST_NAME = 16


def rows_of(text: str, width: int) -> Iterator[str]:
    """Yield `text` in pieces that are each at most `width` columns wide."""
    start = used = 0
    for index, char in enumerate(text):
        if (used := used + get_cwidth(char)) > width and index > start:
            yield text[start:index]
            start, used = index, get_cwidth(char)
    yield text[start:]


def truncated(text: str, width: int) -> str:
    """Return `text`, cut with an ellipsis if it is wider than `width` columns."""
    return text if next(rows_of(text, width)) == text else next(rows_of(text, width - 1)) + "…"


def without_middle(text: str, width: int) -> str:
    """Return `text`, with an ellipsis for its middle if it is wider than `width` columns."""
    if get_cwidth(text) <= width:
        return text
    start = next(rows_of(text, width // 3))
    return start + truncated(text[::-1], width - get_cwidth(start))[::-1]


def fitted_path(path: str, width: int) -> str:
    """Return `path`, with an ellipsis for as many of its first folders as do not fit."""
    names = path.split("/")
    forms = [path, *("/".join(("…", *names[first:])) for first in range(1, len(names)))]
    return next((form for form in forms if get_cwidth(form) <= width), truncated(names[-1], width))


def with_names_fitted(table: Sequence[str], width: int) -> list[str]:
    """Shorten the names in the first column of a table, so that its other columns fit."""
    rows = [(row.partition("  ")[0], re.sub("^.*?  +", "  ", row, count=1)) for row in table]
    longest = max(get_cwidth(name) for name, _ in rows)
    room = min(longest, max(_SHORTEST_NAME, width - max(get_cwidth(rest) for _, rest in rows)))
    shortened = [(without_middle(name, room), rest) for name, rest in rows]
    return [name + " " * (room - get_cwidth(name)) + rest for name, rest in shortened]
