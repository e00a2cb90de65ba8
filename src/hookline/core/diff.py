"""Compares two lists of lines in about linear time, however repetitive they are.

`difflib`'s own search is quadratic or worse on a file whose lines repeat. This module uses Myers'
algorithm with a limit on its work. Past the limit, a diff is still correct but may not be minimal.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from itertools import pairwise

_EDITS_PER_SEARCH = 200
_STEPS = 300_000
_STEPS_PER_LINE = 4

_Pair = tuple[int, int]
"""The index of an old line and the index of the new line that equals it."""


class LineMatcher(SequenceMatcher[str]):
    """A `SequenceMatcher` for lines, whose opcodes come from the bounded search."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__()
        self._blocks = _matching_blocks(old, new)

    def get_matching_blocks(self) -> list[Match]:
        return self._blocks


def lines_of_bytes(data: bytes) -> list[str]:
    """Split after each line ending. Latin-1 gives every byte back, whatever the real encoding."""
    return [line.decode("latin-1") for line in data.splitlines(keepends=True)]


def unified_diff(
    old: Sequence[str], new: Sequence[str], old_name: str, new_name: str
) -> Iterator[str]:
    """Yield the lines of a unified diff, or nothing if no line differs."""
    for number, hunk in enumerate(LineMatcher(old, new).get_grouped_opcodes()):
        if number == 0:
            yield from (f"--- {old_name}", f"+++ {new_name}")
        first, last = hunk[0], hunk[-1]
        yield f"@@ -{_hunk_range(first[1], last[2])} +{_hunk_range(first[3], last[4])} @@"
        for kind, old_start, old_end, new_start, new_end in hunk:
            if kind == "equal":
                yield from (f" {line}" for line in old[old_start:old_end])
            else:
                yield from (f"-{line}" for line in old[old_start:old_end])
                yield from (f"+{line}" for line in new[new_start:new_end])


def _hunk_range(start: int, end: int) -> str:
    length = end - start
    if length == 1:
        return str(end)
    return f"{start + 1 if length else start},{length}"


def _matching_blocks(old: Sequence[str], new: Sequence[str]) -> list[Match]:
    head = _common_prefix(old, new)
    tail = _common_prefix(old[head:][::-1], new[head:][::-1])
    old_middle, new_middle = range(head, len(old) - tail), range(head, len(new) - tail)
    # A line that only one side has cannot match, so the search need not see it.
    shared = {old[i] for i in old_middle} & {new[j] for j in new_middle}
    old_indices = [i for i in old_middle if old[i] in shared]
    new_indices = [j for j in new_middle if new[j] in shared]
    search = _Search([old[i] for i in old_indices], [new[j] for j in new_indices])

    runs = [[0, 0, head]]
    for x, y in search.equal_lines():
        i, j = old_indices[x], new_indices[y]
        old_start, new_start, size = runs[-1]
        if (old_start + size, new_start + size) == (i, j):
            runs[-1][2] += 1
        else:
            runs.append([i, j, 1])
    runs.append([len(old) - tail, len(new) - tail, tail])
    return [*(Match(*run) for run in runs if run[2]), Match(len(old), len(new), 0)]


def _common_prefix(old: Sequence[str], new: Sequence[str]) -> int:
    for length, (old_line, new_line) in enumerate(zip(old, new, strict=False)):
        if old_line != new_line:
            return length
    return min(len(old), len(new))


class _Search:
    """Finds a long common subsequence of two lists, within a budget of steps."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        self._old = old
        self._new = new
        self._steps_left = _STEPS + _STEPS_PER_LINE * (len(old) + len(new))

    def equal_lines(self) -> list[_Pair]:
        end = len(self._old), len(self._new)
        pairs, reached = self._myers((0, 0), end)
        if reached == end:
            return pairs
        # There are many edits, so divide the work at unique lines, as patience diff does.
        pairs = []
        for (x, y), anchor in pairwise([(-1, -1), *self._anchors(), end]):
            pairs += self._between((x + 1, y + 1), anchor)
            pairs.append(anchor)
        return pairs[:-1]

    def _between(self, start: _Pair, end: _Pair) -> Iterator[_Pair]:
        while start[0] < end[0] and start[1] < end[1] and self._steps_left > 0:
            pairs, start = self._myers(start, end)
            yield from pairs
        # Once the budget is spent, lines are compared only by their position.
        for x, y in zip(range(start[0], end[0]), range(start[1], end[1]), strict=False):
            if self._old[x] == self._new[y]:
                yield x, y

    def _myers(self, start: _Pair, end: _Pair) -> tuple[list[_Pair], _Pair]:
        """Return the matches on the path that gets furthest with few edits, and where it ends."""
        old, new, (end_x, end_y) = self._old, self._new, end
        furthest: dict[int, int] = {}  # For each diagonal x - y, the largest x that was reached.
        # Each path is its latest run of equal lines, (x, y, length), and the path before that.
        paths: list[tuple[int, int, int, int | None]] = []
        starts: list[tuple[int, int, int | None]] = [(*start, None)]
        best, reached = 0, start
        for _ in range(_EDITS_PER_SEARCH):
            following: list[tuple[int, int, int | None]] = []
            for from_x, from_y, previous in sorted(starts, key=lambda step: -step[0]):
                if from_x > end_x or from_y > end_y or from_x <= furthest.get(from_x - from_y, -1):
                    continue
                x, y = from_x, from_y
                while x < end_x and y < end_y and old[x] == new[y]:
                    x, y = x + 1, y + 1
                self._steps_left -= 4 + x - from_x
                furthest[x - y] = x
                following += ((x + 1, y, len(paths)), (x, y + 1, len(paths)))
                if x + y > sum(reached):
                    best, reached = len(paths), (x, y)
                paths.append((from_x, from_y, x - from_x, previous))
            if reached == end or self._steps_left <= 0:
                break
            starts = following
        pairs: list[_Pair] = []
        index: int | None = best
        while index is not None:
            x, y, length, index = paths[index]
            pairs += ((x + offset, y + offset) for offset in reversed(range(length)))
        return pairs[::-1], reached

    def _anchors(self) -> list[_Pair]:
        """Return the most lines that occur once on each side and are in the same order on both."""
        old_counts, new_counts = Counter(self._old), Counter(self._new)
        unique = {line: y for y, line in enumerate(self._new) if new_counts[line] == 1}
        ends: list[int] = []  # For each length, the smallest y at which such a chain ends.
        candidates = []
        for x, line in enumerate(self._old):
            if old_counts[line] == 1 and line in unique:
                y = unique[line]
                position = bisect_left(ends, y)
                ends[position : position + 1] = [y]
                candidates.append((position, x, y))
        chain: list[_Pair] = []
        for position, x, y in reversed(candidates):
            if position == len(ends) - len(chain) - 1:
                chain.append((x, y))
        return chain[::-1]
