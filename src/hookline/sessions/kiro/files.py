"""Tells Kiro's session files and exports apart by their content, and reads them."""

import io
import json
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any

from hookline.core.errors import HooklineError
from hookline.core.files import open_regular, short_path
from hookline.core.text import one_line
from hookline.sessions.export import check_size
from hookline.sessions.kiro.classic import read_classic
from hookline.sessions.kiro.content import parsed
from hookline.sessions.kiro.draft import Draft
from hookline.sessions.kiro.v2 import read_v2
from hookline.sessions.kiro.v3 import read_v3

V3_LOG = "messages.jsonl"
V3_METADATA = "session.json"
_SQLITE = b"SQLite format 3\0"
_MEMBERS_NAMED = 10


def read_file(path: Path) -> Draft | None:
    """Return the conversation in a file or a V3 session's folder, or None if it is not Kiro's.

    Raises `HooklineError` if it is Kiro's and cannot be used, and `OSError` if it cannot be read.
    """
    if (path / V3_LOG).exists():
        path /= V3_LOG
    data = _contents(path)
    if data.startswith(b"PK"):
        return _read_zip(data, path)
    match parsed(data):
        case {"conversation_id": _, "history": list()} as saved:
            return read_classic(saved)
        case {"format": "kiro-session-export-v1", "log_entries": list(rows)} as saved:
            return read_v2(saved.get("metadata"), rows)
        case {"format": str(name)} if name.startswith("kiro-session-export"):
            raise _unusable(path, f"it is damaged, or its format, {one_line(name, 40)}, is too new")
        case {"session_id": _, "cwd": _} as metadata:
            return read_v2(metadata, _rows(_contents(path.with_suffix(".jsonl"))))
        case {"workspacePaths": _} as metadata:
            return read_v3(metadata, _rows(_contents(path.with_name(V3_LOG))))
        case {"records": _}:
            return None
    rows = _rows(data)
    for row in rows:
        match row:
            case {"version": _, "kind": _, "data": _}:
                return read_v2(metadata_in(path.with_suffix(".json")), rows)
            case {"id": _, "payload": {"type": _}}:
                return read_v3(metadata_in(path.with_name(V3_METADATA)), rows)
    return None


def metadata_in(path: Path) -> Any:
    """Return the value in the file beside a log, or None, since a log can be read without it."""
    try:
        return parsed(_contents(path))
    except (OSError, HooklineError):
        return None


def _contents(path: Path) -> bytes:
    with open_regular(path) as file:
        if file.read(len(_SQLITE)) == _SQLITE:  # Kiro's database also holds the user's sign-in.
            raise HooklineError(
                f"{short_path(path)} is a database, not one conversation. "
                "'/chat resume' lists those that Kiro has stored for this folder."
            )
        check_size(path.stat().st_size, path)
        file.seek(0)
        return file.read()


def _rows(log: bytes) -> list[Any]:
    text = log.decode(json.detect_encoding(log), errors="replace")
    return [parsed(line) for line in text.split("\n") if line.strip()]


def _read_zip(data: bytes, path: Path) -> Draft:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {PurePosixPath(member.filename): member for member in archive.infolist()}
            logs = [name for name in members if name.name == V3_LOG]
            if not logs:
                names = one_line(", ".join(archive.namelist()[:_MEMBERS_NAMED])) or "nothing"
                raise _unusable(path, f"the archive has no {V3_LOG}, and holds {names}")

            def read(name: PurePosixPath) -> bytes:
                if name not in members:
                    return b""
                check_size(members[name].file_size, path)
                with archive.open(members[name]) as member:
                    return member.read(members[name].file_size)

            log = min(logs, key=lambda name: len(name.parts))  # Deeper logs are subagents'.
            return read_v3(parsed(read(log.with_name(V3_METADATA))), _rows(read(log)))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise _unusable(path, "the archive is damaged or encrypted") from None


def _unusable(path: Path, reason: str) -> HooklineError:
    return HooklineError(
        f"{short_path(path)} cannot be loaded: {reason}. "
        "'/chat resume' lists the sessions that Kiro has stored for this folder."
    )
