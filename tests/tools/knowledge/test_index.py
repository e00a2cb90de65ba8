import os
import random
import sqlite3
import time

import pytest

from hookline.core.threads import Cancellation
from hookline.tools.knowledge.index import Index, Summary
from tests.support.knowledge import Base


def test_the_chunk_with_more_of_the_rare_words_comes_first(base):
    base.write({f"{n}.md": "The server starts." for n in range(6)})
    base.write({"both.md": "The server renews a token.", "one.txt": "The client has a token."})
    base.update()
    query = "How does the server renew tokens?"
    assert base.names(query, limit=2) == ["both.md", "one.txt"]
    assert base.names(query, limit=1, suffixes=[".TXT", "rs"]) == ["one.txt"]
    assert base.names(query, limit=0) == []


def test_scores_put_a_base_with_the_whole_query_before_one_with_a_word_of_it(
    base, tmp_path_factory
):
    other = Base(tmp_path_factory.mktemp("other"))
    base.write({"a.md": "renew the token", "b.md": "token"})
    other.write({"a.md": "token token", "b.md": "plums", "c.md": "pears"})
    base.update()
    other.update()
    first, second = base.search("renew token")
    assert first.score > second.score
    assert first.score > other.search("renew token")[0].score


def test_an_update_reads_only_what_changed(base):
    base.write({"a.md": "apple", "b.md": "banana", "c.md": "cherry"})
    assert base.update().indexed == 3
    base.write({"a.md": "melon and more", "d.md": "date"})
    (base.root / "b.md").unlink()
    steps = []
    update = base.update(progress=lambda *step: steps.append(step))
    assert (update.indexed, update.removed, steps) == (2, 1, [(1, 2), (2, 2)])
    assert base.names("apple banana") == []
    assert set(base.names("melon cherry date")) == {"a.md", "c.md", "d.md"}


def test_an_unchanged_base_is_updated_and_searched_while_another_connection_writes(base):
    base.write({"a.md": "apple"})
    base.update()
    writer = sqlite3.connect(base.file)
    writer.execute("BEGIN IMMEDIATE")
    assert base.found("apple") == {"a.md"}
    writer.close()


def test_a_change_that_keeps_the_size_and_the_date_is_seen(base):
    base.write({"a.md": "apple"})
    base.update()
    before = os.stat(base.root / "a.md").st_ctime_ns
    while os.stat(base.root / "a.md").st_ctime_ns == before:
        base.write({"a.md": "melon"})
    assert base.found("melon") == {"a.md"}


def test_a_file_that_was_only_touched_keeps_its_chunks(base):
    base.write({"a.md": "apple"})
    base.update()
    chunks = base.index.chunks()
    (base.root / "a.md").touch()
    assert base.update().indexed == 0
    assert base.index.chunks() == chunks


def test_another_chunk_size_cuts_the_files_again(base):
    base.write({"a.txt": "one two\nthree four"})
    base.update()
    base.use(chunk_words=2)
    base.update()
    assert [chunk.text for chunk in base.index.chunks()] == ["one two", "three four"]


def test_a_cancelled_update_keeps_its_work_and_drops_nothing(base):
    base.write({f"{n}.md": "quince" for n in range(5)})
    cancellation = Cancellation()
    update = base.update(cancellation, lambda done, _: done == 2 and cancellation.set())
    assert (update.indexed, update.is_complete) == (2, False)
    assert not base.update(cancellation).is_complete
    assert base.index.summary() == Summary(2, 2, None)
    started = time.time()
    assert base.update().indexed == 3
    assert base.index.summary().updated_at >= started


def test_a_fusion_decides_the_order_and_may_add_chunks(base):
    base.write({"a.md": "apple", "b.md": "banana"})
    base.update()
    ids = {chunk.text: chunk.id for chunk in base.index.chunks()}
    names = base.names("apple", fusion=lambda ranking: [999, ids["banana"], *ranking, *ranking])
    assert names == ["b.md", "a.md"]
    with pytest.raises(sqlite3.OperationalError):
        base.search("apple", fusion=lambda *_: sqlite3.connect(base.root))
    assert base.index.summary().files == 2


def test_a_deleted_index_leaves_nothing(base):
    base.write({"a.md": "apple"})
    base.update()
    base.index.delete()
    assert (base.index.summary(), base.index.chunks()) == (Summary(0, 0, None), [])
    assert list(base.file.parent.iterdir()) == []


def test_after_any_changes_an_index_answers_as_a_new_one_does(base, tmp_path):
    chance = random.Random(1)
    words = ["apple", "banana", "cherry", "userName", "設定", "\n", "\n\n", "\n# "]
    base.use(chunk_words=6)
    for number in range(20):
        for name in chance.sample(["a.md", "b.md", "c/d.txt", "c/e.md"], 2):
            base.write({name: " ".join(chance.choices(words, k=chance.randrange(20)))})
            if chance.random() < 0.3:
                (base.root / name).rename(base.root / chance.choice(["a.md", "f.txt"]))
        base.update()
        new = Index(tmp_path / f"{number}.db", base.index.source)
        new.update(base.hidden_in)
        query = " ".join(chance.sample(words, 3))
        old_hits, new_hits = (
            sorted((hit.path, hit.first_line, hit.last_line, hit.text) for hit in hits)
            for hits in (base.search(query), new.search(query, base.hidden_in, limit=1000))
        )
        assert old_hits == new_hits
