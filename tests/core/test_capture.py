import random
import re
from pathlib import Path

import pytest

from hookline.core.capture import NOTE_ROOM, SAVED_OUTPUT_BYTES, Capture, OutputStore
from hookline.core.secrets import MASK, Secrets
from tests.support.project import KEY

LIMIT = 300


def store_in(folder):
    return OutputStore(folder, LIMIT, Secrets({"KEY": KEY}, ["KEY"]))


def captured(folder, chunks):
    capture = Capture(store_in(folder))
    for chunk in chunks:
        capture.write(chunk)
    return capture.finish()


@pytest.mark.parametrize("seed", range(10))
def test_any_chunking_gives_head_tail_and_a_whole_copy_without_keys(tmp_path, seed):
    rng = random.Random(seed)
    for case in range(30):
        words = ["a", "\n", "word ", "x" * 40, KEY, KEY[:-1] + "!"]
        text = "".join(rng.choices(words, k=rng.randrange(60)))
        cuts = sorted(rng.choices(range(len(text) + 1), k=rng.choice([0, 3, 500])))
        chunks = [text[a:b].encode() for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        folder, masked = tmp_path / str(case), text.replace(KEY, MASK)

        shown = captured(folder, chunks)

        if len(masked) <= LIMIT:
            assert shown == masked
            assert not folder.exists()
            continue
        head, gap, path, tail = re.split(r"\n\[([\d,]+) bytes left out.* in (.*)\]\n", shown)
        assert masked.startswith(head)
        assert masked.endswith(tail)
        assert LIMIT // 2 - 2 <= len(head + tail) <= LIMIT
        assert len(masked) - len(head + tail) - int(gap.replace(",", "")) in (0, 1)
        assert Path(path).read_text() == masked


def test_a_character_split_between_chunks_is_whole(tmp_path):
    assert captured(tmp_path, (bytes([byte]) for byte in ("é😀" * 20).encode())) == "é😀" * 20


def test_the_copy_is_capped_and_private(tmp_path):
    shown = captured(tmp_path / "saved", [b"x" * 2**20] * 17 + [b"end"])

    (copy,) = (tmp_path / "saved").iterdir()
    assert f"The first {SAVED_OUTPUT_BYTES:,} bytes are in {copy}" in shown
    assert shown.endswith("end")
    assert copy.stat().st_size == SAVED_OUTPUT_BYTES
    assert (copy.stat().st_mode & 0o777, copy.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_a_copy_that_cannot_be_saved_does_not_cost_the_result(tmp_path):
    (tmp_path / "file").touch()
    shown = captured(tmp_path / "file" / "saved", [b"start" + b"x" * 999 + b"end"])
    assert re.fullmatch(r"startx+\n\[.* could not be saved.\]\nx+end", shown)


def test_a_result_is_cut_only_once_and_each_has_its_own_copy(tmp_path):
    store = store_in(tmp_path)
    first, second = store.bound("a" * 9000), store.bound("b" * 9000)
    assert max(len(first), len(second)) <= LIMIT + NOTE_ROOM
    assert store.bound(first) == first
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["a" * 9000, "b" * 9000]
