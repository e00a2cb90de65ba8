import difflib
import random

import pytest

from hookline.core.diff import LineMatcher, unified_diff


def changed_lines(old, new):
    """Check that the opcodes turn `old` into `new`, and count the lines that they touch."""
    rebuilt, consumed, changed = [], [], 0
    for kind, old_start, old_end, new_start, new_end in LineMatcher(old, new).get_opcodes():
        consumed += old[old_start:old_end]
        rebuilt += old[old_start:old_end] if kind == "equal" else new[new_start:new_end]
        changed += 0 if kind == "equal" else old_end - old_start + new_end - new_start
    assert (consumed, rebuilt) == (old, new)
    return changed


def fewest_changes(old, new):
    row = list(range(len(new) + 1))
    for line in old:
        above, row = row, [row[0] + 1]
        for j, other in enumerate(new):
            row.append(above[j] if line == other else min(above[j + 1], row[j]) + 1)
    return row[-1]


def test_a_small_diff_is_minimal():
    rng = random.Random(1)
    for _ in range(500):
        old, new = (rng.choices("abcd", k=rng.randrange(14)) for _ in range(2))
        assert changed_lines(old, new) == fewest_changes(old, new)


@pytest.mark.parametrize("kinds", [2, 150, 20_000])
def test_a_diff_past_the_limit_on_work_is_still_correct(kinds):
    rng = random.Random(kinds)
    old, new = ([str(rng.randrange(kinds)) for _ in range(12_000)] for _ in range(2))
    assert changed_lines(old, new) < 24_000


@pytest.mark.parametrize("period", [1, 150, 12_000])
def test_scattered_edits_in_a_long_file_stay_small(period):
    old = [str(number % period) for number in range(12_000)]
    new = ["new" if number % 20 == 0 else line for number, line in enumerate(old)]
    assert changed_lines(old, new) == 1200


@pytest.mark.parametrize(
    ("old", "new"),
    [("", "a"), ("ab", ""), ("a", "a"), ("", ""), ("abcdefghijklmnop", "aXcdefghijklmnp")],
)
def test_the_format_is_the_usual_one(old, new):
    expected = difflib.unified_diff(list(old), list(new), "a", "b", lineterm="")
    assert list(unified_diff(list(old), list(new), "a", "b")) == list(expected)
