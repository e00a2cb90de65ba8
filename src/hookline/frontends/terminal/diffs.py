"""Draws unified diffs with line numbers, syntax colours and the changed words marked."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

from rich.text import Text

from hookline.core.text import printable
from hookline.core.tool import Change
from hookline.frontends.terminal.cells import rows_of
from hookline.frontends.terminal.changed_words import mark_changed_words
from hookline.frontends.terminal.highlight import colour_file

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_STYLES = {"+": "green", "-": "red"}
# Drawing blocks the keyboard, so syntax and words are left plain past this much of one diff.
_DETAILED_CHARACTERS = 60_000


@dataclass
class _Line:
    """A line of a hunk. Its sign is "+", "-", a space, or a backslash for a note."""

    sign: str
    number: int
    code: Text


def change_rows(change: Change) -> "DiffRows":
    """Return the rows of one edit. They do not name the file, which the caller has done."""
    lines = printable(change.diff).split("\n")
    return DiffRows(lines, change.path.name, change.new_lines)


def patch_rows(patch: str, width: int = sys.maxsize) -> Iterator[Text]:
    """Yield the rows of a summary that is followed by the diffs of files, in git's format."""
    summary, *files = re.split(r"^diff --git ", printable(patch), flags=re.MULTILINE)
    yield from map(Text, summary.rstrip("\n").split("\n"))
    budget = _DETAILED_CHARACTERS
    for file in files:
        names, *lines = file.removesuffix("\n").split("\n")
        name = names[len(names) // 2 + 1 :].replace("b/", "", 1)  # Both names are equally long.
        yield from (Text(), Text.assemble((name, "bold")))
        for line in lines:
            if line.startswith("--- "):
                break
            yield Text.assemble((line, "dim"))
        rows = DiffRows(lines, name.strip('"'), budget=budget)
        yield from chain.from_iterable(rows.wrapped(width))
        budget -= len(file)


class DiffRows:
    """The rows of one file's hunks, each with its number and its sign.

    `source` is the file's new lines, if they are at hand. With them, a hunk that starts inside a
    string or a comment gets the right colours.
    """

    def __init__(
        self,
        lines: Sequence[str],
        name: str,
        source: Sequence[str] = (),
        budget: int = _DETAILED_CHARACTERS,
    ) -> None:
        self._hunks = _hunks(lines)
        numbers = (line.number for hunk in self._hunks for line in hunk)
        self._digits = len(str(max(numbers, default=0)))
        detailed = []
        for hunk in self._hunks:
            detailed.append(part := list[_Line]())
            for line in hunk:
                if (budget := budget - len(line.code) - 1) >= 0:
                    part.append(line)
        _colour_syntax(detailed, name, source)
        for part in detailed:
            _mark_words(part)

    def __len__(self) -> int:
        return max(0, sum(len(hunk) + 1 for hunk in self._hunks) - 1)

    def __iter__(self) -> Iterator[Text]:
        for index, hunk in enumerate(self._hunks):
            if index:
                yield Text.assemble(("⋮".rjust(self._digits), "dim"))
            for line in hunk:
                line.code.expand_tabs(4)
                gutter = f"{line.number or '':>{self._digits}} {line.sign}"
                row = Text.assemble(gutter, line.code)
                row.stylize_before(_STYLES.get(line.sign, "dim"))
                yield row

    def wrapped(self, width: int) -> Iterator[list[Text]]:
        """Yield each line as rows of at most `width` columns, which go on beside the gutter."""
        gutter = self._digits + 2
        for row in self:
            *full, _ = rows_of(row.plain[gutter:], width - gutter)
            first, *rest = row.divide(gutter + end for end in accumulate(map(len, full)))
            yield [first, *(Text.assemble(" " * gutter, part) for part in rest)]


def _hunks(lines: Sequence[str]) -> list[list[_Line]]:
    """Read the hunks. A removed line has its old number, and any other line its new one."""
    hunks: list[list[_Line]] = []
    old = new = 0
    for line in lines:
        if header := _HUNK.match(line):
            old, new = int(header[1]), int(header[2])
            hunks.append([])
        elif hunks:
            sign = line[:1]
            number = {"-": old, "\\": 0}.get(sign, new)
            hunks[-1].append(_Line(sign, number, Text(line[1:])))
            old += sign in "- "
            new += sign in "+ "
    return hunks


def _colour_syntax(hunks: list[list[_Line]], name: str, source: Sequence[str]) -> None:
    """Colour the lines of the new file. Removed lines stay red, so that none looks current."""
    kept = [[line for line in hunk if line.sign in "+ "] for hunk in hunks]
    by_number = {line.number: line.code for hunk in kept for line in hunk}
    start_of_file = source[: max(by_number, default=0)]
    if start_of_file and sum(map(len, start_of_file)) <= _DETAILED_CHARACTERS:
        colour_file(name, [by_number.get(n, Text(s)) for n, s in enumerate(start_of_file, 1)])
    else:
        for hunk in filter(None, kept):
            colour_file(name, [line.code for line in hunk])


def _mark_words(hunk: list[_Line]) -> None:
    sides: dict[str, list[Text]] = {"-": [], "+": []}
    for line in hunk:
        if line.sign in sides:
            sides[line.sign].append(line.code)
        elif line.sign == " ":
            mark_changed_words(sides["-"], sides["+"])
            sides = {"-": [], "+": []}
    mark_changed_words(sides["-"], sides["+"])
