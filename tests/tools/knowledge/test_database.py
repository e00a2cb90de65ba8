import random
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from hookline.tools.knowledge.sources import KnowledgeError

UPDATE = """
import os, resource, signal, sqlite3, sys
from pathlib import Path
from hookline.tools.knowledge.index import Index, KnowledgeError, Source

index = Index(Path(sys.argv[1]), Source(path=Path(sys.argv[2])))
{}
try:
    index.update(lambda *_: set())
except KnowledgeError as error:
    sys.exit(str(error))
print(len(index.search("quince", lambda *_: set(), limit=1000)))
"""
# With a cache of a few pages, SQLite writes to the file in the middle of a transaction.
KILL_AT_STATEMENT = """
left, connect = iter(range({}, -1, -1)), sqlite3.connect
def doomed(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.execute("PRAGMA cache_size = 1")
    connection.set_trace_callback(lambda _: next(left) or os.kill(os.getpid(), signal.SIGKILL))
    return connection
sqlite3.connect = doomed
"""
FILES = 30


def fill(base, word):
    filler = " ".join(f"{word}{n}" for n in range(100))
    base.write({f"{n}.md": f"# A\nquince {word} {filler}\n# B\nend {word}" for n in range(FILES)})


def start(base, preparation=""):
    argv = [sys.executable, "-c", UPDATE.format(preparation), base.file, base.root]
    pipe = subprocess.PIPE
    return subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, text=True)


def assert_sound(base):
    with closing(sqlite3.connect(base.file)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        connection.execute("INSERT INTO words (words) VALUES ('integrity-check')")


def test_a_kill_during_an_update_leaves_each_file_old_or_new(base):
    fill(base, "old")
    base.update()
    fill(base, "new")
    for statement in (6, 150, 500):
        process = start(base, KILL_AT_STATEMENT.format(statement))
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        assert statement < 100 or Path(f"{base.file}-journal").stat().st_size
        old, new = base.names("old"), base.names("new")
        assert len(old) + len(new) == 2 * FILES
        assert not set(old) & set(new)
        assert_sound(base)
    assert len(base.found("new")) == FILES
    assert base.names("old") == []


@pytest.mark.parametrize("statement", [4, 100])
def test_a_kill_during_the_first_update_is_made_good_by_the_next(base, statement):
    fill(base, "old")
    process = start(base, KILL_AT_STATEMENT.format(statement))
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    assert base.index.summary().updated_at is None
    assert len(base.found("quince")) == FILES


def test_a_full_disk_is_an_error_and_loses_nothing(base):
    fill(base, "old")
    base.update()
    base.write({"large.txt": "some more words\n" * 20_000})
    size = base.file.stat().st_size
    process = start(base, f"resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))")
    assert process.communicate()[1].startswith("Cannot use the index ")
    assert len(base.names("quince")) == FILES
    assert_sound(base)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_processes_may_build_one_index_at_the_same_time(base, is_damaged):
    fill(base, "old")
    if is_damaged:
        base.file.parent.mkdir()
        base.file.write_text("not a database\n" * 100)
    processes = [start(base, "print(flush=True); input()") for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [process.communicate() for process in processes] == [(f"{FILES}\n", "")] * 3
    assert base.index.summary().chunks == 2 * FILES
    assert_sound(base)


@pytest.mark.parametrize("updates_first", [False, True])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database\n" * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data[:8192].ljust(len(data), b"\0"),
        lambda data: data.replace(b"quince old", b"quince \xff\xff\xff"),
        "DROP TABLE words",
        "UPDATE files SET path = NULL",
        "UPDATE chunks SET text = x'07'",
        "DELETE FROM words_data",
        "PRAGMA user_version = 99",
    ],
)
def test_a_damaged_index_is_built_again(base, damage, updates_first):
    fill(base, "old")
    base.update()
    if callable(damage):
        base.file.write_bytes(damage(base.file.read_bytes()))
    else:
        with closing(sqlite3.connect(base.file)) as connection:
            connection.executescript(damage)
    if updates_first:
        base.update()
    assert sum("quince old" in hit.text for hit in base.search("quince")) == FILES


def test_changed_bytes_anywhere_never_crash_an_update_or_a_search(base):
    base.write({f"{n}.md": "quince" for n in range(5)})
    base.update()
    chance, sound = random.Random(1), base.file.read_bytes()
    used = [place for place, byte in enumerate(sound) if byte]
    for _ in range(40):
        data = bytearray(sound)
        for place in chance.sample(used, 2):
            data[place] = chance.choice([0, 1, chance.randrange(256)])
        base.file.write_bytes(data)
        base.index.summary()
        base.update()
        for hit in base.search("quince"):
            assert hit.path.parent == base.root
            assert isinstance(hit.text, str)
            assert isinstance(hit.first_line, int)


def test_a_store_that_cannot_be_made_is_an_error(base):
    base.file.parent.write_text("")
    with pytest.raises(KnowledgeError, match=r"Cannot use the index .*index\.db: File exists"):
        base.update()
