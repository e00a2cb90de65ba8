"""Matches paths against gitignore patterns, and against globs that may also use braces."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from hookline.core.lazy_pattern import LazyPattern

MAX_ALTERNATIVES = 1024

_AT_ANY_DEPTH = "^(?:.+/)?"  # pathspec starts the regex of a bare name with this.
_STAR = "[^/]*"  # pathspec translates `*` to this.
_NAMED_SETS = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": " \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": " \t\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_NAMED_SET = LazyPattern(rf"\[:({'|'.join(_NAMED_SETS)}):\](?=.*\])")
_INNERMOST_BRACES = LazyPattern(r"(?<!\\)\{([^{}]*,[^{}]*)\}")


def expand_braces(pattern: str) -> list[str]:
    """Return the patterns that braces stand for, such as `*.c` and `*.h` for `*.{c,h}`.

    Raises `ValueError` if there are more than `MAX_ALTERNATIVES`.
    """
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


def _without_backtracking(regex: re.Pattern[str]) -> re.Pattern[str]:
    """Return an equal regex on which a name such as `*a*a*a*b` does not take exponential time.

    Text between two stars of one name may as well match at its first occurrence.
    """
    if regex.pattern.count(_STAR) < 3:
        return regex
    source, *middle, last = regex.pattern.split(_STAR)
    for text in middle:
        is_within_a_name = not re.search(r"[/(]|\[\^", text.replace("[^/]", ""))
        source += f"(?>{_STAR}?{text})" if is_within_a_name else _STAR + text
    return re.compile(source + _STAR + last)


class IgnoreLine:
    """One line of a gitignore file. Raises `ValueError` if git would not understand it."""

    def __init__(self, line: str, number: int = 1) -> None:
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # It is slow to import.

        self.text = line
        self.number = number
        # git drops only spaces from the end. macOS users ignore "Icon\r", but not "Icon".
        line = re.sub(r"[^\S ](?= *\Z)", r"[\g<0>]", line)
        line = _NAMED_SET.sub(lambda match: _NAMED_SETS[match[1]], line)  # pathspec lacks them.
        self._folders_only = line.rstrip().endswith("/")
        try:
            pattern = GitIgnoreSpecPattern(line.rstrip()[:-1] if self._folders_only else line)
        except re.error as error:
            raise ValueError(str(error)) from None
        self.negated = pattern.include is False
        # A regex with a group also matches beneath a folder, unless it is made to fit the whole.
        regex = _without_backtracking(pattern.regex or re.compile("(?!)"))
        self._match = regex.fullmatch if regex.groups else regex.search
        self._source: str = regex.pattern

    def fits(self, relative: str, *, is_folder: bool) -> bool:
        """Tell whether the pattern matches this path itself, whatever the folders above it."""
        if self._folders_only and not is_folder:
            return False
        return bool(self._match(relative.replace("\n", "\0")))

    def covers(self, relative: str) -> bool:
        """Tell whether the pattern matches this file or a folder above it."""
        is_folder = False
        while relative:
            if self.fits(relative, is_folder=is_folder):
                return True
            relative, is_folder = relative.rpartition("/")[0], True
        return False


class IgnoreFile:
    """The lines of one gitignore file.

    Combined regexes quickly rule out the many paths that no line matches.
    """

    def __init__(self, lines: list[IgnoreLine]) -> None:
        self._last_line_first = lines[::-1]
        names, paths = ["(?!)"], ["(?!)"]
        for line in lines:
            source = re.sub(r"\(\?P<\w+>", "(?:", line._source)
            if "/" not in line.text.rstrip("/") and source.startswith(_AT_ANY_DEPTH):
                names.append(source.removeprefix(_AT_ANY_DEPTH))
            else:
                paths.append(source if source.startswith("^") else f".*{source}")
        self._may_match_name = re.compile("|".join(names)).match
        self._may_match_path = re.compile("|".join(paths)).match

    def may_match(self, relative: str) -> bool:
        """Tell whether any line could match the path, be it a file or a folder."""
        name = relative.rpartition("/")[2]
        return bool(
            "\n" in relative or self._may_match_name(name) or self._may_match_path(relative)
        )

    def ignores(self, relative: str, *, is_folder: bool) -> bool | None:
        """Tell whether the last matching line ignores the path. Return None if no line matches."""
        if self.may_match(relative):
            for line in self._last_line_first:
                if line.fits(relative, is_folder=is_folder):
                    return not line.negated
        return None


def ignore_lines(lines: Iterable[str]) -> list[IgnoreLine]:
    """Parse the lines of a gitignore file, skipping blanks, comments and invalid patterns."""
    parsed = []
    for number, line in enumerate(lines, 1):
        with suppress(ValueError):  # git skips an invalid pattern too.
            if line.strip() and not line.startswith("#"):
                parsed.append(IgnoreLine(line, number))
    return parsed


@cache
def _alternatives(pattern: str) -> list[IgnoreLine]:
    anchored = (re.sub(r"^\./", "/", text) for text in expand_braces(pattern))
    return [IgnoreLine(re.sub(r"^[!#]", r"\\\g<0>", text)) for text in anchored]


def glob_covers(pattern: str, relative: str) -> bool:
    """Tell whether `pattern` matches the path or a folder above it.

    Raises `ValueError` if the pattern is invalid.
    """
    return any(line.covers(relative) for line in _alternatives(pattern))
