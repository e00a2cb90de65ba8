"""Holds the bytes of the files in a shadow's baseline, one after another in a single file."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from hookline.snapshots.baseline import Copied
from hookline.snapshots.blobs import blob_id
from hookline.snapshots.git_index import GitError, GitIndex

MOST_BYTES_COPIED = 2**30
_BYTES_IN_A_BATCH = 32 * 2**20


class Copies:
    """A file that only grows, so a crash cannot harm what the baseline already refers to."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)
        self._path.touch(0o600)

    def has_room(self, size: int) -> bool:
        return self._path.stat().st_size + size <= MOST_BYTES_COPIED

    def add(self, source: Path, old: Copied | None) -> Copied | None:
        """Copy a file or a link, unless `old` has its bytes. Returns None if it cannot be read."""
        try:
            status = source.lstat()
            data = os.readlink(bytes(source)) if stat.S_ISLNK(status.st_mode) else _read(source)
        except OSError:
            return None
        blob = blob_id(data)
        if old and old.blob == blob:
            return Copied.of(blob, status, len(data), old.offset)
        with self._path.open("ab") as file:
            offset = file.tell()
            file.write(data)
        return Copied.of(blob, status, len(data), offset)

    def read(self, copies: Iterable[Copied], index: GitIndex) -> Iterator[bytes]:
        """Yield the bytes of `copies` in any order, asking git for those that were seeded."""
        seeded: set[str] = set()
        size = 0
        with self._path.open("rb") as file:
            for copy in copies:
                if copy.offset is not None:
                    file.seek(copy.offset)
                    yield _checked(file.read(copy.size), copy.blob)
                    continue
                seeded.add(copy.blob)
                size += copy.size
                if size > _BYTES_IN_A_BATCH:
                    yield from _from_git(seeded, index)
                    seeded, size = set(), 0
        yield from _from_git(seeded, index)


def _from_git(blobs: set[str], index: GitIndex) -> Iterator[bytes]:
    found = index.contents(blobs)
    return (_checked(found.get(blob, b""), blob) for blob in blobs)


def _checked(data: bytes, blob: str) -> bytes:
    if blob_id(data) != blob:
        raise GitError("the earlier copy of a file is damaged")
    return data


def _read(path: Path) -> bytes:
    """Read a file, without following or waiting for whatever may have just taken its place."""
    extra = os.O_NOFOLLOW | os.O_NONBLOCK
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | extra)) as file:
        return file.read(os.fstat(file.fileno()).st_size)
