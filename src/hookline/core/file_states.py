"""Tells which files of a workspace changed between two scans, without reading any of them.

Each folder is listed once, and again only when it changes. The files are those of `walk_files`.
"""

import os
import threading
from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from hookline.core.walk import Folder, IgnoreRules
from hookline.core.watcher import FolderWatcher

FileState = tuple[int, int, int]
_state_of = attrgetter("st_mtime_ns", "st_size", "st_ino")
_RULE_FILES = frozenset((".git", ".gitignore"))


class Listing(NamedTuple):
    """What one folder held, apart from all that git ignores."""

    version: tuple[int, int]
    """The folder's own inode and change time."""
    rule_files: tuple[str, ...]
    rules: IgnoreRules
    subfolders: list[str]
    files: dict[str, FileState]
    has_hard_links: bool
    """Whether a file has a second name, through which it can change with no event here."""


TreeState = dict[str, Listing]
"""The listings of one scan, by folder. Scans share the listing of an unchanged folder."""


class FileStates:
    """Keeps the time, size and inode of a workspace's files from one scan to the next."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._watcher = FolderWatcher(reports_writes=True)
        self._listings: TreeState = {}

    def scan(self, cancellation: threading.Event, *, checks_every_file: bool) -> TreeState:
        """Return the workspace as it is now, or a part of it after a `cancellation`.

        Without `checks_every_file`, the kernel is trusted to report writes, which is far quicker.
        It reports none that is made from another machine or through a memory map.
        """
        with self._lock:
            for folder in self._watcher.take_changed():
                self._listings.pop(folder, None)
            found: TreeState = {}
            waiting = [(str(self._root), IgnoreRules.above(self._root))]
            while waiting:
                if cancellation.is_set():
                    return found
                folder, inherited = waiting.pop()
                try:
                    listing = self._listings.get(folder)
                    if not (listing and self._holds(listing, folder, inherited, checks_every_file)):
                        listing = self._listings[folder] = self._list(folder, inherited)
                except OSError:
                    continue
                found[folder] = listing
                waiting += [(subfolder, listing.rules) for subfolder in listing.subfolders]
            self._listings = dict(found)
            return found

    def close(self) -> None:
        with self._lock:
            self._watcher.close()

    def _holds(
        self, listing: Listing, folder: str, inherited: IgnoreRules, checks_every_file: bool
    ) -> bool:
        """Tell whether an earlier listing of `folder` is still true."""
        rules = inherited.entering(folder, listing.rule_files) if listing.rule_files else inherited
        if listing.version != _version_of(folder) or listing.rules != rules:
            return False
        if not (checks_every_file or listing.has_hard_links or self._watcher.polls(folder)):
            return True
        try:  # This line is nearly all of the time that a scan takes.
            return [*map(_state_of, map(os.lstat, listing.files))] == [*listing.files.values()]
        except OSError:
            return False

    def _list(self, folder: str, inherited: IgnoreRules) -> Listing:
        self._watcher.watch(folder)
        version, listed = _version_of(folder), Folder.read(folder, inherited)
        statuses = _statuses(listed.files())
        return Listing(
            version,
            tuple(_RULE_FILES.intersection(listed.names)),
            listed.rules,
            list(listed.subfolders()),
            {path: _state_of(status) for path, status in statuses.items()},
            any(status.st_nlink > 1 for status in statuses.values()),
        )


def states_of(paths: Iterable[str]) -> dict[str, FileState]:
    """Return the time, size and inode of each of `paths` that exists."""
    return {path: _state_of(status) for path, status in _statuses(paths).items()}


def states_to_compare(
    earlier: TreeState, later: TreeState
) -> tuple[dict[str, FileState], dict[str, FileState]]:
    """Return the files of each scan, without the folders that are known to be the same in both."""
    return _states_apart_from(earlier, later), _states_apart_from(later, earlier)


def _states_apart_from(scan: TreeState, other: TreeState) -> dict[str, FileState]:
    listings = (listing for folder, listing in scan.items() if other.get(folder) is not listing)
    return {path: state for listing in listings for path, state in listing.files.items()}


def _statuses(paths: Iterable[str]) -> dict[str, os.stat_result]:
    statuses = {}
    for path in paths:
        try:
            statuses[path] = os.lstat(path)
        except OSError:
            continue
    return statuses


def _version_of(folder: str) -> tuple[int, int]:
    status = os.lstat(folder)
    return status.st_ino, status.st_ctime_ns
