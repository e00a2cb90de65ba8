"""Path patterns as git reads them, with braces added."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

MAX_ALTERNATIVES = 1024

_INNERMOST_BRACES = re.compile(r"(?<!\\)\{([^{}]*,[^{}]*)\}")


def expand_braces(pattern: str) -> list[str]:
    """`*.{c,h}` is `*.c` and `*.h`. Raises `ValueError` past the limit."""
    done: dict[str, None] = {}
    waiting = [pattern]
    for _ in range(2 * MAX_ALTERNATIVES):
        if not waiting:
            return list(done)
        text = waiting.pop()
        if braces := _INNERMOST_BRACES.search(text):
            before, after = text[: braces.start()], text[braces.end() :]
            waiting += (before + choice + after for choice in reversed(braces[1].split(",")))
        else:
            done[text] = None
    raise ValueError(f"its braces make more than {MAX_ALTERNATIVES} patterns")


class IgnoreLine:
    """One line of a gitignore file. Raises `ValueError` if git would not understand it."""

    def __init__(self, line: str, number: int = 1) -> None:
        self.text = line
        self.number = number
        try:
            pattern = GitIgnoreSpecPattern(line)
        except re.error as error:
            raise ValueError(str(error)) from None
        self.negated = pattern.include is False
        self._regex = pattern.regex

    def covers(self, relative: str) -> bool:
        """Whether it fits the path, or a folder above it. A folder's path ends in a slash."""
        return bool(self._regex and self._regex.search(relative.replace("\n", "\0")))


def ignore_lines(lines: Iterable[str]) -> list[IgnoreLine]:
    parsed = []
    for number, line in enumerate(lines, 1):
        with suppress(ValueError):  # As git does.
            if line.strip() and not line.startswith("#"):
                parsed.append(IgnoreLine(line, number))
    return parsed


@cache
def _alternatives(pattern: str) -> list[IgnoreLine]:
    anchored = (re.sub(r"^\./", "/", text) for text in expand_braces(pattern))
    return [IgnoreLine(re.sub(r"^[!#]", r"\\\g<0>", text)) for text in anchored]


def glob_covers(pattern: str, relative: str) -> bool:
    """Whether `pattern` fits the path or a folder above it. Raises `ValueError` if it is bad."""
    return any(line.covers(relative) for line in _alternatives(pattern))
