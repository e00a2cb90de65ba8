"""Which files a search looks at: hidden ones too, but not links or what git ignores."""

import os
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from hookline.core.files import open_regular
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
            files = ((prefix, _read_lines(_git_folder(folder) / "info/exclude")),)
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


def repository_of(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)


def walk_files(top: Path) -> Iterator[str]:
    """The absolute path of every ordinary file beneath `top`, in no particular order."""
    folders = [(str(top), IgnoreRules.above(top))]
    while folders:
        folder, inherited = folders.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError:
            continue
        rules = inherited.entering(folder, {entry.name for entry in entries})
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if rules.ignores(entry.path, is_folder=is_folder):
                continue
            if is_folder:
                folders.append((entry.path, rules))
            elif entry.is_file(follow_symlinks=False):
                yield entry.path


def _git_folder(repository: str) -> Path:
    """In a worktree or a submodule, `.git` is a file that says where the real one is."""
    folder = Path(repository, ".git")
    with suppress(OSError, ValueError):
        if folder.is_file():
            folder = Path(repository, folder.read_text().removeprefix("gitdir:").strip())
            folder /= (folder / "commondir").read_text().strip()
    return folder


def _read_lines(path: Path) -> IgnoreFile:
    try:
        with open_regular(path) as file:
            text = file.read(_LARGEST_IGNORE_FILE).decode("utf-8-sig", "surrogateescape")
    except OSError:
        text = ""
    return IgnoreFile(ignore_lines(line.removesuffix("\r") for line in text.split("\n")))
