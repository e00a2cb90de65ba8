"""Which files a search looks at: hidden ones too, but not links or what git ignores."""

import os
from collections.abc import Container, Iterator
from pathlib import Path

from msgspec import Struct

from hookline.core.files import open_regular
from hookline.core.git import common_git_folder, repository_of
from hookline.core.globs import IgnoreFile, ignore_lines

_LARGEST_IGNORE_FILE = 2**20


class IgnoreRules(Struct, frozen=True):
    files: tuple[tuple[str, IgnoreFile], ...] = ()
    """Each file's folder, with a final slash, and its lines. The strongest come first."""

    @classmethod
    def above(cls, top: Path) -> "IgnoreRules":
        """The rules that `top` inherits from the folders of its repository."""
        rules, repository = cls(), repository_of(top)
        for folder in reversed(top.parents):
            if repository and folder.is_relative_to(repository):
                names = [name for name in (".git", ".gitignore") if (folder / name).exists()]
                rules = rules.entering(str(folder), names)
        return rules

    def entering(self, folder: str, names: Container[str]) -> "IgnoreRules":
        """The rules inside `folder`, which holds `names`."""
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
    path: str
    rules: IgnoreRules
    entries: list[os.DirEntry[str]]
    names: list[str]

    def files(self) -> Iterator[str]:
        """The absolute paths of its own ordinary files."""
        paths = (entry.path for entry in self.entries if entry.is_file(follow_symlinks=False))
        return (path for path in paths if not self.rules.ignores(path, is_folder=False))


def walk_folders(top: Path) -> Iterator[Folder]:
    """`top` and every folder beneath it, in no particular order."""
    waiting = [(str(top), IgnoreRules.above(top))]
    while waiting:
        path, inherited = waiting.pop()
        try:
            entries = list(os.scandir(path))
        except OSError:
            continue
        names = [entry.name for entry in entries]
        rules = inherited.entering(path, names)
        yield Folder(path, rules, entries, names)
        waiting += [
            (entry.path, rules)
            for entry in filter(os.DirEntry.is_dir, entries)
            if not entry.is_symlink() and not rules.ignores(entry.path, is_folder=True)
        ]


def walk_files(top: Path) -> Iterator[str]:
    return (path for folder in walk_folders(top) for path in folder.files())


def _read_lines(path: Path) -> IgnoreFile:
    try:
        with open_regular(path) as file:
            text = file.read(_LARGEST_IGNORE_FILE).decode("utf-8-sig", "surrogateescape")
    except OSError:
        text = ""
    return IgnoreFile(ignore_lines(line.removesuffix("\r") for line in text.split("\n")))
