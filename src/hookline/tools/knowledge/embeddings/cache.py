"""Keeps one model's vectors on disk, by the hash of their text, for all bases and processes."""

import sqlite3
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from hookline.core.files import locked_folder, make_private_folder
from hookline.core.text import encode_json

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
    """An SQLite file of vectors. Its methods raise `sqlite3.Error` and `OSError`."""

    def __init__(self, file: Path) -> None:
        make_private_folder(file.parent)
        file.touch(mode=0o600)
        self._database = sqlite3.connect(file, timeout=30)
        with locked_folder(file.parent, wait=True):  # SQLite does not wait to switch to WAL.
            self._database.executescript(_SCHEMA)
        with self._database:
            self._database.execute("DELETE FROM vectors WHERE day < ?", [_today() - KEPT_DAYS])

    def read(self, digests: Iterable[str]) -> dict[str, bytes]:
        """Return those of the vectors that are stored, and note that they were used today."""
        wanted, today = encode_json(list(digests)).decode(), _today()
        with self._database:
            self._database.execute(
                f"UPDATE vectors SET day = ? WHERE day < ? AND {_IS_WANTED}", [today, today, wanted]
            )
        select = f"SELECT digest, vector FROM vectors WHERE {_IS_WANTED}"
        return dict(self._database.execute(select, [wanted]))

    def write(self, vectors: Mapping[str, bytes]) -> None:
        """Store vectors, all or none."""
        rows = [(digest, _today(), vector) for digest, vector in vectors.items()]
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)


def _today() -> int:
    return int(time.time() // 86_400)
