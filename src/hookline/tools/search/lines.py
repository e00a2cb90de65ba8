"""Finds the lines of a file that match a regex, in bounded memory and time."""

import re
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TextIO

from hookline.core.errors import ToolError
from hookline.core.lazy_pattern import LazyPattern
from hookline.core.regexes import repeats_too_often
from hookline.core.threads import Cancellation
from hookline.tools.files.text_file import NotTextError, open_text

if TYPE_CHECKING:
    from regex import Pattern

SECONDS_FOR_A_SEARCH = 30
_SECONDS_FOR_A_LINE = 2
_SECONDS_FOR_A_BLOCK = 0.1
_BLOCK_CHARACTERS = 2**16
_SEARCHED_OF_A_LINE = 2**24
_SHOWN_OF_A_LINE = 300
_MOST_CONTEXT = 100
_NEEDS_A_LINE_ALONE = LazyPattern(
    r"""\\[AZzGKXR]            # The ends of the text, and escapes that never backtrack.
    | \((?:\?[^:]|\*)          # Flags, look-arounds, atomic groups and verbs.
    | [*+?}]\+                 # Possessive repeats.
    """,
    re.VERBOSE,
)


class Line(NamedTuple):
    """A line to show, which either matches or is near one that does."""

    number: int
    text: str
    is_match: bool


class OutOfTimeError(Exception):
    """A search has used all its time. What it has found so far still holds."""


class LineSearch:
    """One search for a regex, through any number of files. Raises `ToolError` for a bad regex."""

    def __init__(self, query: str, *, case_sensitive: bool, context: int) -> None:
        self._pattern = _compiled(query, case_sensitive)
        self._context = min(max(context, 0), _MOST_CONTEXT)
        self._tries_blocks = not _NEEDS_A_LINE_ALONE.search(query)
        self._deadline: float | None = None

    def lines(self, path: Path, cancellation: Cancellation) -> Iterator[Line]:
        """Yield the matching lines with their context, each once. Raises `OutOfTimeError`."""
        try:
            with open_text(path) as file:
                yield from self._lines(cancellation.watching(_blocks(file)))
        except TimeoutError:
            raise ToolError(f"The regex takes too long on {path.name}. Simplify it.") from None
        except MemoryError:
            raise ToolError(
                f"The regex needs too much memory on {path.name}. Simplify it."
            ) from None
        except (OSError, NotTextError):
            return

    def _lines(self, blocks: Iterator[str]) -> Iterator[Line]:
        before = deque[Line](maxlen=self._context)
        first, shown, shown_until = 1, 0, 0
        for block in blocks:
            self._check_time()
            body = block.removesuffix("\n")
            if first <= shown_until or self._may_match(body):
                lines, start = body.split("\n"), first
            else:  # Only its last lines can be wanted, as the context of a later match.
                lines = body.rsplit("\n", self._context)[-self._context :] if self._context else []
                start = first + body.count("\n") + 1 - len(lines) if lines else first
            for number, text in enumerate(lines, start):
                self._check_time()
                match = self._pattern.search(text, timeout=_SECONDS_FOR_A_LINE)
                line = Line(number, _excerpt(text, match.start() if match else 0), bool(match))
                if match:
                    yield from (near for near in before if shown < near.number < number)
                    shown_until = number + self._context
                if (match or number > shown) and number <= shown_until:
                    yield line
                    shown = number
                elif not before or before[-1].number < number:  # A long line comes in pieces.
                    before.append(line)
            first += block.count("\n")

    def _may_match(self, block: str) -> bool:
        """Try many lines at once, which is far quicker than trying each."""
        try:
            return not self._tries_blocks or bool(
                self._pattern.search(block, timeout=_SECONDS_FOR_A_BLOCK)
            )
        except TimeoutError:  # A regex such as `[^a]*b` runs on across the ends of lines.
            self._tries_blocks = False
            return True

    def _check_time(self) -> None:
        now = time.monotonic()
        self._deadline = self._deadline or now + SECONDS_FOR_A_SEARCH
        if now > self._deadline:
            raise OutOfTimeError


def _compiled(query: str, case_sensitive: bool) -> "Pattern[str]":
    import regex  # Slow to import; unlike `re`, it can give up on a pattern that never ends.

    if repeats_too_often(query):
        raise ToolError("The regex repeats too often. Use smaller counts, or * in their place.")
    flags = regex.MULTILINE | (0 if case_sensitive else regex.IGNORECASE)
    try:
        return regex.compile(query, flags, cache_pattern=False)
    except (regex.error, RecursionError) as error:
        fix = "Put a backslash before any of ()[]{}*+?|^$ that is meant literally."
        raise ToolError(f"query is not a valid regex: {error}. {fix}") from None
    except (ValueError, KeyError):  # This is how the library reports flags that conflict.
        problem = "its inline flags cannot be used together or with text"
        raise ToolError(f"query is not a valid regex: {problem}. Remove them.") from None


def _blocks(file: TextIO) -> Iterator[str]:
    """Yield whole lines, many at a time and ending in LF. Only a very long line is split."""
    while block := file.read(_BLOCK_CHARACTERS):
        rest = file.readline(_SEARCHED_OF_A_LINE)
        block += rest
        yield block.replace("\r\n", "\n").removesuffix("\r") if "\r" in block else block
        if len(rest) == _SEARCHED_OF_A_LINE and rest.endswith("\0"):
            return  # This is a hole in a sparse file, which may go on for terabytes.


def _excerpt(line: str, hit: int) -> str:
    start = max(0, min(hit - _SHOWN_OF_A_LINE // 3, len(line) - _SHOWN_OF_A_LINE))
    end = start + _SHOWN_OF_A_LINE
    return f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"
