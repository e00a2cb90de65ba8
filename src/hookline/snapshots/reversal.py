"""Works out how to take back recorded changes, given the files as they are now. Writes nothing."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookline.core.file_writer import require_writable
from hookline.core.snapshot import LINK_MODE, ChangedFile, Version
from hookline.snapshots.blobs import Blobs
from hookline.snapshots.merge import merged

_LARGEST_GROWTH = 32 * 2**20
"""A file that has grown by more bytes than this since the change is not read."""


class Content(Struct, frozen=True):
    """A file's bytes or a link's target, with its `st_mode`."""

    data: bytes
    mode: int

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


class Edit(Struct, frozen=True):
    """What is to happen to one file. A side is None if there is no file."""

    path: str
    now: Content | None
    wanted: Content | None
    is_merged: bool = False
    """Whether `wanted` keeps edits that someone made after the change."""


class Reversal(Struct, frozen=True):
    """The edits that take some changes back. They must be made in order: deletions come first."""

    edits: list[Edit]
    left: dict[str, str]
    """The reason why each of these files must stay as it is."""


class _ConflictError(Exception):
    """A file cannot be changed back. The message is the reason."""


def plan_reversal(changes: Iterable[ChangedFile], root: Path, blobs: Blobs) -> Reversal:
    """Plan to take back `changes`, which are given oldest first. `root` is a real path.

    Each file is changed back all the way, or not at all.
    """
    histories = _histories(changes)
    reversal = Reversal([], {})
    deleted: set[Path] = set()
    # A new file may stand where a folder has to come back, and the other way round.
    for path in sorted(histories, key=lambda path: (histories[path][0].before is not None, path)):
        try:
            edit = _edit_for(histories[path], root, blobs, deleted)
        except _ConflictError as conflict:
            reversal.left[path] = str(conflict)
        except OSError as error:
            reversal.left[path] = reason_for(error)
        else:
            if edit.wanted != edit.now:
                reversal.edits.append(edit)
                deleted.update(() if edit.wanted else [root / path])
    return reversal


def content_of(path: Path) -> Content | None:
    """Read a regular file or a link, and return None if there is neither."""
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return Content(os.readlink(bytes(path)), LINK_MODE)
    return Content(path.read_bytes(), mode) if stat.S_ISREG(mode) else None


def reason_for(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


def _histories(changes: Iterable[ChangedFile]) -> dict[str, list[ChangedFile]]:
    """Group changes by path, and join those between which nobody else touched the file."""
    histories: dict[str, list[ChangedFile]] = {}
    for change in changes:
        history = histories.setdefault(change.path, [])
        is_known = not change.before or change.before.blob
        if history and is_known and history[-1].after == change.before:
            earlier = history.pop()
            skipped = earlier.skipped or change.skipped
            history.append(replace(earlier, after=change.after, skipped=skipped))
        else:
            history.append(change)
    return {
        path: effective
        for path, history in histories.items()
        if (effective := [c for c in history if c.before != c.after or not c.is_copied])
    }


def _edit_for(history: list[ChangedFile], root: Path, blobs: Blobs, deleted: set[Path]) -> Edit:
    name = history[0].path
    path = root / name
    sides = [(_stored(c.before, c, blobs), _stored(c.after, c, blobs)) for c in history]
    largest = max(len(side.data) for pair in sides for side in pair if side)
    obstacle = _obstacle(path, deleted)
    is_hidden = obstacle or not deleted.isdisjoint(path.parents)
    if not is_hidden and os.path.lexists(path) and path.lstat().st_size > largest + _LARGEST_GROWTH:
        raise _ConflictError("it has been edited since, and is too large to merge")
    now = wanted = None if is_hidden else content_of(path)
    if obstacle and (sides[0][0] or os.path.lexists(path)):
        raise _ConflictError(obstacle)
    for before, after in reversed(sides):
        wanted = _reversed(wanted, before, after)
    is_rewritten = now and wanted and now.data != wanted.data and not now.is_link
    if is_rewritten and now and wanted and now.mode == wanted.mode:
        require_writable(path)
    original = sides[0][0]
    return Edit(name, now, wanted, bool(wanted and original and wanted.data != original.data))


def _stored(version: Version | None, change: ChangedFile, blobs: Blobs) -> Content | None:
    if version is None:
        return None
    if version.blob is None:
        raise _ConflictError(f"no copy was kept{', as ' if change.skipped else ''}{change.skipped}")
    if (data := blobs.get(version.blob)) is None:
        raise _ConflictError("its copy is not in this session's store")
    return Content(data, LINK_MODE if version.is_link else stat.S_IFREG | version.mode & 0o7777)


def _obstacle(path: Path, deleted: set[Path]) -> str:
    """Say what would keep a file from being at `path` once `deleted` are gone, if anything."""
    for folder in reversed(path.parents):
        if folder in deleted or not os.path.lexists(folder):
            return ""
        if folder.is_symlink() or not folder.is_dir():
            return f"its folder {folder.name} is now a {'link' if folder.is_symlink() else 'file'}"
    if path.is_symlink() or path.is_file() or not path.exists():
        return ""
    if not path.is_dir():
        return "it is no longer a regular file"
    return "" if deleted.issuperset(_files_under(path)) else "it is now a folder with other files"


def _files_under(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            yield from _files_under(entry)
        else:
            yield entry


def _reversed(now: Content | None, before: Content | None, after: Content | None) -> Content | None:
    """Return `now` without the change from `before` to `after`."""
    if now in (before, after):
        return before
    if now is None:
        raise _ConflictError("it has been deleted since")
    if after is None:
        if before and now.data == before.data:
            return now
        raise _ConflictError("another file has been made in its place")
    if now.is_link or after.is_link or (before and before.is_link):
        raise _ConflictError("it has been changed since, and a link cannot be merged")
    if before is None:
        if now.data == after.data:
            return None
        raise _ConflictError("it has been edited since it was created")
    changed_bits = before.mode ^ after.mode
    mode = now.mode & ~changed_bits | before.mode & changed_bits
    return Content(_reversed_bytes(now.data, before.data, after.data), mode)


def _reversed_bytes(now: bytes, before: bytes, after: bytes) -> bytes:
    if now in (before, after):
        return before
    if before == after:
        return now
    if any(b"\0" in data for data in (now, before, after)):
        raise _ConflictError("it has been edited since, and a binary file cannot be merged")
    if (data := merged(after, now, before)) is None:
        raise _ConflictError("later edits conflict with the change")
    return data
