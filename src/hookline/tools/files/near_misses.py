"""Finds what a file has in place of a text that an edit sought and did not find."""

import heapq
from difflib import SequenceMatcher
from typing import NamedTuple

from hookline.core.diff import LineMatcher
from hookline.core.errors import ToolError
from hookline.core.look_alikes import folded, look_alikes_in, spelled_out

_VARIANTS_SHOWN = 5
_NEAREST_LINES_SHOWN = 20
_LINES_COMPARED = 50_000
_LINES_COMPARED_CLOSELY = 100
_LEAST_SIMILARITY = 0.3


class Respelled(NamedTuple):
    """An edit in the file's own characters, and how those differ from the model's."""

    old: str
    new: str
    difference: str


def as_in_the_file(view: str, old: str, new: str) -> Respelled | None:
    """Respell an edit whose `old` only looks like a text in the file.

    What the edit leaves alone keeps the file's characters. Raises `ToolError` if that is in doubt.
    """
    found = look_alikes_in(view, old)
    if not found:
        return None
    import regex

    differences = [_difference(piece, old) for piece in found[:_VARIANTS_SHOWN]]
    actual, before, after = (regex.findall(r"\X", text) for text in (found[0], old, new))
    if len(found) == 1 and list(map(folded, actual)) == list(map(folded, before)):
        for was, now, size in LineMatcher(before, after.copy()).get_matching_blocks():
            after[now : now + size] = actual[was : was + size]
        if after != actual:
            return Respelled(found[0], "".join(after), differences[0])
    raise ToolError(
        f"oldStr was not found, but there is text that looks like it: {'; '.join(differences)}. "
        "Give those characters exactly."
    )


def _difference(actual: str, old: str) -> str:
    """Spell out the first line in which two texts differ."""
    pairs = zip(actual.split("\n"), old.split("\n"), strict=True)
    has, sought = next(pair for pair in pairs if pair[0] != pair[1])
    return f"the file has {spelled_out(has[:300])} for {spelled_out(sought[:300])}"


def nearest_lines(view: str, old: str) -> str:
    """Return the end of an error message, which quotes the lines that are most like `old`."""
    lines = view.split("\n")
    wanted = [line.strip()[:200] for line in old.strip("\n").split("\n")]
    anchor = max(range(len(wanted)), key=lambda index: len(wanted[index]))
    best = _most_similar(lines[:_LINES_COMPARED], wanted[anchor])
    if best is None:
        return " Nothing in the file is similar; read it again."
    first = max(0, best - min(anchor, _NEAREST_LINES_SHOWN // 2) - 1)
    shown = lines[first : first + min(len(wanted) + 2, _NEAREST_LINES_SHOWN)]
    numbered = (f"{number}\t{line[:500]}" for number, line in enumerate(shown, first + 1))
    return " The nearest lines are:\n" + "\n".join(numbered)


def _most_similar(lines: list[str], wanted: str) -> int | None:
    """Return the index of the line that is most like `wanted`, if any is like it at all."""
    first_index: dict[str, int] = {}
    for index, line in enumerate(lines):
        first_index.setdefault(line.strip()[:200], index)
    matcher = SequenceMatcher(None, b=wanted)

    def estimate(line: str) -> float:
        matcher.set_seq1(line)
        return matcher.quick_ratio()

    def similarity(line: str) -> float:
        matcher.set_seq1(line)
        return matcher.ratio()

    # The exact measure is slow, so only the lines with the best estimates get it.
    likely = heapq.nlargest(_LINES_COMPARED_CLOSELY, first_index, key=estimate)
    best = max(sorted(likely, key=first_index.__getitem__), key=similarity)
    return first_index[best] if similarity(best) > _LEAST_SIMILARITY else None
