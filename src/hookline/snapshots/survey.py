"""Sorts the paths that git reports into the files to copy and those to skip."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from hookline.core.walk import IgnoreRules
from hookline.snapshots.baseline import Baseline, Skipped
from hookline.snapshots.skip_reasons import (
    BAD_NAME,
    DENIED,
    IGNORED,
    TOO_LARGE,
    TOO_MANY,
    UNREADABLE,
)
from hookline.snapshots.versions import LARGEST_FILE

HiddenIn = Callable[[str, Sequence[str]], Container[str]]
"""Given a folder and names in it, returns the absolute paths of those that may not be read."""

LARGEST_NEW_FILE = 2 * 2**20
MOST_FILES = 20_000
MOST_BYTES = 256 * 2**20


class Survey:
    """One look at the paths that may have changed. All paths are relative to `root`."""

    def __init__(self, root: Path, baseline: Baseline, hidden_in: HiddenIn) -> None:
        self.wanted: dict[str, os.stat_result] = {}
        self.skipped: dict[str, Skipped] = {}
        self.size = 0
        self.given_up: set[str] = set()
        """The files that were wanted at first, and then skipped."""
        self._root = root
        self._baseline = baseline
        self._hidden_in = hidden_in
        self._rules: dict[str, IgnoreRules] = {}
        self._ignored_folders = {"": False}

    @property
    def is_too_much(self) -> bool:
        return len(self.wanted) > MOST_FILES or self.size > MOST_BYTES

    def add_tracked(self, paths: Iterable[str]) -> None:
        """Take in files that are covered even if they fit an ignore pattern."""
        found = {path: status for path in paths if (status := self._status(path))}
        hidden = hidden_among(self._root, found, self._hidden_in)
        for path, status in found.items():
            if not stat.S_ISDIR(status.st_mode):
                self._add_file(path, status, LARGEST_FILE, is_hidden=path in hidden)

    def add_untracked(self, paths: Iterable[str]) -> None:
        """Take in files, and folders with all that they hold, nested repositories included."""
        for top in paths:
            if top in self.wanted or top in self.skipped:
                continue
            known, size = len(self.wanted), self.size
            old = self._baseline.skipped.get(top)
            if not (is_too_much := old is not None and old.reason == TOO_MANY):
                self._walk(top)
                is_too_much = self.is_too_much and len(self.wanted) > known
            if is_too_much and not self._baseline.time:
                return
            if is_too_much and (status := self._status(top)):
                while len(self.wanted) > known:
                    self.wanted.popitem()
                self.size = size
                self.skip(top, status, TOO_MANY)

    def skip(self, path: str, status: os.stat_result, reason: str) -> None:
        if self.wanted.pop(path, None):
            self.given_up.add(path)
        self.skipped[path] = Skipped(reason, Skipped.stamp_of(status))

    def _walk(self, top: str) -> None:
        waiting = [top]
        while waiting and (not self.is_too_much or waiting == [top]):
            path = waiting.pop()
            name = os.path.basename(path)
            is_known = path in self.wanted or path in self.skipped
            if name == ".git" or is_known or not (status := self._status(path)):
                continue
            absolute, is_folder = os.path.join(self._root, path), stat.S_ISDIR(status.st_mode)
            if path and self._ignores(path, is_folder=is_folder):
                self.skip(path, status, IGNORED)
            elif is_folder:
                try:
                    waiting += (os.path.join(path, name) for name in os.listdir(absolute))
                except OSError:
                    self.skip(path, status, UNREADABLE)
            else:
                is_hidden = absolute in self._hidden_in(os.path.dirname(absolute), [name])
                self._add_file(path, status, LARGEST_NEW_FILE, is_hidden=is_hidden)

    def _add_file(self, path: str, status: os.stat_result, limit: int, *, is_hidden: bool) -> None:
        if not stat.S_ISREG(status.st_mode) and not stat.S_ISLNK(status.st_mode):
            return
        if is_hidden:
            self.skip(path, status, DENIED)
        elif status.st_size > limit:
            self.skip(path, status, TOO_LARGE)
        elif path.encode(errors="replace").decode() != path:
            self.skip(path, status, BAD_NAME)
        else:
            self.wanted[path] = status
            self.size += status.st_size

    def _ignores(self, path: str, *, is_folder: bool) -> bool:
        """Tell whether a pattern fits `path` or a folder above it."""
        folder = os.path.dirname(path)
        if folder not in self._ignored_folders:
            self._ignored_folders[folder] = self._ignores(folder, is_folder=True)
        return self._ignored_folders[folder] or self._rules_in(folder).ignores(
            os.path.join(self._root, path), is_folder=is_folder
        )

    def _rules_in(self, folder: str) -> IgnoreRules:
        if folder not in self._rules:
            absolute = self._root / folder
            above = self._rules_in(os.path.dirname(folder)) if folder else _inherited(self._root)
            names = [name for name in (".git", ".gitignore") if os.path.exists(absolute / name)]
            self._rules[folder] = above.entering(str(absolute), names)
        return self._rules[folder]

    def _status(self, path: str) -> os.stat_result | None:
        with suppress(OSError):
            return os.lstat(os.path.join(self._root, path))
        return None


def _inherited(root: Path) -> IgnoreRules:
    """Return the rules from above `root`, unless they ignore the workspace as a whole."""
    rules = IgnoreRules.above(root)
    return IgnoreRules() if rules.ignores(str(root), is_folder=True) else rules


def hidden_among(root: Path, paths: Iterable[str], hidden_in: HiddenIn) -> set[str]:
    """Return those of `paths` that may not be read, asking once for each folder."""
    folders = defaultdict(list)
    for path in paths:
        folder, _, name = path.rpartition("/")
        folders[folder].append(name)
    found: set[str] = set()
    for folder, names in folders.items():
        absolute = str(root / folder)
        if hidden := hidden_in(absolute, names):
            found.update(os.path.join(folder, n) for n in names if f"{absolute}/{n}" in hidden)
    return found
