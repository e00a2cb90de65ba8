"""The embedding process with the real model, beside a real index."""

import asyncio
import os
import signal
import subprocess
import sys
import threading

import pytest

from hookline.tools.knowledge.embeddings.embedder import Embedder
from hookline.tools.knowledge.index import Index
from hookline.tools.knowledge.sources import Source
from tests.support.hub import hub_answering
from tests.support.project import PATIENCE, is_running

FILES = {
    "cars.md": "Change the engine oil and rotate the tyres every six months.",
    "money.md": "Customers get a refund within thirty days of a purchase.",
    "pets.txt": "Feed the kitten twice daily.",
    "thai.md": "ภาษาไทยเป็นภาษาราชการ",
}
CARS = "automobile maintenance"
"""A query that shares no word with any file."""


class Base:
    """A folder with its index, and the embedder of one run."""

    def __init__(self, folder, runner, model):
        self.home, self.source, self.runner = folder / "home", folder / "docs", runner
        self.source.mkdir()
        self.write(FILES)
        self.index = Index(folder / "index.db", Source(path=self.source))
        self.environ = {"HOME": str(self.home), "HF_HUB_OFFLINE": "1"}
        self.events = []
        self.embedder = Embedder(self.home, model, self.environ, self.events.append, PATIENCE)

    def write(self, files):
        for name, text in files.items():
            (self.source / name).write_text(text)

    def restart(self, model=None, timeout=PATIENCE):
        self.runner.run(self.embedder.close())
        self.embedder = Embedder(self.home, model, self.environ, self.events.append, timeout)

    def search(self, query, hidden=(), **options):
        """The names of the files that are found, and the note."""
        self.index.update(lambda *_: set())
        ranking = self.runner.run(self.embedder.rank(self.index, query))
        hidden = {str(self.source / name) for name in hidden}
        hits = self.index.search(query, lambda *_: hidden, fusion=ranking.fusion, **options)
        return [hit.path.name for hit in hits], ranking.note

    def search_by_meaning(self, query, **options):
        for _ in range(PATIENCE * 10):
            names, note = self.search(query, **options)
            if not note:
                return names
            self.runner.run(asyncio.sleep(0.1))
        raise AssertionError(note)

    def worker(self):
        found = ["pgrep", "-P", str(os.getpid()), "-f", f"embeddings.worker {self.home}"]
        return int(subprocess.check_output(found))


@pytest.fixture
def base(tmp_path, minilm):
    with asyncio.Runner() as runner:
        base = Base(tmp_path.resolve(), runner, str(minilm))
        yield base
        runner.run(base.embedder.close())


def test_a_small_base_is_searched_by_meaning_at_once_and_follows_its_files(base):
    assert base.search(CARS) == (["cars.md"], None)
    assert base.search("reimbursement for buyers")[0][0] == "money.md"
    base.write({"cars.md": "Whisk two eggs with sugar.", "garage.md": "Repair the car's brakes."})
    assert base.search(CARS) == (["garage.md"], None)
    assert base.events == []
    for name in os.listdir(base.source):
        (base.source / name).unlink()
    assert base.search(CARS) == ([], None)


def test_a_hit_by_meaning_obeys_rules_and_ignore_files(base):
    assert base.search(CARS, hidden=["cars.md"]) == ([], None)
    ranking = base.runner.run(base.embedder.rank(base.index, CARS))
    assert base.index.search(CARS, lambda *_: set(), fusion=ranking.fusion)
    base.write({".gitignore": "cars.md"})
    assert base.index.search(CARS, lambda *_: set(), fusion=ranking.fusion) == []


def test_any_query_is_answered(base):
    for query in ("", " \n", "\0", "\ud800", '"', "🙂", "[SEP]", "zq " * 50_000):
        assert base.search(query)[1] is None
    assert base.search("สวัสดี") == ([], None)  # To the model, all Thai is alike.
    assert base.search("ราชการ") == (["thai.md"], None)


