"""Keeps one model's vectors on disk, by the hash of their text, for all bases and processes."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from hookline.core.files import locked_folder, make_private_folder
from hookline.core.text import encode_json
from hookline.tools.knowledge.database import is_damage

KEPT_DAYS = 90
"""A vector is dropped when no base has used it for this long."""

_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS vectors (digest TEXT PRIMARY KEY, day INTEGER, vector BLOB);
    CREATE INDEX IF NOT EXISTS vectors_by_day ON vectors (day);
"""
_IS_WANTED = "digest IN (SELECT value FROM json_each(?))"


class VectorCache:
    """An SQLite file of vectors, which is replaced by an empty one if it is damaged.

    Its methods raise `sqlite3.Error` and `OSError` for other faults, such as a full disk.
    """

    def __init__(self, file: Path) -> None:
        self._file = file
        make_private_folder(file.parent)
        with self._replaced_if_damaged():
            self._open()

    def read(self, digests: Iterable[str]) -> dict[str, bytes]:
        """Return those of the vectors that are stored, and note that they were used today."""
        wanted, today = encode_json(list(digests)).decode(), _today()
        with self._replaced_if_damaged():
            with self._database:
                update = f"UPDATE vectors SET day = ? WHERE day < ? AND {_IS_WANTED}"
                self._database.execute(update, [today, today, wanted])
            select = f"SELECT digest, vector FROM vectors WHERE {_IS_WANTED}"
            return dict(self._database.execute(f"{select} AND typeof(vector) = 'blob'", [wanted]))
        return {}

    def write(self, vectors: Mapping[str, bytes]) -> None:
        """Store vectors, all or none."""
        rows = [(digest, _today(), vector) for digest, vector in vectors.items()]
        with self._replaced_if_damaged(), self._database:
            self._database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def _open(self) -> None:
        with locked_folder(self._file.parent, wait=True):  # SQLite does not wait to switch to WAL.
            self._file.touch(mode=0o600)
            self._status = self._file.stat()
            self._database = sqlite3.connect(self._file, timeout=30)
            self._database.executescript(_SCHEMA)
        with self._database:
            self._database.execute("DELETE FROM vectors WHERE day < ?", [_today() - KEPT_DAYS])

    @contextmanager
    def _replaced_if_damaged(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            with closing(self._database), locked_folder(self._file.parent, wait=True):
                # Another process may have replaced it with a sound one by now.
                if self._file.exists() and os.path.samestat(self._status, self._file.stat()):
                    for ending in ("-wal", "-shm", ""):
                        Path(f"{self._file}{ending}").unlink(missing_ok=True)
            self._open()


def _today() -> int:
    return int(time.time() // 86_400)
