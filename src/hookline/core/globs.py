"""Path patterns as git reads them, with braces added."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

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
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # Slow to import.

        self.text = line
        self.number = number
        self._folders_only = line.rstrip().endswith("/")
        try:
            pattern = GitIgnoreSpecPattern(line.rstrip()[:-1] if self._folders_only else line)
        except re.error as error:
            raise ValueError(str(error)) from None
        self.negated = pattern.include is False
        # A regex with a group also matches beneath a folder, unless it is made to fit the whole.
        regex = pattern.regex or re.compile("(?!)")
        self._match = regex.fullmatch if regex.groups else regex.search

    def fits(self, relative: str, *, is_folder: bool) -> bool:
        """Whether it names this very path."""
        if self._folders_only and not is_folder:
            return False
        return bool(self._match(relative.replace("\n", "\0")))

    def covers(self, relative: str) -> bool:
        """Whether it names this file, or a folder above it."""
        is_folder = False
        while relative:
            if self.fits(relative, is_folder=is_folder):
                return True
            relative, is_folder = relative.rpartition("/")[0], True
        return False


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
