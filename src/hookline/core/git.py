"""Reads facts about a git repository from its files.

Git itself is never run here, since a folder's own configuration could make it run programs.
"""

import os
import re
from pathlib import Path

from hookline.core.files import open_regular
from hookline.core.lazy_pattern import LazyPattern

_LARGEST_FILE = 2**20
_SUBMODULE_PATH = LazyPattern(r'^[ \t]*path[ \t]*=[ \t]*"?(.+?)"?[ \t\r]*$', re.MULTILINE)
_COMMIT = LazyPattern("[0-9a-f]{40,64}")


def repository_of(folder: Path) -> Path | None:
    """Return the root of the nearest checkout, worktree or submodule that holds `folder`."""
    for above in (folder, *folder.parents):
        if os.path.exists(above / ".git"):
            return above
    return None


def project_root(folder: Path) -> Path:
    """Return the root of the repository that holds `folder`, or `folder` if there is none.

    A submodule counts as part of the repository that includes it. A worktree or a clone that
    merely lies inside another checkout does not.
    """
    repository = repository_of(folder)
    if repository is None:
        return folder
    outer = repository_of(repository.parent)
    if outer and outer != repository:
        submodules = _SUBMODULE_PATH.findall(small_text(outer / ".gitmodules"))
        if any(outer / path == repository for path in submodules):
            return project_root(outer)
    return repository


def folders_above(folder: Path) -> list[Path]:
    """Return the folders from the project's root down to the parent of `folder`."""
    top = project_root(folder)
    return [above for above in reversed(folder.parents) if above.is_relative_to(top)]


def common_git_folder(repository: Path) -> Path:
    """Return the folder that all worktrees of a repository share, which holds `info/exclude`."""
    folder = git_folder(repository)
    return folder / small_text(folder / "commondir")


def current_branch(repository: Path) -> str | None:
    """Return the branch that is checked out, or None if there is none or the files do not say."""
    _, _, branch = _head(repository).partition("refs/heads/")
    # A repository that keeps its references in a reftable has this placeholder in HEAD.
    return branch if branch not in ("", ".invalid") else None


def detached_commit(repository: Path) -> str | None:
    """Return the commit that is checked out if HEAD is detached, and otherwise None."""
    head = _head(repository)
    return head if _COMMIT.fullmatch(head) else None


def checked_out(folder: Path) -> tuple[str | None, str] | None:
    """Return the branch and commit of the repository that holds `folder`.

    Returns None if there is no commit yet, or if the references are kept in a reftable.
    """
    if not (repository := repository_of(folder)):
        return None
    if not (branch := current_branch(repository)):
        return (None, commit) if (commit := detached_commit(repository)) else None
    common, name = common_git_folder(repository), f"refs/heads/{branch}"
    if commit := small_text(common / name):
        return branch, commit
    packed = re.search(rf"^(\w+) {re.escape(name)}$", small_text(common / "packed-refs"), re.M)
    return (branch, packed[1]) if packed else None


def _head(repository: Path) -> str:
    return small_text(git_folder(repository) / "HEAD")


def git_folder(repository: Path) -> Path:
    """Return the git folder. In a worktree or a submodule, `.git` is a file that points to it."""
    pointer = small_text(repository / ".git").removeprefix("gitdir:").strip()
    return repository / (pointer or ".git")


def small_text(path: Path) -> str:
    """Return the text of a small file, or "" if it cannot be read."""
    try:
        with open_regular(path) as file:
            return file.read(_LARGEST_FILE).decode(errors="replace").replace("\0", "").strip()
    except OSError:
        return ""
