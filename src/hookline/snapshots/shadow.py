"""Finds what changed in a workspace between two scans, and keeps the bytes of both sides.

A shadow holds a private git index, a baseline and the copies that the baseline refers to. The bytes
of each change go to `Blobs` at once, so an undo needs neither the shadow nor git.
"""

import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec import Struct

from hookline.core.files import locked_folder, make_private_folder, real_path
from hookline.core.git import repository_of
from hookline.core.snapshot import ChangedFile
from hookline.snapshots.baseline import Baseline, Copied, Update
from hookline.snapshots.blobs import Blobs
from hookline.snapshots.comparison import compare
from hookline.snapshots.copies import Copies
from hookline.snapshots.git_index import GitError, GitIndex
from hookline.snapshots.saved_step import save_step
from hookline.snapshots.seed import seed
from hookline.snapshots.skip_reasons import TOO_MANY, UNREADABLE
from hookline.snapshots.survey import HiddenIn, Survey, hidden_among
from hookline.snapshots.tidy import SHADOW_PREFIX, STORE_NAME, tidy


class Scan(Struct, frozen=True):
    """What changed since the last scan that was accepted."""

    files: tuple[ChangedFile, ...] = ()
    """The changes, without line counts. One that cannot be undone says why in `skipped`."""
    gap: str = ""
    """Why the changes are not known, as a clause such as "git is not installed"."""


class _UnavailableError(Exception):
    """No scan of this workspace can work, for this reason."""


