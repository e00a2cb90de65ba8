"""Knows the parts of a repository through which a command could make a later git run a program.

The rest of `.git` stays writable, so that commits work.
"""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from hookline.core.files import open_regular, real_path
from hookline.core.git import common_git_folder, repository_of

_SETTINGS = ("config", "config.worktree", "commondir")
_BULK = ("objects", "refs", "logs", "lfs", "rr-cache")
_LARGEST_PLAIN_FILE = 2**16
# These are the lines that `git init`, `git clone` and setting an author write.
_PLAIN_SETTING = re.compile(
    r"""\s*(
        \[(core|user|extensions|(remote|branch)\ "[\w./-]+")\]
        | (repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode
          |symlinks|objectformat|refstorage|url|fetch|remote|merge|tagOpt|name|email)\ =\ [^\\\r]*
    )?""",
    re.VERBOSE,
)


def shared_git_folders(root: Path) -> tuple[str, ...]:
    """Return the git folder that a commit in `root` writes to, if it lies outside `root`."""
    repository = repository_of(root)
    if repository is None:
        return ()
    folder = real_path(common_git_folder(repository))
    is_real = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
    is_apart = not folder.is_relative_to(root) and not root.is_relative_to(folder)
    return (str(folder),) if is_real and is_apart else ()


class GitFolders:
    """Recognises git's own files, in any `.git` and in the `shared` folders."""

    def __init__(self, root: str, shared: Sequence[str]) -> None:
        self._root = root
        self._shared = shared

    def holds(self, folder: str) -> bool:
        """Tell whether `folder` is a git folder or lies in one."""
        return self._inner_path(folder) is not None

    def protected_in(self, folder: str, is_folder: dict[str, bool]) -> Collection[str]:
        """Return those entries of `folder` that git obeys. `is_folder` has every entry's name."""
        inner = self._inner_path(folder)
        if inner is not None and "/hooks/" in inner:
            return is_folder.keys()
        # Git takes any folder with these entries for a repository, whatever its name.
        looks_bare = "HEAD" in is_folder and ("objects" in is_folder or "commondir" in is_folder)
        files = (".git", *_SETTINGS) if inner is not None or looks_bare else (".git",)
        names = [name for name in files if is_folder.get(name) is False]
        if inner is not None and "hooks" in is_folder and not inner.endswith("/modules/"):
            names.append("hooks")
        return names

    def bulk_in(self, folder: str, names: Collection[str]) -> Collection[str]:
        """Return the subfolders that hold only history, where a branch may be called `config`."""
        return _BULK if "HEAD" in names and self.holds(folder) else ()

    def is_harmless(self, path: str) -> bool:
        """Tell whether a new protected path holds only what git itself puts there."""
        folder, name = os.path.split(path)
        try:
            if os.path.islink(path):
                return False
            if name == "hooks" and self.holds(folder):
                return all(hook.endswith(".sample") for hook in os.listdir(path))
            if name not in ("config", "commondir", ".git"):
                return False
            with open_regular(Path(path)) as file:
                text = os.fsdecode(file.read(_LARGEST_PLAIN_FILE))
        except OSError:
            return False
        if len(text) > _LARGEST_PLAIN_FILE // 4 or "\0" in text:
            return False
        if name == "config":
            return all(map(_PLAIN_SETTING.fullmatch, text.split("\n")))
        if name == "commondir":
            return text == "../..\n" and self.holds(os.path.dirname(os.path.dirname(folder)))
        target = real_path(Path(folder, text.removeprefix("gitdir: ").removesuffix("\n")))
        is_watched = any(map(target.is_relative_to, (self._root, *self._shared)))
        return is_watched and self.holds(str(target)) and target.parent.name == "worktrees"

    def _inner_path(self, folder: str) -> str | None:
        folder += "/"
        for shared in self._shared:
            if folder.startswith(f"{shared}/"):
                return folder[len(shared) :]
        start = folder.rfind("/.git/")
        return None if start < 0 else folder[start + len("/.git") :]
