"""Holds the SQL of an index.

A file and its chunks change in one transaction, so a kill leaves each file either old or new.
Paths are stored as bytes, since a name need not be valid UTF-8. The journal is SQLite's default
and not a write-ahead log, which does not work in a home folder on the network. Rows are checked
with `convert`, because damage can change a value's type without an error from SQLite.
"""

import os
import sqlite3
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from sqlite3 import Connection, Cursor
from typing import NamedTuple

from msgspec import ValidationError, convert

from hookline.core.files import locked_folder, make_private_folder, short_path
from hookline.tools.knowledge.documents import Document
from hookline.tools.knowledge.sources import KnowledgeError
from hookline.tools.knowledge.words import TOKENIZER

_VERSION = 1
"""Raise it when the tables, the chunks or their words change. Each index is then built again."""
_SECONDS_FOR_A_LOCK = 30
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY, path BLOB UNIQUE, stamp TEXT, digest TEXT, problem TEXT
);
CREATE TABLE IF NOT EXISTS chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER,
    first_line INTEGER, last_line INTEGER, page INTEGER, digest TEXT, text TEXT
);
CREATE INDEX IF NOT EXISTS chunks_by_file ON chunks (file);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (body, tokenize="{TOKENIZER}");
CREATE TABLE IF NOT EXISTS last_update (id INTEGER PRIMARY KEY, time REAL);
PRAGMA user_version = {_VERSION};
COMMIT;
"""
_ROW = "chunks.id, path, first_line, last_line, page, text"
_FAULTS_OF_THE_MACHINE = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
)


class DamagedError(KnowledgeError):
    """The index was damaged or of another version, and has been removed."""


class Row(NamedTuple):
    """A stored chunk, with the path of its file."""

    id: int
    path: str
    first_line: int
    last_line: int
    page: int | None
    text: str


@contextmanager
def opened(file: Path) -> Iterator[Connection]:
    """Connect to an index, creating it if need be. Raises `KnowledgeError` or `DamagedError`."""
    try:
        make_private_folder(file.parent)
        connection = sqlite3.connect(file, timeout=_SECONDS_FOR_A_LOCK, isolation_level=None)
        with closing(connection):
            status = file.stat()
            try:
                _prepare(connection)
                yield connection
            except (sqlite3.DatabaseError, UnicodeDecodeError, ValidationError) as error:
                if not is_damage(error):
                    raise
                with locked_folder(file.parent, wait=True):
                    # Another process may have replaced it with a sound one by now.
                    if file.exists() and os.path.samestat(status, file.stat()):
                        remove(file)
                raise DamagedError(_cannot_use(file, error)) from None
    except (OSError, sqlite3.Error) as error:
        raise KnowledgeError(_cannot_use(file, error)) from None


def is_damage(error: Exception) -> bool:
    """Tell whether an error lies in the file's content, so that a new file would mend it."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF not in _FAULTS_OF_THE_MACHINE


def remove(file: Path) -> None:
    """Delete an index, with the journal that a killed update may have left."""
    try:
        Path(f"{file}-journal").unlink(missing_ok=True)
        file.unlink(missing_ok=True)
    except OSError as error:
        raise KnowledgeError(f"Cannot remove {short_path(file)}: {error.strerror}.") from None


def stamps(connection: Connection) -> dict[str, str]:
    """Return the stamp of each stored file, by its path."""
    rows = connection.execute("SELECT path, stamp FROM files")
    return _by_path(rows)


def problems(connection: Connection) -> dict[str, str]:
    """Return the reason for each stored file that gave no text, by its path."""
    rows = connection.execute("SELECT path, problem FROM files WHERE problem IS NOT NULL")
    return _by_path(rows)


def counts(connection: Connection) -> tuple[int, int, float | None]:
    """Return the numbers of files with text and of chunks, and the time of the last update."""
    row = connection.execute(
        "SELECT (SELECT count(*) FROM files WHERE problem IS NULL),"
        " (SELECT count(*) FROM chunks), (SELECT time FROM last_update)"
    ).fetchone()
    return convert(row, tuple[int, int, float | None])


def revision(connection: Connection) -> tuple[object, ...]:
    """Return a value that changes whenever the chunks do.

    Ids are never reused, so the highest one and the count tell every change within one file. The
    time tells an index from the one that it replaced.
    """
    [highest_id] = connection.execute("SELECT max(id) FROM chunks").fetchone()
    return (highest_id, *counts(connection))


def mark_complete(connection: Connection, *, has_changed: bool) -> None:
    """Note the time at the end of the first update, and of each later one that changed anything."""
    if has_changed or not connection.execute("SELECT 1 FROM last_update").fetchall():
        connection.execute("REPLACE INTO last_update VALUES (1, ?)", (time.time(),))


