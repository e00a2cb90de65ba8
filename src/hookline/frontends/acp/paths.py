"""Writes a file's path as the editor knows it."""

from pathlib import Path

from hookline.core.files import real_path
from hookline.core.text import well_formed


class EditorPaths:
    """Undoes the resolving of links in the workspace's path.

    An editor finds a buffer by its path as text, starting from the folder as the user opened it.
    """

    def __init__(self, cwd: Path) -> None:
        self._cwd = cwd
        self.root = real_path(cwd)

    def of(self, path: Path) -> str:
        if ".." in path.parts:
            path = real_path(path)
        if path.is_relative_to(self.root):
            path = self._cwd / path.relative_to(self.root)
        return well_formed(str(path))
