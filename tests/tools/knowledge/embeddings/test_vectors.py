"""The real model and its cache, in this process."""

import stat
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hookline.core.errors import HooklineError
from hookline.tools.knowledge.embeddings.cache import VectorCache
from hookline.tools.knowledge.embeddings.encoder import read_model
from hookline.tools.knowledge.embeddings.vectors import Vectors
from hookline.tools.knowledge.index import Chunk
from tests.support.knowledge import Base


@pytest.fixture(scope="module")
def encoder(minilm):
    return read_model(minilm)


def test_vectors_have_length_one_and_are_close_for_the_same_meaning(encoder):
    vector = encoder.encode("The car broke down.")
    assert vector.shape == (384,)
    assert np.linalg.norm(vector) == pytest.approx(1)
    assert vector @ encoder.encode("My automobile stopped working.") > 0.5
    assert vector @ encoder.encode("The soup needs salt.") < 0.2


def test_a_text_is_read_up_to_256_tokens(encoder):
    def ending_matters(words):
        one, other = (encoder.encode("word " * words + ending) for ending in ("cat", "tax"))
        return not np.array_equal(one, other)

    assert ending_matters(250)
    assert not ending_matters(600)


def test_only_texts_that_no_base_has_had_are_embedded(encoder, tmp_path):
    first, second = (Vectors(encoder, VectorCache(tmp_path / "v.db")) for _ in range(2))
    first.follow([Chunk(1, "a", "Cats purr."), Chunk(2, "b", "Taxes are due.")])
    first.embed(2)
    second.follow([Chunk(7, "a", "Cats purr."), Chunk(8, "c", "Rain falls.")])
    assert second.missing == {"c": "Rain falls."}
    assert second.progress() == (1, 2)
    second.embed(1)
    assert second.nearest("kitten")[0] == 7


def test_a_rebuilt_index_with_the_same_texts_has_its_new_ids(encoder, tmp_path):
    vectors = Vectors(encoder, VectorCache(tmp_path / "v.db"))
    for number in (1, 2):
        vectors.follow([Chunk(number, "a", "Cats purr.")])
        vectors.embed(1)
        assert vectors.nearest("kitten") == [number]


def test_chunks_are_read_again_only_after_a_change(encoder, tmp_path, monkeypatch):
    base, vectors = Base(tmp_path), Vectors(encoder, VectorCache(tmp_path / "v.db"))

    def texts_after(files):
        base.write(files)
        base.update()
        vectors.refresh(base.index)
        return sorted(vectors.missing.values())

    assert texts_after({"a.md": "one"}) == ["one"]
    base.index.delete()  # The new index has the same ids.
    assert texts_after({"a.md": "two"}) == ["two"]
    assert texts_after({"a.md": "three", "b.md": "four"}) == ["four", "three"]
    assert texts_after({"a.md": ""}) == ["four"]
    monkeypatch.setattr(base.index, "chunks", pytest.fail)
    assert texts_after({}) == ["four"]


@pytest.mark.parametrize("damaged", [b"short", None, 7, "x" * 384 * 4])
def test_a_damaged_vector_is_made_again(encoder, tmp_path, damaged):
    cache = VectorCache(tmp_path / "v.db")
    cache.write({"a": damaged})
    vectors = Vectors(encoder, cache)
    vectors.follow([Chunk(1, "a", "Cats purr.")])
    vectors.embed(1)
    assert vectors.nearest("kitten") == [1]


def test_a_cache_with_damaged_pages_starts_empty_for_all_who_share_it(tmp_path):
    file, digests = tmp_path / "v.db", [str(number) for number in range(50)]
    cache = VectorCache(file)
    cache.write(dict.fromkeys(digests, bytes(1536)))
    cache._database.close()
    file.write_bytes(file.read_bytes()[:-40_960] + b"\xff" * 40_960)
    first, second = VectorCache(file), VectorCache(file)
    assert first.read(digests) == {}
    first.write({"new": b"1"})
    assert second.read(digests) == {}
    assert second.read(["new"]) == {"new": b"1"}


def test_a_vector_is_dropped_after_90_days_without_use(tmp_path, monkeypatch):
    start = time.time()

    def on_day(day):
        monkeypatch.setattr(time, "time", lambda: start + day * 86_400)
        return VectorCache(tmp_path / "v.db")

    on_day(0).write({"used": b"1", "unused": b"2"})
    on_day(60).read(["used"])
    assert on_day(92).read(["used", "unused"]) == {"used": b"1"}


def test_many_can_create_and_fill_one_private_cache_at_once(tmp_path):
    file, digests = tmp_path / "new" / "v.db", list("abcdefgh")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda digest: VectorCache(file).write({digest: b"1"}), digests))
    cache = VectorCache(file)
    assert sorted(cache.read(digests)) == digests
    assert {stat.S_IMODE(path.stat().st_mode) for path in file.parent.iterdir()} == {0o600}


@pytest.mark.parametrize("broken", ["model.onnx", "tokenizer.json"])
def test_a_broken_model_is_named_with_the_fix(minilm, tmp_path, broken):
    with pytest.raises(HooklineError, match=r"no embedding model in .* has tokenizer\.json"):
        read_model(tmp_path)
    (tmp_path / "model.onnx").symlink_to(minilm / "onnx/model_quantized.onnx")
    (tmp_path / "tokenizer.json").symlink_to(minilm / "tokenizer.json")
    (tmp_path / broken).unlink()
    (tmp_path / broken).write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(HooklineError, match=r"Cannot load .* Set knowledge\.embeddingModel"):
        read_model(tmp_path)
