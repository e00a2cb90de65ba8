"""Finds the words that differ between the lines that an edit removed and those that it added."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from rich.text import Text

from hookline.core.diff import LineMatcher

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[^\W\u3040-\u9fff]+|\s+|.")
_LEAST_SIMILARITY = 0.5
_LINES_SEARCHED = 12
_LONGEST_LINE = 2000


def mark_changed_words(removed: Sequence[Text], added: Sequence[Text]) -> None:
    """Pair each removed line with an added one like it, and mark where the two differ.

    A line that is like no other gets no marks, since nearly all of it would be marked.
    """
    candidates = [_word_counts(line.plain) for line in added] if removed else []
    start = 0
    for old in removed:
        words = _word_counts(old.plain)
        scores = [_similarity(words, new) for new in candidates[start : start + _LINES_SEARCHED]]
        if scores and max(scores) >= _LEAST_SIMILARITY:
            start += scores.index(max(scores)) + 1
            _mark(old, added[start - 1])


def _word_counts(line: str) -> Counter[str]:
    return Counter(filter(str.strip, _WORD.findall(line)) if len(line) <= _LONGEST_LINE else ())


def _similarity(old: Counter[str], new: Counter[str]) -> float:
    return 2 * (old & new).total() / max(1, old.total() + new.total())


def _mark(old: Text, new: Text) -> None:
    old_words, new_words = _WORD.findall(old.plain), _WORD.findall(new.plain)
    opcodes = LineMatcher(old_words, new_words).get_opcodes()
    old_at, new_at = ([0, *accumulate(map(len, words))] for words in (old_words, new_words))
    for index, (kind, old_start, old_end, new_start, new_end) in enumerate(opcodes):
        # The space between two changed words is marked too, so that they read as one change.
        is_gap = 0 < index < len(opcodes) - 1 and old_words[old_start:old_end] == [" "]
        if kind != "equal" or is_gap:
            old.stylize("reverse red", old_at[old_start], old_at[old_end])
            new.stylize("reverse green", new_at[new_start], new_at[new_end])
