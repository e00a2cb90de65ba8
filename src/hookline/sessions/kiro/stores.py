"""Finds sessions in the three places where Kiro stores them."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from hookline.core.errors import HooklineError
from hookline.core.files import short_path
from hookline.sessions.kiro.classic import read_classic
from hookline.sessions.kiro.content import items, parsed, string
from hookline.sessions.kiro.database import conversation_in, conversations_in
from hookline.sessions.kiro.draft import Draft
from hookline.sessions.kiro.files import V3_LOG, V3_METADATA, metadata_in, read_file
from hookline.sessions.store import SHORT_ID, Listed

_ID = re.compile(r"[a-z0-9_-]{1,100}")
_LISTED_PER_TABLE = 200


def plain_id(given: str) -> str:
    """Return the id of a session of Kiro's as its copy has it, or "" if it cannot be one."""
    id = given.strip().lower().removeprefix("sess_")
    return id if _ID.fullmatch(id) else ""


class KiroStores:
    """The sessions that Kiro and Amazon Q have stored for a user."""

    def __init__(self, kiro_home: Path, user_home: Path, environ: Mapping[str, str]) -> None:
        self._folder = kiro_home / "sessions"
        data = user_home / (environ.get("XDG_DATA_HOME") or ".local/share")
        paths = (
            base / program / "data.sqlite3"
            for program in ("kiro-cli", "amazon-q")
            for base in (data, user_home / "Library/Application Support")
        )
        self._databases = list(filter(os.path.isfile, paths))

    def listing(self, root: Path, warn: Callable[[str], None]) -> list[Listed]:
        """Return the sessions of the workspace `root`, once each, without those of subagents."""
        found = list(self._in_files(root))
        for path in self._databases:
            try:
                rows = conversations_in(path, str(root), _LISTED_PER_TABLE)
            except HooklineError as error:
                warn(str(error))
                continue
            for id, title, time in rows:
                found.append(Listed(plain_id(id), title, "kiro", updated=time or _changed(path)))
        return list({session.id: session for session in reversed(found) if session.id}.values())

    def full_id(self, given: str, root: Path) -> str:
        """Return `given` as a plain id, completed if it is the short one that a picker shows."""
        if len(id := plain_id(given)) != SHORT_ID:
            return id
        ids = [each.id for each in self.listing(root, lambda _: None) if each.id.startswith(id)]
        return ids[0] if len(ids) == 1 else id

    def read(self, id: str, warn: Callable[[str], None]) -> Draft | None:
        """Return a session from the latest engine that has it. Raises `HooklineError`."""
        if not id:
            return None
        logs = (*self._folder.glob(f"*/sess_{id}/{V3_LOG}"), self._folder / "cli" / f"{id}.jsonl")
        for log in filter(os.path.exists, logs):
            try:
                return _usable(read_file(log), log)
            except OSError as error:
                raise HooklineError(f"Cannot read {short_path(log)}: {error.strerror}.") from None
        for path in self._databases:
            try:
                value = conversation_in(path, id)
            except HooklineError as error:
                warn(str(error))
                continue
            if value is not None:
                saved = parsed(value)
                return _usable(read_classic(saved) if isinstance(saved, dict) else None, path)
        return None

    def _in_files(self, root: Path) -> Iterator[Listed]:
        for log in self._folder.glob(f"*/sess_*/{V3_LOG}"):
            about = metadata_in(log.with_name(V3_METADATA))
            is_here = any(_is_at(root, each) for each in items(about, "workspacePaths")[:1])
            if is_here and not _is_subagent(about, "parentSessionId", "createdReason"):
                yield from _listed(log.parent.name, about, log)
        for log in self._folder.glob("cli/*.jsonl"):
            about = metadata_in(log.with_suffix(".json"))
            is_here = _is_at(root, string(about, "cwd"))
            if is_here and not _is_subagent(about, "parent_session_id", "session_created_reason"):
                yield from _listed(log.stem, about, log)


def _is_subagent(about: Any, parent: str, reason: str) -> bool:
    """Tell by both fields: a rewind has a parent too, and V2 gives this reason to any session."""
    return bool(string(about, parent)) and "agent" in (string(about, reason).lower() or "subagent")


def _is_at(root: Path, folder: Any) -> bool:
    with suppress(OSError, ValueError, TypeError):
        return os.path.isabs(folder) and root.samefile(folder)
    return False


def _listed(name: str, about: Any, log: Path) -> Iterator[Listed]:
    """Yield the entry for a log, unless nothing was ever said in it."""
    with suppress(OSError, HooklineError):
        if log.stat().st_size:
            title = string(about, "title") or (read_file(log) or Draft()).name
            updated = _changed(log)
            with suppress(ValueError):
                stamp = string(about, "lastModifiedAt") or string(about, "updated_at")
                updated = datetime.fromisoformat(stamp).timestamp()
            yield Listed(plain_id(name), title, "kiro", updated=updated)


def _changed(path: Path) -> float:
    return path.stat().st_mtime


def _usable(draft: Draft | None, path: Path) -> Draft:
    if draft is None or draft.is_empty:
        raise HooklineError(
            f"Kiro's record of the session in {short_path(path)} is empty or damaged."
        )
    return draft
