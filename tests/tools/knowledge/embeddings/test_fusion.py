import random

from hookline.tools.knowledge.embeddings.fusion import fuse


def test_meaning_counts_twice_as_much_as_keywords():
    # The scores are 2/11, 2/12, 2/13 + 1/11 and 1/12.
    assert fuse([1, 2, 3], [3, 4]) == [3, 1, 2, 4]


def test_either_ranking_alone_keeps_its_order():
    ranking = list(range(200, 0, -1))
    assert fuse(ranking, []) == fuse([], ranking) == ranking


def test_no_chunk_is_lost_and_the_best_keyword_match_is_third_at_worst():
    chance = random.Random(0)
    for _ in range(200):
        by_meaning = chance.sample(range(150), chance.randrange(120))
        by_keyword = chance.sample(range(150), chance.randrange(1, 50))
        fused = fuse(by_meaning, by_keyword)
        assert sorted(fused) == sorted({*by_meaning, *by_keyword})
        assert by_keyword[0] in fused[:3]
