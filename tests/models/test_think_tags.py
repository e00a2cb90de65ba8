import random
from itertools import pairwise

from hookline.models.think_tags import ThinkTagSplitter

WORDS = ["<think>", "</think>", "<", "</", "<thi", "</think", ">", " ", "\n", "a", "é"]


def split(pieces):
    splitter = ThinkTagSplitter()
    reasoning, text = zip(*map(splitter.feed, pieces), splitter.flush(), strict=True)
    return "".join(reasoning), "".join(text)


def expected(content):
    if not content.lstrip().startswith("<think>"):
        return "", content
    reasoning, _, text = content.lstrip().removeprefix("<think>").partition("</think>")
    return reasoning, text.lstrip()


def test_the_result_does_not_depend_on_where_the_stream_is_cut():
    rng = random.Random(1)
    for _ in range(3000):
        content = rng.choice(["", "<think>", "\n<think>"]) + "".join(rng.choices(WORDS, k=6))
        cuts = sorted(rng.choices(range(len(content)), k=rng.randrange(12)))
        pieces = [content[start:end] for start, end in pairwise([0, *cuts, len(content)])]
        assert split(pieces) == split(content) == expected(content), pieces
