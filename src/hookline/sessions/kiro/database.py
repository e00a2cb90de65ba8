"""Reads the conversations in Classic's SQLite database, which also holds the user's sign-in."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hookline.core.errors import HooklineError
from hookline.core.files import short_path

_TABLES = {
    "conversations_v2": ("conversation_id", "updated_at"),
    "conversations": ("iif(json_valid(value), json_extract(value, '$.conversation_id'), '')", "0"),
}
"""For each table of conversations, the SQL for a row's id and its time in milliseconds."""
_TITLE = """iif(json_valid(value), substr(coalesce(
    json_extract(value, '$.history[0].user.content.Prompt.prompt'),
    json_extract(value, '$.latest_summary[0]'), ''), 1, 200), '(damaged)')"""


def conversations_in(path: Path, folder: str, limit: int) -> list[tuple[str, str, float]]:
    """Return the id, title and time of a folder's latest conversations. An unknown time is 0."""
    found = []
    with _opened(path) as database:
        for table in _tables(database):
            id, time = _TABLES[table]
            latest = f"SELECT rowid FROM {table} WHERE key = ? ORDER BY {time} + 0 DESC LIMIT ?"
            columns = f"CAST({id} AS TEXT), {_TITLE}, coalesce({time}, 0) / 1000.0"
            query = f"SELECT {columns} FROM {table} WHERE rowid IN ({latest})"
            found += [row for row in database.execute(query, (folder, limit)) if row[0]]
    return found


def conversation_in(path: Path, wanted: str) -> str | None:
    """Return the JSON of the conversation with the id `wanted`, if the database has it."""
    with _opened(path) as database:
        for table in _tables(database):
            id, time = _TABLES[table]
            query = f"SELECT value FROM {table} WHERE lower({id}) = ? ORDER BY {time} + 0 DESC"
            if row := database.execute(query, (wanted,)).fetchone():
                return _text(row[0]) if isinstance(row[0], bytes) else str(row[0])
    return None


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with _uri_of(path) as uri, closing(sqlite3.connect(uri, uri=True, timeout=2)) as database:
            database.text_factory = _text
            database.set_authorizer(_only_conversations)
            yield database
    except (sqlite3.Error, OSError) as error:
        raise HooklineError(f"Cannot read Kiro's database {short_path(path)}: {error}.") from None


@contextmanager
def _uri_of(path: Path) -> Iterator[str]:
    """Yield a URI that opens the database without creating or changing a file beside it."""
    path = path.resolve()  # SQLite keeps its other files beside the target of a link.
    wal, shm, journal = (Path(f"{path}-{suffix}") for suffix in ("wal", "shm", "journal"))
    if journal.exists() or (wal.exists() and shm.exists()):
        yield f"{path.as_uri()}?mode=ro&readonly_shm=1"
    elif not wal.exists() or not wal.stat().st_size:
        yield f"{path.as_uri()}?mode=ro&immutable=1"
    else:
        # The latest changes are in the WAL, and SQLite must create the missing index to read them.
        with TemporaryDirectory(prefix="hookline-") as private:
            for file in (path, wal):
                shutil.copyfile(file, Path(private, file.name))
            yield f"{Path(private, path.name).as_uri()}?mode=ro"


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _only_conversations(action: int, table: str | None, *_: str | None) -> int:
    is_other = action == sqlite3.SQLITE_READ and table not in (*_TABLES, "sqlite_master")
    return sqlite3.SQLITE_DENY if is_other else sqlite3.SQLITE_OK


def _tables(database: sqlite3.Connection) -> list[str]:
    rows = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    return [table for table in _TABLES if (table,) in rows]
