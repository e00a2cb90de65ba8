"""Fits text to the terminal's columns, of which a wide character takes two."""

from collections.abc import Iterator

from prompt_toolkit.utils import get_cwidth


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
