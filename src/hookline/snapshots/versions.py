"""Copies single files into the store. This needs no scan and no git, and works on any path."""

import os
import stat
from pathlib import Path
from typing import NamedTuple

from hookline.core.snapshot import ChangedFile, Version
from hookline.snapshots.blobs import Blobs
from hookline.snapshots.counts import counted
from hookline.snapshots.skip_reasons import DENIED, NOT_REGULAR, TOO_LARGE, UNREADABLE

LARGEST_FILE = 64 * 2**20
"""No larger file is ever copied, for a file tool or by a scan."""


class Copy(NamedTuple):
    """A file's version, which is None if there is no file, and the reason if it has no bytes."""

    version: Version | None
    skipped: str = ""


def copy_of(path: Path, blobs: Blobs, *, is_denied: bool) -> Copy:
    """Store the file at `path` as it is now. A link is not followed, and a folder is no file."""
    try:
        status = path.lstat()
    except OSError:
        return Copy(None)
    mode = status.st_mode
    if stat.S_ISDIR(mode):
        return Copy(None)
    try:
        if stat.S_ISLNK(mode):
            return copy_of_bytes(os.fsencode(os.readlink(path)), mode, blobs, is_denied=is_denied)
        if not stat.S_ISREG(mode):
            return Copy(Version(None, mode), NOT_REGULAR)
        if status.st_size > LARGEST_FILE:
            return Copy(Version(None, mode), TOO_LARGE)
        return copy_of_bytes(path.read_bytes(), mode, blobs, is_denied=is_denied)
    except OSError:
        return Copy(Version(None, mode), UNREADABLE)


def copy_of_bytes(data: bytes, mode: int, blobs: Blobs, *, is_denied: bool) -> Copy:
    """Store what a file holds, or is about to hold."""
    if is_denied:
        return Copy(Version(None, mode), DENIED)
    try:
        return Copy(Version(blobs.put(data), mode))
    except OSError as error:
        return Copy(Version(None, mode), f"the store cannot be written: {error.strerror}")


def change_between(path: str, before: Copy, after: Copy, blobs: Blobs) -> ChangedFile:
    file = ChangedFile(path, before.version, after.version, skipped=before.skipped or after.skipped)
    return counted(file, blobs)
