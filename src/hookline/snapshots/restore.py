"""Makes the edits of a planned reversal. Each file changes in one step, or not at all."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hookline.core.file_writer import FileWriter
from hookline.core.files import real_path
from hookline.core.snapshot import ChangedFile, Version
from hookline.snapshots.birth import birth_time
from hookline.snapshots.blobs import Blobs
from hookline.snapshots.counts import counted
from hookline.snapshots.reversal import Content, Edit, content_of, reason_for


def stored(edit: Edit, blobs: Blobs) -> ChangedFile:
    """Copy both sides of an edit to the store, and return its record. Raises `OSError`."""
    before, after = (
        Version(blobs.put(side.data), side.mode) if side else None
        for side in (edit.now, edit.wanted)
    )
    return counted(ChangedFile(edit.path, before, after), blobs)


def restore(edits: Sequence[Edit], root: Path, writer: FileWriter, since: float) -> dict[str, str]:
    """Make the edits, and return the reason for each file that could not be changed.

    A folder that a deletion leaves empty goes too, if it was created after the time `since`
    or was moved there with the file.
    """
    missing_folders = {
        edit.wanted: sum(not os.path.isdir(folder) for folder in (root / edit.path).parents)
        for edit in edits
        if not edit.now
    }
    failed = {}
    for edit in edits:
        path = root / edit.path
        try:
            if real_path(path.parent) != path.parent:
                failed[edit.path] = "one of its folders is now a link"
            elif content_of(path) != edit.now:
                failed[edit.path] = "it has just been changed"
            elif edit.wanted:
                _put(path, edit.now, edit.wanted, writer)
            else:
                path.unlink()
                _remove_new_folders(path, root, since, moved=missing_folders.get(edit.now, 0))
        except OSError as error:
            failed[edit.path] = reason_for(error)
    return failed


def _put(path: Path, now: Content | None, wanted: Content, writer: FileWriter) -> None:
    if now and not now.is_link and not wanted.is_link:
        _rewrite(path, now, wanted, writer)
        return
    if now is None and path.is_dir():
        for folder, _, _ in os.walk(path, topdown=False):
            os.rmdir(folder)
    if now is None:
        _create(path, wanted, writer)
        return
    with writer.replacing(path) as draft:  # A write to `path` would follow a link that is there.
        _create(draft, wanted, writer)


def _create(path: Path, content: Content, writer: FileWriter) -> None:
    if content.is_link:
        path.parent.mkdir(parents=True, exist_ok=True)
        os.symlink(content.data, path)
    else:
        writer.write(path, content.data, new_mode=stat.S_IMODE(content.mode))
        if content.mode & (stat.S_ISUID | stat.S_ISGID):  # A write clears these bits.
            path.chmod(stat.S_IMODE(content.mode))


def _rewrite(path: Path, now: Content, wanted: Content, writer: FileWriter) -> None:
    if now.mode == wanted.mode:
        writer.write(path, wanted.data)
        return
    # Nobody who may not read both contents can read the file in between.
    path.chmod(stat.S_IMODE(now.mode & wanted.mode) | stat.S_IRUSR | stat.S_IWUSR)
    mode = now.mode
    try:
        if now.data != wanted.data:
            writer.write(path, wanted.data)
        mode = wanted.mode
    finally:
        path.chmod(stat.S_IMODE(mode))


def _remove_new_folders(path: Path, root: Path, since: float, moved: int) -> None:
    """Remove the empty folders above `path` that are new. The nearest `moved` count as new."""
    with suppress(OSError):  # The first folder that is not empty ends the search.
        for depth, folder in enumerate(path.parents):
            is_new = depth < moved or birth_time(str(folder), folder.stat()) >= since * 10**9
            if folder == root or not is_new:
                break
            folder.rmdir()
