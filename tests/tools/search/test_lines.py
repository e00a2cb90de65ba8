import random

import pytest
import regex

from hookline.core.threads import Cancellation
from hookline.tools.search import lines
from hookline.tools.search.lines import LineSearch, OutOfTimeError

QUERIES = ["ab", "^a$", "^$", r"a\s*b", r"a(?!\s)", r"\Ab", "[^a]++$", r"b\b", "a[^b]"]


def test_blocks_find_what_single_lines_would(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK_CHARACTERS", 7)
    chance, path = random.Random(0), tmp_path / "f"
    for _ in range(500):
        texts = ["".join(chance.choices("abcc ", k=chance.randrange(4))) for _ in range(30)]
        path.write_bytes("".join(text + chance.choice(["\n", "\r\n"]) for text in texts).encode())
        query, context = chance.choice(QUERIES), chance.randrange(5)
        hits = [n for n, text in enumerate(texts, 1) if regex.search(query, text)]
        near = [n for n in range(1, 31) if any(abs(n - hit) <= context for hit in hits)]
        search = LineSearch(query, case_sensitive=True, context=context)
        assert list(search.lines(path, Cancellation())) == [
            (n, texts[n - 1], n in hits) for n in near
        ]


def test_a_search_has_a_deadline(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "SECONDS_FOR_A_SEARCH", -1)
    (tmp_path / "f").write_text("a")
    with pytest.raises(OutOfTimeError):
        list(LineSearch("a", case_sensitive=True, context=0).lines(tmp_path / "f", Cancellation()))