def test_keywords_answer_while_a_larger_base_is_embedded_and_the_next_run_has_it(base, minilm):
    base.write({f"{n}.md": f"Give the kitten {n} toys." for n in range(80)})
    note = "Searched by keyword only: 0 of 84 chunks are embedded so far."
    assert base.search("refund") == (["money.md"], note)
    assert base.search_by_meaning(CARS)[0] == "cars.md"
    base.restart(str(minilm))
    base.write({"pets.txt": "A veterinarian treats animals."})
    # The one file of this type is farther from the query than eighty others.
    assert base.search("cat playthings", suffixes=["txt"]) == (["pets.txt"], None)


def test_the_model_is_downloaded_once_and_nothing_else_is_asked_of_the_hub(base, minilm):
    asked, may_answer = [], threading.Event()

    def answer(path):
        asked.append(path)
        may_answer.wait(PATIENCE)
        file = minilm / path.partition("/resolve/main/")[2]
        return file if file.is_file() else 404

    del base.environ["HF_HUB_OFFLINE"]
    with hub_answering(answer) as base.environ["HF_ENDPOINT"]:
        base.restart(timeout=0.2)
        note = "Searched by keyword only: the embedding model is not ready yet."
        assert base.search("refund") == (["money.md"], note)
        second = base.runner.get_loop().create_task(base.embedder.rank(base.index, CARS))
        base.runner.run(asyncio.sleep(0))
        assert second.done()  # Only the first search waits for the download.
        may_answer.set()
        assert base.search_by_meaning(CARS) == ["cars.md"]
        assert {path.rpartition("/")[2] for path in asked} == {
            "model_quantized.onnx",
            "tokenizer.json",
        }
        asked.clear()
        base.restart()
        assert base.search(CARS) == (["cars.md"], None)
    assert asked == []
    assert [event.text for event in base.events] == [
        "Downloading Xenova/all-MiniLM-L6-v2 from Hugging Face."
    ]


def test_onnx_runtime_keeps_no_telemetry_even_if_the_shell_asks_for_it(base):
    base.environ["ORT_DISABLE_TELEMETRY"] = "0"
    assert base.search(CARS) == (["cars.md"], None)
    assert os.listdir(base.home) == ["embeddings"]


def assert_keywords_answer_after_one_notice(base, *words):
    note = "Searched by keyword only: the embedding model is not available."
    assert [base.search("refund") for _ in range(2)] == [(["money.md"], note)] * 2
    (notice,) = base.events
    assert [word for word in words if word not in notice.text] == [], notice.text


@pytest.mark.parametrize(("offline", "cause"), [("0", "HTTP 403"), ("1", "HF_HUB_OFFLINE")])
def test_without_a_download_keywords_answer(base, offline, cause):
    base.environ["HF_HUB_OFFLINE"] = offline
    with hub_answering(lambda _: 403) as base.environ["HF_ENDPOINT"]:
        base.restart()
        assert_keywords_answer_after_one_notice(base, cause, "knowledge.embeddingModel")


def test_without_the_extra_keywords_answer(base, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert_keywords_answer_after_one_notice(base, "pip install '.[embeddings]'")


def test_after_a_crash_keywords_answer(base):
    base.search(CARS)
    os.kill(base.worker(), signal.SIGKILL)
    assert_keywords_answer_after_one_notice(base, "worker.log")


def test_a_damaged_cache_is_built_again(base, minilm):
    base.search(CARS)
    worker = base.worker()
    base.restart(str(minilm))
    assert not is_running(worker)
    for file in (base.home / "embeddings").glob("*.db*"):
        file.write_text("damaged" * 999)
    assert (base.search(CARS), base.events) == ((["cars.md"], None), [])


def test_a_cache_that_cannot_be_opened_is_named_with_the_fix(base, minilm):
    base.search(CARS)
    base.restart(str(minilm))
    [file] = (base.home / "embeddings").glob("*.db")
    file.unlink()
    file.mkdir()
    assert_keywords_answer_after_one_notice(base, "embeddings", "you can delete it")