class Shadow:
    """Watches `root` for one session. Its methods block, and must be called one at a time.

    Call `scan`, log what it found, and then call `accept`. If the process is killed in between, a
    new `Shadow` for the same session finds the same changes again. `homes` are the user's home
    folder and Hookline's, neither of which may lie in the workspace.
    """

    def __init__(
        self, root: Path, outputs_folder: Path, session_id: str, homes: Iterable[Path] = ()
    ) -> None:
        self.unavailable = ""
        """Why this workspace cannot be covered at all, once a scan has found that out."""
        self._root = real_path(root)
        self._homes = (*homes, outputs_folder)
        self._blobs = Blobs(outputs_folder)
        self._folder = outputs_folder / STORE_NAME / f"{SHADOW_PREFIX}{session_id}"
        self._baseline = Baseline(self._folder / "baseline")
        self._copies = Copies(self._folder / "copies")
        self._index: GitIndex | None = None
        self._pending: Update | None = None
        self._lock = ExitStack()
        self._has_scanned = False

    @property
    def has_baseline(self) -> bool:
        """Tell whether a scan has something to compare with, perhaps from a run that crashed."""
        return (self._folder / "baseline").exists()

    def scan(self, hidden_in: HiddenIn, *, report: bool = True) -> Scan:
        """Look at the workspace. The first scan only takes the baseline, and finds nothing.

        Without `report` no change is listed or stored, which suits the user's own changes.
        """
        self._pending = None
        if self.unavailable:
            return Scan(gap=self.unavailable)
        is_lost = self._has_scanned and not self._baseline.time
        self._has_scanned = True
        try:
            scan = self._scan(self._index or self._open(), hidden_in, report)
        except _UnavailableError as error:
            self.unavailable = str(error)
            self.close()
            return Scan(gap=self.unavailable)
        except (OSError, GitError) as error:
            self.close()  # A later scan must not count these changes as its own step's.
            return Scan(gap=f"the snapshot failed ({getattr(error, 'strerror', None) or error})")
        return Scan(gap="there was no earlier snapshot to compare") if is_lost and report else scan

    def accept(self) -> None:
        """Make the latest scan the baseline. If that fails, the next scan takes a new baseline."""
        update, self._pending = self._pending, None
        if update and self._index:
            try:
                self._baseline.add(update)
                self._index.commit()
            except OSError:
                self.close()

    def keep_step(self, data: bytes) -> None:
        save_step(self._folder, data)

    def close(self) -> None:
        """Delete the shadow. The blobs of the changes that were reported stay."""
        with self._lock, suppress(OSError):
            (self._folder / "baseline").unlink(missing_ok=True)
            shutil.rmtree(self._folder)
            self._folder.parent.rmdir()
            self._folder.parent.parent.rmdir()
        self._index = self._pending = None
        self._baseline = Baseline(self._folder / "baseline")

    def _open(self) -> GitIndex:
        if any(real_path(home).is_relative_to(self._root) for home in self._homes):
            raise _UnavailableError("the workspace holds your home folder or Hookline's")
        # A program in the workspace is the project's, and must not stand in for git.
        folders = (real_path(Path(folder)) for folder in os.get_exec_path())
        path = os.pathsep.join(str(f) for f in folders if not f.is_relative_to(self._root))
        if not (program := shutil.which("git", path=path)):
            raise _UnavailableError("git is not installed")
        self._lock.close()
        make_private_folder(self._folder)
        self._lock.enter_context(locked_folder(self._folder, wait=False))
        tidy(self._folder.parent)
        self._baseline.load()
        if self._baseline.root != self._root:  # The session may be resumed in another folder.
            (self._folder / "baseline").unlink(missing_ok=True)
            self._baseline = Baseline(self._folder / "baseline")
        self._index = GitIndex(program, self._folder / "git", self._root, self._baseline.work_tree)
        return self._index

    def _scan(self, index: GitIndex, hidden_in: HiddenIn, report: bool) -> Scan:
        baseline, is_first = self._baseline, not self._baseline.time
        survey = Survey(self._root, baseline, hidden_in)
        copied: dict[str, Copied | None] = {}
        if is_first:
            seeded, tracked = self._start(index, hidden_in)
            copied.update(seeded)
        else:
            index.begin()
            changed = dict.fromkeys(baseline.with_another_mode(), False) | index.changed()
            copied.update(dict.fromkeys(changed))
            tracked = [path for path, is_gone in changed.items() if not is_gone]
        survey.add_tracked(tracked)
        # Git leaves a folder out of its list while the index has a file of that name.
        index.remove(path for path, old in copied.items() if not old and path not in survey.wanted)
        survey.add_untracked("" if path == "." else path for path in index.others())
        if is_first and survey.is_too_much:
            raise _UnavailableError("the workspace has over 20,000 files or 256 MiB to copy")
        copied.update(self._copy(index, survey))
        found, old = survey.skipped, baseline.skipped
        skipped = {p: found.get(p) for p in found.keys() | old.keys() if found.get(p) != old.get(p)}
        files: tuple[ChangedFile, ...] = ()
        if report and not is_first:
            files = compare(baseline, copied, skipped, hidden_among(self._root, copied, hidden_in))
            self._keep(index, files, copied)
        os.utime(self._folder)
        self._pending = Update(
            copied,
            {os.fsencode(path): value for path, value in skipped.items()},
            self._folder.stat().st_mtime_ns,
            bytes(self._root),
            bytes(index.work_tree),
        )
        return Scan(files)

    def _start(self, index: GitIndex, hidden_in: HiddenIn) -> tuple[dict[str, Copied], list[str]]:
        """Make a new index. Returns the files that it starts with, and other tracked files."""
        shutil.rmtree(index.folder, ignore_errors=True)
        self._copies.clear()
        index.create()
        repository = repository_of(self._root)
        index.work_tree = repository or self._root
        seeded, tracked = seed(index, hidden_in) if repository else ({}, [])
        if not seeded:
            index.draft.unlink(missing_ok=True)
            index.work_tree = self._root
        index.disable_conversions()
        rest = (self._root / path for path in tracked if path not in seeded)
        unlinked = (path for path in rest if real_path(path.parent) == path.parent)
        return seeded, [str(path.relative_to(self._root)) for path in unlinked]

    def _copy(self, index: GitIndex, survey: Survey) -> dict[str, Copied]:
        """Index the wanted files and then copy them, so an edit in between shows next time."""
        for path, status in list(survey.wanted.items()):
            if not self._copies.has_room(survey.size):
                survey.skip(path, status, TOO_MANY)
            elif stat.S_ISREG(status.st_mode) and not os.access(self._root / path, os.R_OK):
                survey.skip(path, status, UNREADABLE)
        index.add(survey.wanted)
        copied = {}
        for path, status in list(survey.wanted.items()):
            if copy := self._copies.add(self._root / path, self._baseline.copied.get(path)):
                copied[path] = copy
            elif os.path.lexists(self._root / path):
                survey.skip(path, status, UNREADABLE)
        index.remove(survey.given_up | (survey.wanted.keys() - copied.keys()))
        return copied

    def _keep(
        self, index: GitIndex, files: Iterable[ChangedFile], now: dict[str, Copied | None]
    ) -> None:
        """Put both sides of each change into the session's blobs."""
        sides = [
            copy
            for file in files
            for version, table in ((file.before, self._baseline.copied), (file.after, now))
            if version and version.blob and (copy := table[file.path])
        ]
        self._blobs.put_all(self._copies.read(sides, index))
