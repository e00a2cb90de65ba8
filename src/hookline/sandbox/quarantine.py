"""Moves away the protected paths that a command has created.

A mount needs a path that exists, and a placeholder would litter the workspace. So an absent path is
left open, and is looked for afterwards.
"""

import os
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from hookline.core.files import short_path
from hookline.kiro.homes import Homes
from hookline.sandbox.checkouts import advice_on_moved, without_copies
from hookline.sandbox.index import UNLISTABLE, Boundary, BoundaryIndex, is_within
from hookline.sandbox.layout import Layout


class Baseline:
    """The protected paths that existed when a command started."""

    def __init__(
        self, index: BoundaryIndex, boundaries: Mapping[str, Boundary], layout: Layout, homes: Homes
    ) -> None:
        self._homes = homes
        self.index = index
        self._known = dict(boundaries)
        self._layout = layout
        self._approved: list[str] = []
        self.is_running: Callable[[], bool] = lambda: True
        """Tells whether the command, or anything that it started, can still write."""

    def approve(self, paths: Iterable[str]) -> None:
        """Accept paths that were written outside the sandbox, and the folders that hold them."""
        self._approved += paths

    def planted(self) -> set[str]:
        """Return the protected paths that are new, and that the command could have made."""
        moved = {(os.path.basename(path), each.inode) for path, each in self._known.items()}
        found: set[str] = set()
        for path, boundary in sorted(self._all_boundaries().items()):
            known = self._known.get(path)
            if not boundary.restriction.is_protected or (known and known.link == boundary.link):
                continue
            is_accepted = (
                self._layout.mode_of(path) != "writable"
                or is_within(path, found)
                or (boundary.link is None and (os.path.basename(path), boundary.inode) in moved)
                or any(is_within(approved, [path]) for approved in self._approved)
                or self.index.git.is_harmless(path)
            )
            if not is_accepted:
                found.update(map(str, without_copies(Path(path), self._homes, self._layout)))
        return found

    def removed_links(self) -> Iterator[tuple[str, str]]:
        """Yield the protected links that are gone, with their targets. No mount can hold a link."""
        for path, known in self._known.items():
            if known.link and not os.path.lexists(path) and path not in self._approved:
                folder = os.path.dirname(path)
                if self._layout.mode_of(path) == "writable" and os.path.realpath(folder) == folder:
                    yield path, known.link

    def _all_boundaries(self) -> dict[str, Boundary]:
        """Return the boundaries, after reopening the folders that the command closed to us."""
        tried = {path for path, known in self._known.items() if known == UNLISTABLE}
        while True:
            boundaries = self.index.boundaries()
            closed = {path for path, each in boundaries.items() if each == UNLISTABLE} - tried
            if not closed:
                return boundaries
            tried |= closed
            for path in closed:
                with suppress(OSError):  # It is another user's, and stays hidden.
                    mode = os.lstat(path).st_mode
                    if stat.S_ISDIR(mode) and self._layout.mode_of(path) == "writable":
                        os.chmod(path, mode | stat.S_IRUSR | stat.S_IXUSR)


def quarantine(baseline: Baseline, folder: Path, root: Path) -> Iterator[str]:
    """Move what a command planted into `folder`, and yield a sentence about each path.

    Raises `OSError` if one cannot be moved.
    """
    seen: set[str] = set()
    # One planted file, such as a `.kiroignore`, can hide another.
    while planted := sorted(baseline.planted() - seen):
        for path in planted:
            seen.add(path)
            folder.mkdir(exist_ok=True)
            kept = tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=folder)
            for each in (os.path.dirname(path), path):
                if not os.path.islink(each) and not os.access(each, os.W_OK):
                    os.chmod(each, os.stat(each).st_mode | 0o700)
            destination = shutil.move(path, os.path.join(kept, os.path.basename(path)))
            yield (
                f"{short_path(Path(path), root)} appeared while a sandboxed command ran. "
                f"The rules protect that path, so it was moved to {destination}."
                + advice_on_moved(Path(path), root)
            )
    for path, target in baseline.removed_links():
        with suppress(FileNotFoundError):  # Its folder has gone too.
            os.symlink(target, path)
            yield f"The rules protect the link {short_path(Path(path), root)}, so it was restored."
