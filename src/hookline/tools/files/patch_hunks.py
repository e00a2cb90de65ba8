"""Finds the place of each hunk of a patch in a file's text, and applies it there."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from hookline.core.errors import ToolError
from hookline.core.look_alikes import folded
from hookline.tools.files.patch_format import Hunk
from hookline.tools.files.text_file import UNDECODABLE, as_seen

_SHOWN_LINES = 20

# Lines are compared in each of these forms in turn, from the strictest to the loosest.
_FORMS: tuple[Callable[[str], str], ...] = (
    str,
    str.rstrip,
    str.strip,
    lambda line: folded(as_seen(line)).strip(),
)


class _Lines:
    """The lines of a file, with their line ends kept apart."""

    def __init__(self, text: str) -> None:
        *pieces, rest = re.split(r"(\r?\n)", text)
        self.texts, self.ends = pieces[::2], pieces[1::2]
        if rest:
            self.texts.append(rest)
            self.ends.append(self.end_near(len(self.ends)))
        self._forms: dict[Callable[[str], str], list[str]] = {}

    def end_near(self, index: int) -> str:
        """Return the line end for a line that is inserted before the one at `index`."""
        return self.ends[max(index - 1, 0)] if self.ends else "\n"

    def between(self, start: int, stop: int) -> list[str]:
        return [self.texts[index] + self.ends[index] for index in range(start, stop)]

    def find(self, wanted: Sequence[str], start: int, near: int = 0) -> int | None:
        """Return a place from `start` on that fits, in the strictest form that has one.

        Of several, it is the closest to `near`, which by default is the first.
        """
        places: Sequence[int] = range(start, len(self.texts) - len(wanted) + 1)
        if near > start:
            places = sorted(places, key=lambda index: abs(index - near))
        for form in _FORMS:
            if form not in self._forms:
                self._forms[form] = list(map(form, self.texts))
            lines, pattern = self._forms[form], list(map(form, wanted))
            for index in places:
                if lines[index] == pattern[0] and lines[index : index + len(pattern)] == pattern:
                    return index
        return None

    def find_anchor(self, anchor: str, start: int) -> int:
        """Return the place of a line that an `@@` names, in whole or by its beginning."""
        if (found := self.find([anchor], start)) is not None:
            return found
        beginning = re.compile(rf"\s*{re.escape(anchor.strip())}(?!\w)")
        for index in range(start, len(self.texts)):
            if beginning.match(self.texts[index]):
                return index
        raise ToolError(f"The line of '@@ {anchor}' was not found{_after(start)}.")


def apply_hunks(text: str, hunks: Sequence[Hunk]) -> str:
    """Return `text` with the hunks applied in order. Context lines stay as the file has them."""
    added = (line for hunk in hunks for line in hunk.lines if line[0] == "+")
    if UNDECODABLE.search(text) and not all(line.isascii() for line in added):
        raise ToolError("The file is not UTF-8, so new text in it must be ASCII.")
    lines = _Lines(text)
    result: list[str] = []
    appended: list[str] = []
    position = 0
    taken: set[int] = set()
    for written in hunks:
        names_a_place = written.anchors or written.line_number is not None
        if not written.old and (written.is_at_end or not names_a_place):
            appended += (line + lines.end_near(len(lines.texts)) for line in written.new)
            continue
        start, hunk = _locate(written, lines, position)
        _require_order(written, lines, position, taken)
        taken.update(range(start, start + len(hunk.old)))
        result += lines.between(position, start)
        position = start
        for line in hunk.lines:
            if line[0] == "+":
                result.append(line[1:] + lines.end_near(position))
                continue
            if line[0] == " ":
                result += lines.between(position, position + 1)
            position += 1
    patched = "".join(result + lines.between(position, len(lines.texts)) + appended)
    return re.sub(r"\r?\n\Z", "", patched) if text and text[-1] != "\n" else patched


def _locate(hunk: Hunk, lines: _Lines, position: int) -> tuple[int, Hunk]:
    """Return where a hunk starts, and the hunk in the form that fits there."""
    start = position
    for number, anchor in enumerate(hunk.anchors):
        try:
            start = lines.find_anchor(anchor, start) + 1
        except ToolError:
            # Several hunks in one class or function may each name it.
            if number > 0 or not position:
                raise
            lines.find_anchor(anchor, 0)
    if not hunk.old:
        return min(max(start, hunk.line_number or 0), len(lines.texts)), hunk

    candidates = [hunk]
    if hunk.lines[-1] == " " and len(hunk.old) > 1:  # An empty line may only separate hunks.
        candidates.append(replace(hunk, lines=hunk.lines[:-1]))
    repeats_anchor = bool(hunk.anchors) and hunk.old[0].strip() == hunk.anchors[-1].strip()
    first = max(start - 1, position) if repeats_anchor else start
    near = (hunk.line_number or 1) - 1
    for candidate in candidates:
        at_end = len(lines.texts) - len(candidate.old) if hunk.is_at_end else 0
        if (found := lines.find(candidate.old, max(first, at_end), near)) is not None:
            return found, candidate
    where = " at the end of the file" if hunk.is_at_end else _after(start)
    expected = "\n".join(hunk.old[:_SHOWN_LINES])
    raise ToolError(f"These lines were not found{where}. Read the file again.\n{expected}")


def _require_order(hunk: Hunk, lines: _Lines, position: int, taken: set[int]) -> None:
    """Raise `ToolError` if a hunk names a place before `position` that no other hunk has taken.

    It could otherwise land in later lines that only look the same.
    """
    if hunk.anchors:
        with suppress(ToolError):
            lines.find_anchor(hunk.anchors[0], position)
            return
    elif hunk.line_number is None:
        return
    start, _ = _locate(hunk, lines, 0)
    if start < position and not (hunk.old and start in taken):
        raise ToolError(
            f"A hunk for line {start + 1} follows one that ends at line {position}. "
            "Put the hunks in the file's order."
        )


def _after(position: int) -> str:
    return f" after line {position}" if position else ""
