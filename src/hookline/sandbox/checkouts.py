"""Tells the workspace's own configuration, in a new clone or worktree, from what a command planted.

A copy adds nothing to what the user already has, and a start in that folder asks for its own trust.
"""

import os
import re
import shlex
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hookline.core.files import open_regular, real_path
from hookline.core.git import repository_of
from hookline.kiro.homes import Homes
from hookline.sandbox.layout import Layout

_CONFIGURATION = {".kiro", ".kiroignore", ".vscode"}
_LARGEST_COPY = 2**24
# A pattern with an inner slash means other files in another folder, and one with `!` reveals files.
_DEPENDS_ON_ITS_FOLDER = re.compile(rb"^(\xef\xbb\xbf)?!|^[^#\n].*/\S|^/", re.MULTILINE)


def without_copies(path: Path, homes: Homes, layout: Layout) -> Iterator[Path]:
    """Yield a new protected path, or only those of its parts that are not the workspace's own."""
    originals = list(_originals_of(path, homes))
    if originals and not path.is_symlink():
        with suppress(OSError):
            if path.is_dir() and any(map(os.path.isdir, originals)):
                entries = sorted(path.iterdir())
                yield from (part for e in entries for part in without_copies(e, homes, layout))
                return
            if any(_is_copy(path, original, layout) for original in originals):
                return
    yield path


def advice_on_moved(path: Path, root: Path) -> str:
    """Return how to bring back a file that was moved out of a nested checkout, or "" for others."""
    checkout = _nested_checkout_of(path, root)
    if not checkout or ".git" in path.relative_to(checkout).parts:
        return ""
    folder, name = str(checkout.relative_to(root)), str(path.relative_to(checkout))
    restore = shlex.join(["git", "-C", folder, "--literal-pathspecs", "restore", "--", name])
    return (
        " If git tracks it, it now shows as deleted there, which must not be committed. "
        f"This brings it back, if it is run outside the sandbox: {restore}"
    )


def _nested_checkout_of(path: Path, root: Path) -> Path | None:
    checkout = repository_of(path.parent)
    return checkout if checkout and root in checkout.parents else None


def _originals_of(path: Path, homes: Homes) -> Iterator[Path]:
    """Yield what `path` may be a copy of. The workspace may be a subfolder of its repository."""
    checkout = _nested_checkout_of(path, homes.root)
    loaded = (real_path(homes.workspace_kiro), homes.kiro, homes.hookline, homes.agent_folder)
    if not checkout or any(f and (path.is_relative_to(f) or path in f.parents) for f in loaded):
        return
    parts = path.relative_to(checkout).parts
    for start in range(len(parts)):
        if ".git" not in parts and _CONFIGURATION.intersection(parts[start:]):
            yield homes.root.joinpath(*parts[start:])


def _is_copy(path: Path, original: Path, layout: Layout) -> bool:
    """Tell whether `path` has the bytes of an original that the command could not have written."""
    if layout.mode_of(str(real_path(original))) == "writable" or not original.is_file():
        return False
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1 or status.st_size > _LARGEST_COPY:
        return False
    with open_regular(path) as copy, open_regular(original) as own:
        content = copy.read(_LARGEST_COPY + 1)
        is_same = content == own.read(_LARGEST_COPY + 1) and not path.samefile(original)
    # Of all these files, only a nested `.kiroignore` applies to the workspace itself.
    return is_same and not (path.name == ".kiroignore" and _DEPENDS_ON_ITS_FOLDER.search(content))
