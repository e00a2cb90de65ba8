"""Works out the file system that one command sees, for either kernel's sandbox."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from hookline.sandbox.git import GitFolders
from hookline.sandbox.index import VIRTUAL_FOLDERS, Boundary, Mode, is_within


class Layout:
    """A mode for each of some paths. Everything else has the mode of the nearest of them above it.

    A writable path within a writable folder is one that may not be renamed or removed.
    """

    def __init__(self, base: Mapping[str, Mode]) -> None:
        self.modes: dict[str, Mode] = {"/": "read-only", **base}
        self.hidden_globs: Sequence[str] = ()
        self.protected_globs: Sequence[str] = ()
        """Patterns that also cover later files, for a kernel that can match them."""

    def mode_of(self, path: str) -> Mode:
        while path not in self.modes:
            path = os.path.dirname(path)
        return self.modes[path]

    def in_order(self) -> list[tuple[str, Mode]]:
        """Return the paths and their modes, with each folder before what is in it."""
        return sorted(self.modes.items())

    def reveal(self, paths: Iterable[str]) -> None:
        """Make those of `paths` readable that exist and lie in a hidden folder."""
        for path in paths:
            if path not in self.modes and self.mode_of(path) == "hidden" and os.path.exists(path):
                self.modes[path] = "read-only"

    def add(self, boundaries: Mapping[str, Boundary], git: GitFolders, root: str) -> None:
        """Apply the boundaries. That of a link is applied to what the link points to."""
        wanted = {path: each for path, each in boundaries.items() if each.link is None}
        for path, boundary in boundaries.items():
            if boundary.link is not None and os.path.exists(path):
                target = os.path.realpath(path)
                is_hidden = target in wanted and wanted[target].mode == "hidden"
                is_vital = is_within(root, [target]) or is_within(target, VIRTUAL_FOLDERS)
                if not is_hidden and not is_vital:
                    restriction = boundary.restriction._replace(is_anchored=True)
                    wanted[target] = boundary._replace(restriction=restriction)
        for path, boundary in sorted(wanted.items()):
            above = self.mode_of(path)
            if boundary.mode == above or (above == "hidden" and boundary.mode == "read-only"):
                continue
            self.modes[path] = boundary.mode
            for folder in _parents(path) if boundary.mode != "writable" else ():
                # Renaming such a folder would free the path for the next command.
                is_fixed = boundary.restriction.is_anchored or git.holds(folder)
                if is_fixed and self.mode_of(folder) == "writable":
                    self.modes[folder] = "writable"

    def hide(self, paths: Iterable[str]) -> None:
        for path in paths:
            if self.mode_of(path) != "hidden":
                self.modes[path] = "hidden"


def _parents(path: str) -> Iterator[str]:
    while (path := os.path.dirname(path)) != "/":
        yield path
