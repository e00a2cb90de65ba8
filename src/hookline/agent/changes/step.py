"""Collects what is known of a step until its scan, and then works out the records for it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from msgspec import Struct

from hookline.agent.changes.activity import Activity
from hookline.core.files import short_path
from hookline.core.snapshot import ChangedFile, Snapshot
from hookline.core.text import first_few
from hookline.snapshots.blobs import Blobs
from hookline.snapshots.versions import Copy, change_between, copy_of


def new_id() -> str:
    return uuid4().hex[:12]


class LoggedFile(NamedTuple):
    """A file that a file tool has written in this turn, as the log has it now."""

    copy: Copy
    is_denied: bool


class ChangeStore(NamedTuple):
    """The workspace in which files change, and the store that their copies go to."""

    root: Path
    blobs: Blobs

    def name_of(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)


class SavedStep(Struct):
    """What is kept of an open step, so that a later run can finish its record after a crash."""

    id: str
    periods: list[tuple[float, float]]
    edited_before: dict[str, LoggedFile]
    found_by_edits: dict[str, Copy | None]


class OpenStep:
    """The commands, MCP calls and hooks that have run since the latest scan."""

    def __init__(self, edited_before: Mapping[str, LoggedFile] = {}) -> None:
        self.id = new_id()
        self.activity = Activity()
        self.calls: list[str] = []
        self.gap = ""
        self.is_logged = False
        """Whether the log has a record with this id, which stands if the scan never comes."""
        self.found_by_edits: dict[str, Copy | None] = {}
        """For each file that a file tool then wrote, what it found there if the step made that."""
        self._edited_before = dict(edited_before)
        self._named: dict[Path, tuple[int, int] | None] = {}

    def expect(self, paths: Iterable[Path]) -> None:
        """Note the paths that a command line names, in case it changes one that no scan covers."""
        self._named = {path: _stamp(path) for path in paths} | self._named

    def saved(self, until: float, *, has_jobs: bool) -> SavedStep:
        """Return the step as it is now. Whatever is running is taken to go on `until` then."""
        periods = [(0.0, until)] if has_jobs else self.activity.periods_until(until)
        return SavedStep(self.id, periods, self._edited_before, self.found_by_edits)

    def records(
        self, scanned: Sequence[ChangedFile], edited: dict[str, LoggedFile], store: ChangeStore
    ) -> list[Snapshot]:
        """Return a record for what changed after a file tool's write, and then the step's own.

        The step's own comes last, since it tells a later run that nothing is left to recover. The
        files in `edited` are read again, since a scan may not cover them, and it is updated.
        """
        has_deletions = any(not file.after for file in scanned)

        def is_ours(name: str) -> bool:
            path = store.root / name
            return self.activity.may_explain(path, store.root, has_deletions=has_deletions)

        files = [file for file in scanned if file.path not in edited and is_ours(file.path)]
        for file in scanned:
            found = self.found_by_edits.get(file.path)
            if found and found.version != file.before:
                before = Copy(file.before, file.skipped)
                files.append(change_between(file.path, before, found, store.blobs))
        later = _changed_again(edited, is_ours, store)
        gap = self.gap or self._gap_for_named({*edited, *(file.path for file in scanned)}, store)
        calls = tuple(self.calls)
        if not self.found_by_edits and self.is_logged:
            return [Snapshot(self.id, (*files, *later), calls, gap)]
        return [Snapshot(new_id(), later, calls), Snapshot(self.id, tuple(files), calls, gap)]

    def _gap_for_named(self, covered: set[str], store: ChangeStore) -> str:
        missed = [
            short_path(path, store.root)
            for path, stamp in self._named.items()
            if _stamp(path) != stamp and not _holds_any(store.name_of(path), covered)
        ]
        if not missed:
            return ""
        names = first_few(missed, 5)
        return (
            f"A command changed {names}, which cannot be undone: snapshots leave out ignored "
            "files, empty folders and all that is outside the workspace."
        )


def _changed_again(
    edited: dict[str, LoggedFile], is_ours: Callable[[str], bool], store: ChangeStore
) -> tuple[ChangedFile, ...]:
    files = []
    for name, (logged, is_denied) in edited.items():
        now = copy_of(store.root / name, store.blobs, is_denied=is_denied)
        if now != logged and is_ours(name):
            files.append(change_between(name, logged, now, store.blobs))
        edited[name] = LoggedFile(now, is_denied)
    return tuple(files)


def _holds_any(name: str, paths: set[str]) -> bool:
    return name == "." or name in paths or any(path.startswith(f"{name}/") for path in paths)


def _stamp(path: Path) -> tuple[int, int] | None:
    """Return what shows a change to a file. For a folder, only its going or replacement shows."""
    try:
        status = path.lstat()
        return status.st_ino, status.st_mtime_ns if path.is_file() else 0
    except OSError:
        return None
