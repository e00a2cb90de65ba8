"""Merges the ranking by meaning with the ranking by keyword, by reciprocal rank fusion."""

from collections import defaultdict
from collections.abc import Sequence

_SCORED_BY_MEANING = 50
_MEANING_WEIGHT = 2
_KEYWORD_WEIGHT = 1
_RANK_OFFSET = 10
_BEST_KEYWORD_PLACE = 2


def fuse(by_meaning: Sequence[int], by_keyword: Sequence[int]) -> list[int]:
    """Return the ids of both rankings in one, best first.

    The best match by keyword comes third at worst. An error code or a rare name means nothing to
    the model, and the scores alone would put the one chunk that has it behind eleven others.
    """
    scores: defaultdict[int, float] = defaultdict(float)
    nearest, farther = by_meaning[:_SCORED_BY_MEANING], by_meaning[_SCORED_BY_MEANING:]
    for weight, ranking in ((_MEANING_WEIGHT, nearest), (_KEYWORD_WEIGHT, by_keyword)):
        for rank, chunk in enumerate(ranking, 1):
            scores[chunk] += weight / (_RANK_OFFSET + rank)
    fused = sorted(scores, key=scores.__getitem__, reverse=True)
    if by_keyword and fused.index(by_keyword[0]) > _BEST_KEYWORD_PLACE:
        fused.remove(by_keyword[0])
        fused.insert(_BEST_KEYWORD_PLACE, by_keyword[0])
    return fused + [chunk for chunk in farther if chunk not in scores]
