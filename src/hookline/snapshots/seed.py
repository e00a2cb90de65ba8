"""Starts a shadow from the project's repository, so that its files need not be read or copied.

The objects are hard links, which outlive the user's `git gc` and the agent's `rm -rf .git`.
"""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from hookline.core.git import common_git_folder, git_folder, small_text
from hookline.snapshots.baseline import Copied
from hookline.snapshots.git_index import GitError, GitIndex
from hookline.snapshots.survey import HiddenIn, hidden_among
from hookline.snapshots.versions import LARGEST_FILE


def seed(index: GitIndex, hidden_in: HiddenIn) -> tuple[dict[str, Copied], list[str]]:
    """Fill the draft index from the repository at its work tree.

    Returns the files whose exact bytes the repository holds, and all the files that it tracks.
    A repository that cannot be used, as with a split index or on another disk, gives no bytes.
    """
    tracked: list[str] = []
    try:
        shutil.copy2(git_folder(index.work_tree) / "index", index.draft)
        rows = [row.partition("\t") for row in index.fields("ls-files", "-z", "--stage", "-v")]
        tracked = list(dict.fromkeys(path for _, _, path in rows))
        # Any tag but H marks a conflict, or a file whose changes git was told to overlook.
        blobs = {path: facts.split()[2] for facts, _, path in rows if facts.startswith("H 100")}
        doubtful = hidden_among(index.root, blobs, hidden_in) | _filtered(index, tracked)
        index.disable_conversions()
        doubtful |= index.changed().keys()
        blobs = {path: blob for path, blob in blobs.items() if path not in doubtful}
        _link_objects(common_git_folder(index.work_tree), index.folder, set(blobs.values()))
        copied = _exact(index, blobs)
        index.remove(path for path in tracked if path not in copied)
    except (OSError, GitError):
        index.draft.unlink(missing_ok=True)
        return {}, tracked
    return copied, tracked


def _filtered(index: GitIndex, paths: list[str]) -> set[str]:
    """Return the files that the repository stores in another form, as Git LFS does."""
    attributes = small_text(common_git_folder(index.work_tree) / "info/attributes")
    (index.folder / "info/attributes").write_text(attributes, encoding="utf-8")
    names = "filter", "working-tree-encoding"
    fields = index.fields("check-attr", "-z", "--stdin", *names, paths=paths)
    values = zip(fields[::3], fields[2::3], strict=True)
    return {path for path, value in values if value not in ("unspecified", "unset")}


def _link_objects(source: Path, target: Path, blobs: set[str]) -> None:
    """Link the packs, and those loose objects that are among `blobs`."""
    for file in source.glob("objects/*/*"):
        folder = file.parent.name
        if folder + file.name in blobs or (folder == "pack" and file.suffix in (".pack", ".idx")):
            (target / "objects" / folder).mkdir(exist_ok=True)
            os.link(file, target / "objects" / folder / file.name)


def _exact(index: GitIndex, blobs: dict[str, str]) -> dict[str, Copied]:
    """Return the files that have the size of their blob, which converted line ends do not."""
    sizes, copied = index.sizes(blobs.values()), {}
    for path, blob in blobs.items():
        with suppress(OSError, UnicodeError):
            path.encode()
            status = os.lstat(f"{index.root}/{path}")
            if (
                stat.S_ISREG(status.st_mode)
                and status.st_size == sizes.get(blob, -1) <= LARGEST_FILE
            ):
                copied[path] = Copied.of(blob, status, status.st_size, offset=None)
    return copied
