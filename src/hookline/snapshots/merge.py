"""Merges two sets of changes to one text, line by line, as `git merge-file` does."""

from typing import NamedTuple

from hookline.core.diff import LineMatcher, lines_of_bytes


class _Hunk(NamedTuple):
    """The lines that replace the base's lines from `start` up to `end`."""

    start: int
    end: int
    lines: tuple[str, ...]


def merged(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Return `base` with the changes of both sides, or None if two changes overlap or touch."""
    lines = lines_of_bytes(base)
    result: list[str] = []
    done = -1
    for hunk in sorted(_hunks(lines, lines_of_bytes(ours)) | _hunks(lines, lines_of_bytes(theirs))):
        if hunk.start <= done:
            return None
        result += (*lines[max(done, 0) : hunk.start], *hunk.lines)
        done = hunk.end
    return "".join((*result, *lines[max(done, 0) :])).encode("latin-1")


def _hunks(old: list[str], new: list[str]) -> set[_Hunk]:
    return {
        _Hunk(start, end, tuple(new[new_start:new_end]))
        for kind, start, end, new_start, new_end in LineMatcher(old, new).get_opcodes()
        if kind != "equal"
    }
