import random

import pytest

from hookline.tools.knowledge.chunks import cut


def spans(text, **options):
    return [(passage.first_line, passage.last_line) for passage in cut(text, **options)]


def test_markdown_is_cut_at_headings_but_not_at_comments_in_code():
    text = "# Guide\n\n## Install\nRun it.\n```sh\n# a comment\n```\n\n## Use\nCall it.\n"
    assert spans(text, words=200, is_markdown=True) == [(1, 7), (9, 10)]
    assert spans(text, words=200) == [(1, 10)]


def test_a_chunk_ends_at_a_blank_line_rather_than_within_a_paragraph():
    assert spans("a b c\nd e f\n\ng h\ni j\n", words=10) == [(1, 2), (4, 5)]


def test_an_overlap_repeats_whole_lines():
    assert spans("a b\n" * 7 + "a b", words=8, overlap=2) == [(1, 4), (4, 7), (7, 8)]


def test_no_chunk_is_made_of_overlap_alone():
    assert spans("a b\na b\na b\n\n" + "c " * 8, words=8, overlap=4) == [(1, 3), (5, 5)]


@pytest.mark.parametrize(
    "text",
    ["word " * 9000, "x" * 50_000, "日本語" * 9000, "a" + "\n" * 9000 + "b"],
    ids=["long line", "long word", "no spaces", "blank lines"],
)
def test_a_chunk_is_small_whatever_the_text(text):
    passages = list(cut(text, words=200))
    assert max(len(passage.text.encode()) for passage in passages) < 2100
    assert "".join(passage.text for passage in passages) == text.replace("\n", "")


def test_chunks_cover_every_line_and_hold_the_lines_that_they_name():
    chance = random.Random(1)
    pieces = [
        "a",
        "word",
        " ",
        " ",
        "\n",
        "\n",
        "\n\n",
        "\n# ",
        "\n```",
        "語",
        "😀",
        "\f",
        "x" * 30,
    ]
    for _ in range(400):
        text = "".join(chance.choices(pieces, k=chance.randrange(120)))
        words, overlap = chance.choice([1, 2, 5, 20]), chance.choice([0, 0, 3, 100])
        passages = list(cut(text, words=words, overlap=overlap, is_markdown=chance.random() < 0.5))
        lines, covered = text.split("\n"), set()
        for first, last, passage in passages:
            assert passage in "\n".join(lines[first - 1 : last])
            assert passage.count("\n") == last - first
            assert 0 < len(passage.split()) <= words
            covered.update(range(first, last + 1))
        assert covered >= {number for number, line in enumerate(lines, 1) if line.strip()}
        if not overlap:
            assert "".join("".join(p.text for p in passages).split()) == "".join(text.split())
