"""Walks the files that a search looks at.

Hidden files are included. Symbolic links and the files that git ignores are not.
"""

import os
from collections.abc import Container, Iterator
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from hookline.core.files import open_regular
from hookline.core.git import common_git_folder, repository_of
from hookline.core.globs import IgnoreFile, ignore_lines

_LARGEST_IGNORE_FILE = 2**20


class IgnoreRules(Struct, frozen=True):
    """The gitignore rules that apply inside one folder."""

    files: tuple[tuple[str, IgnoreFile], ...] = ()
    """Each ignore file, after its folder's path with a final slash. Earlier ones override later."""

    @classmethod
    def above(cls, top: Path) -> "IgnoreRules":
        """Return the rules that `top` inherits from the folders above it in its repository."""
        rules, repository = cls(), repository_of(top)
        for folder in reversed(top.parents):
            if repository and folder.is_relative_to(repository):
                names = [name for name in (".git", ".gitignore") if os.path.exists(folder / name)]
                rules = rules.entering(str(folder), names)
        return rules

    def entering(self, folder: str, names: Container[str]) -> "IgnoreRules":
        """Return the rules that apply inside `folder`, given the `names` of its entries."""
        prefix, files = os.path.join(folder, ""), self.files
        if ".git" in names:
            files = ((prefix, _read_lines(common_git_folder(Path(folder)) / "info/exclude")),)
        if ".gitignore" in names:
            files = ((prefix, _read_lines(Path(folder, ".gitignore"))), *files)
        return IgnoreRules(files)

    def ignores(self, path: str, *, is_folder: bool) -> bool:
        if path.endswith("/.git"):
            return True
        for prefix, file in self.files:
            if (verdict := file.ignores(path[len(prefix) :], is_folder=is_folder)) is not None:
                return verdict
        return False


class Folder(Struct, frozen=True):
    """One folder that a walk visits, with its entries and the ignore rules inside it."""

    path: str
    rules: IgnoreRules
    entries: list[os.DirEntry[str]]
    names: list[str]

    @classmethod
    def read(cls, path: str, inherited: IgnoreRules) -> "Folder":
        """List a folder, given the rules of the one above it. Raises `OSError`."""
        entries = list(os.scandir(path))
        names = [entry.name for entry in entries]
        return cls(path, inherited.entering(path, names), entries, names)

    def subfolders(self) -> Iterator[str]:
        """Yield the absolute paths of the folders directly in it that are not ignored."""
        paths = (entry.path for entry in self.entries if entry.is_dir(follow_symlinks=False))
        return (path for path in paths if not self.rules.ignores(path, is_folder=True))

    def files(self) -> Iterator[str]:
        """Yield the absolute paths of the regular files directly in it that are not ignored."""
        paths = (entry.path for entry in self.entries if entry.is_file(follow_symlinks=False))
        return (path for path in paths if not self.rules.ignores(path, is_folder=False))


def walk_folders(top: Path) -> Iterator[Folder]:
    """Yield `top` and every folder beneath it that is not ignored, in no particular order."""
    waiting = [(str(top), IgnoreRules.above(top))]
    while waiting:
        try:
            folder = Folder.read(*waiting.pop())
        except OSError:
            continue
        yield folder
        waiting += [(path, folder.rules) for path in folder.subfolders()]


def walk_files(top: Path) -> Iterator[str]:
    return (path for folder in walk_folders(top) for path in folder.files())


def _read_lines(path: Path) -> IgnoreFile:
    try:
        with open_regular(path) as file:
            text = file.read(_LARGEST_IGNORE_FILE).decode("utf-8-sig", "surrogateescape")
    except OSError:
        text = ""
    return _parsed(text)


@lru_cache(maxsize=1024)
def _parsed(text: str) -> IgnoreFile:
    """Return the same object for the same text, so that unchanged rules compare as equal."""
    return IgnoreFile(ignore_lines(line.removesuffix("\r") for line in text.split("\n")))
