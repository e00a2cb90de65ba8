"""Finds a workspace's AGENTS.md files without walking all of a large tree."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hookline.core.git import folders_above
from hookline.core.walk import IgnoreRules

NAME = "AGENTS.md"
_LEVELS_AT_START = 3
_FOLDERS_AT_START = 300


def at_start(root: Path) -> Iterator[Path]:
    """Yield the files from the repository's root down to the workspace, then those near its top."""
    for folder in folders_above(root):
        if os.path.lexists(folder / NAME):
            yield folder / NAME
    yield from _near_the_top(root)


def _near_the_top(root: Path) -> Iterator[Path]:
    """Yield the files in the first few levels of the workspace, breadth first."""
    folders = deque([(root, 0)])
    for _ in range(_FOLDERS_AT_START):
        if not folders:
            return
        folder, level = folders.popleft()
        if _is_project_file(folder / NAME, root):
            yield folder / NAME
        with suppress(OSError):
            entries = os.scandir(folder) if level < _LEVELS_AT_START else ()
            names = sorted(e.name for e in entries if e.is_dir(follow_symlinks=False))
            folders += ((folder / name, level + 1) for name in names if not _is_skipped(name))


def above(path: Path, root: Path) -> Iterator[Path]:
    """Yield the AGENTS.md files that apply to `path`, the outermost first."""
    for folder in reversed(path.parents):
        if folder.is_relative_to(root) and _is_project_file(folder / NAME, root):
            yield folder / NAME


def _is_skipped(name: str) -> bool:
    return name.startswith(".") or name == "node_modules"


def _is_project_file(path: Path, root: Path) -> bool:
    """Tell whether `path` exists, and is not in a dependency's folder or an ignored one."""
    if not os.path.lexists(path):
        return False
    folder, rules = root, IgnoreRules()
    for name in path.parent.relative_to(root).parts:
        rules = rules.entering(str(folder), [".gitignore"])
        folder /= name
        if name == "node_modules" or rules.ignores(str(folder), is_folder=True):
            return False
    return True
