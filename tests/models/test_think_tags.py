import random
from itertools import pairwise

from hookline.core.events import ReasoningDelta, TextDelta
from hookline.models.think_tags import ThinkTagSplitter
from tests.models.asking import ask, of, replayed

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


def test_the_block_is_reasoning_in_every_api_and_is_not_sent_back(project, model, api):
    model.script("<think>Perhaps a quince.</think>\n\nA plum.")
    reply = ask(project, events=(events := []))
    assert [part.text for part in reply.parts] == ["Perhaps a quince.", "A plum."]
    assert "".join(delta.text for delta in of(TextDelta, events)) == reply.text == "A plum."
    assert "".join(delta.text for delta in of(ReasoningDelta, events)) == "Perhaps a quince."
    assert "quince" not in str(replayed(project, reply))
