"""Remembers a workspace as the latest scan left it, in a form that outlives a crash."""

import os
import stat
import struct
import time
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

T = TypeVar("T")

_LENGTH = struct.Struct("<Q")
_SECONDS_TO_SETTLE = 2


class Copied(Struct, frozen=True, array_like=True, gc=False):
    """A file whose bytes can be brought back."""

    blob: str
    mode: int
    inode: int
    size: int
    offset: int | None = None
    """Where its bytes lie in the file of copies, or None if the project's repository has them."""
    is_recent: bool = False
    """Whether it had changed just before the scan, so that git may miss its next change of mode."""

    @classmethod
    def of(cls, blob: str, status: os.stat_result, size: int, offset: int | None) -> "Copied":
        return cls(blob, status.st_mode, status.st_ino, size, offset, _is_recent(status))


class Skipped(Struct, frozen=True, array_like=True, gc=False):
    """A file, or a folder with all that it holds, of which there is no copy."""

    reason: str
    stamp: tuple[int, int] | None
    """A file's size and modification time, which show when it changes. A folder has none."""

    @staticmethod
    def stamp_of(status: os.stat_result) -> tuple[int, int] | None:
        return None if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns)


class Update(Struct, array_like=True):
    """What one scan found. None stands for a path that is no longer in that table."""

    copied: dict[str, Copied | None] = {}
    skipped: dict[bytes, Skipped | None] = {}
    """These paths are bytes, since a name that is not UTF-8 is one reason to skip a file."""
    time: int = 0
    root: bytes = b""
    work_tree: bytes = b""


class Baseline:
    """The sum of the updates in the file at `path`. Half an update, left by a crash, is dropped."""

    def __init__(self, path: Path) -> None:
        self.copied: dict[str, Copied] = {}
        self.skipped: dict[str, Skipped] = {}
        self.time = 0
        """When the latest scan ended, by the file system's clock, or 0 before the first one."""
        self.root = Path()
        self.work_tree = Path()
        self._recent: set[str] = set()
        self._path = path
        self._size = 0

    def load(self) -> None:
        data = self._path.read_bytes() if self._path.exists() else b""
        while (start := self._size + _LENGTH.size) <= len(data):
            end = start + _LENGTH.unpack_from(data, self._size)[0]
            try:
                self._apply(msgspec.msgpack.decode(data[start:end], type=Update))
            except ValueError:
                return
            self._size = end

    def add(self, update: Update) -> None:
        data = msgspec.msgpack.encode(update)
        self._path.touch(0o600)
        with self._path.open("ab") as file:
            file.truncate(self._size)
            file.write(_LENGTH.pack(len(data)) + data)
        self._size += _LENGTH.size + len(data)
        self._apply(update)

    def with_another_mode(self) -> list[str]:
        """Return the recent files whose mode has changed.

        Git notices most such changes only by a file's time, which it compares in whole seconds.
        """
        found = []
        for path in self._recent & self.copied.keys():
            with suppress(OSError):
                status = os.lstat(self.root / path)
                if status.st_mode != self.copied[path].mode:
                    found.append(path)
                elif not _is_recent(status):
                    self._recent.remove(path)
        return found

    def _apply(self, update: Update) -> None:
        self._recent |= {p for p, copy in update.copied.items() if copy and copy.is_recent}
        _merge(self.copied, update.copied)
        _merge(self.skipped, {os.fsdecode(path): new for path, new in update.skipped.items()})
        self.time = update.time
        self.root = Path(os.fsdecode(update.root))
        self.work_tree = Path(os.fsdecode(update.work_tree))


def _is_recent(status: os.stat_result) -> bool:
    return status.st_ctime > time.time() - _SECONDS_TO_SETTLE


def _merge(table: dict[str, T], changes: dict[str, T | None]) -> None:
    for path, value in changes.items():
        if value is None:
            table.pop(path, None)
        else:
            table[path] = value