def forget(connection: Connection, paths: Iterable[str], *, erase: bool) -> None:
    """Drop these files and their chunks, all or none.

    FTS5 keeps deleted words until it next merges. With `erase` it does so now, which is slower.
    """
    with _transaction(connection):
        for path in paths:
            _delete(connection, os.fsencode(path))
        if erase:
            connection.execute("INSERT INTO words (words) VALUES ('optimize')")


def store(connection: Connection, documents: Iterable[Document]) -> int:
    """Save the documents, all or none. Return how many of them have new text."""
    changed = 0
    with _transaction(connection):
        for document in documents:
            row = (document.stamp, document.problem, os.fsencode(document.path), document.digest)
            restamp = "UPDATE files SET stamp = ?, problem = ? WHERE path = ? AND digest = ?"
            if connection.execute(restamp, row).rowcount:
                continue
            _delete(connection, os.fsencode(document.path))
            insert = "INSERT INTO files (stamp, problem, path, digest) VALUES (?, ?, ?, ?)"
            file = connection.execute(insert, row).lastrowid
            for page, passage, digest, words in document.entries:
                chunk = connection.execute(
                    "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                    (file, passage.first_line, passage.last_line, page, digest, passage.text),
                ).lastrowid
                connection.execute("INSERT INTO words (rowid, body) VALUES (?, ?)", (chunk, words))
            changed += document.problem is None
    return changed


def matching(connection: Connection, terms: Sequence[str]) -> Generator[Row, None, None]:
    """Yield each chunk that has any of the terms, the best by BM25 first."""
    if terms:
        # CROSS JOIN fixes the order of the tables, so FTS5 sorts and only the rows taken are read.
        cursor = connection.execute(
            f"SELECT {_ROW} FROM words CROSS JOIN chunks ON chunks.id = words.rowid"
            " CROSS JOIN files ON files.id = file WHERE words MATCH ? ORDER BY rank",
            (" OR ".join(terms),),
        )
        with closing(cursor):
            yield from _rows(cursor)


def with_ids(connection: Connection, chunks: Iterable[int]) -> Iterator[Row]:
    """Yield those of these chunks that exist, in the order given."""
    select = f"SELECT {_ROW} FROM chunks JOIN files ON files.id = file WHERE chunks.id = ?"
    for chunk in chunks:
        yield from list(_rows(connection.execute(select, (chunk,))))


def share_of_terms(connection: Connection, chunk: int, terms: Sequence[str]) -> float:
    """Return how many of the terms a chunk has, from 0 to 1."""
    has_term = "SELECT 1 FROM words WHERE words MATCH ? AND rowid = ?"
    found = [term for term in terms if connection.execute(has_term, (term, chunk)).fetchall()]
    return len(found) / max(len(terms), 1)


def all_chunks(connection: Connection) -> list[tuple[int, str, str]]:
    """Return the id, digest and text of every chunk."""
    rows = connection.execute("SELECT id, digest, text FROM chunks").fetchall()
    return convert(rows, list[tuple[int, str, str]])


def _rows(cursor: Cursor) -> Iterator[Row]:
    for values in cursor:
        row = convert(values, tuple[int, bytes, int, int, int | None, str])
        yield Row(row[0], os.fsdecode(row[1]), *row[2:])


def _by_path(cursor: Cursor) -> dict[str, str]:
    rows = convert(cursor.fetchall(), list[tuple[bytes, str]])
    return {os.fsdecode(path): value for path, value in rows}


def _prepare(connection: Connection) -> None:
    connection.execute("PRAGMA secure_delete = ON")
    [version] = connection.execute("PRAGMA user_version").fetchone()
    if version == 0:
        connection.executescript(_SCHEMA)
    elif version != _VERSION:
        raise sqlite3.DatabaseError("another version of Hookline wrote it")


@contextmanager
def _transaction(connection: Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def _delete(connection: Connection, path: bytes) -> None:
    for [file] in connection.execute("SELECT id FROM files WHERE path = ?", (path,)).fetchall():
        chunks = connection.execute("SELECT id FROM chunks WHERE file = ?", (file,)).fetchall()
        connection.executemany("DELETE FROM words WHERE rowid = ?", chunks)
        connection.execute("DELETE FROM chunks WHERE file = ?", (file,))
        connection.execute("DELETE FROM files WHERE id = ?", (file,))


def _cannot_use(file: Path, error: Exception) -> str:
    reason = error.strerror if isinstance(error, OSError) else error
    return f"Cannot use the index {short_path(file)}: {reason}."
