"""Records each file operation while it runs, so that the next start can clean up after a crash."""

import fcntl
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

import msgspec
from msgspec import Struct, field

from hookline.core.drafts import drafting_in
from hookline.core.files import locked_folder, open_regular, short_path, write_atomically

_SECONDS_FOR_A_WRITE = 30
"""A file that was modified longer than this after a write began was modified by someone else."""


class Draft(Struct, frozen=True, tag=True):
    """A temporary file that is to be renamed over another."""

    path: bytes

    def roll_back(self, copy: Path) -> str | None:
        if os.path.lexists(self.path):
            os.unlink(self.path)
        return None


class SetAside(Struct, frozen=True, tag=True):
    """A file that has another name until its deletion is certain."""

    path: bytes
    aside: bytes

    def roll_back(self, copy: Path) -> str | None:
        if not os.path.lexists(self.aside):
            return None
        if not os.path.lexists(self.path):
            os.rename(self.aside, self.path)
            return f"The deletion of {_shown(self.path)} was cut short, so the file was put back."
        shutil.move(os.fsdecode(self.aside), copy)
        return f"{_shown(self.path)} was being replaced. The earlier file is {short_path(copy)}."


class InPlace(Struct, frozen=True, tag=True):
    """A write that turns the bytes from `offset` to the end of a file from `old` into `new`."""

    path: bytes
    inode: int
    offset: int
    old: bytes
    new: bytes
    started: float = field(default_factory=time.time)
    is_written: bool = False
    """Whether all the new bytes were written. If so, any other content is someone else's."""

    def roll_back(self, copy: Path) -> str | None:
        """Put the old bytes back, but only if the file is as the unfinished write left it."""
        path = Path(os.fsdecode(self.path))
        cut_short = f"An edit of {_shown(self.path)} was cut short"
        with suppress(FileNotFoundError), open_regular(path) as file:
            file.seek(self.offset)
            found = file.read(max(len(self.old), len(self.new)) + 1)
            if found in (self.old, self.new):
                return None
            if not self.is_written and self._is_half_written(found, os.fstat(file.fileno())):
                with FileIO(path, "r+") as writable:
                    write_at(writable, self.offset, self.old)
                    os.fsync(writable.fileno())
                return f"{cut_short}, so the file was put back as it was before."
        notice = f"{cut_short}. The file has changed since, so it was left alone; check it."
        if not self.old:
            return notice
        write_atomically(copy, self.old, new_mode=0o600)
        return f"{notice} Its content before the edit is in {short_path(copy)}."

    def _is_half_written(self, found: bytes, status: os.stat_result) -> bool:
        """Tell whether the file is a start of the new bytes, followed by the rest of the old."""
        if status.st_ino != self.inode or status.st_mtime > self.started + _SECONDS_FOR_A_WRITE:
            return False
        written = len(os.path.commonprefix([found, self.new]))  # noqa: RUF071
        return len(found) >= len(self.old) and found[written:] == self.old[written:]


Operation = Draft | SetAside | InPlace


class Journal:
    """A folder with one record for each operation under way, which its process keeps locked.

    An operation's `roll_back` returns what the user should be told. It saves at `copy` any old
    content that it cannot put back.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def recording(self, operation: Operation) -> Iterator[Callable[[Operation], None]]:
        """Keep a record while the block runs, and roll the operation back if the block raises.

        The block is given a function that updates the record.
        """
        path = self._folder / f"{os.urandom(8).hex()}.pending"
        with (
            drafting_in(self._folder),
            FileIO(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as record,
        ):
            try:
                fcntl.flock(record, fcntl.LOCK_EX)
                write_at(record, 0, msgspec.msgpack.encode(operation))
                if not isinstance(operation, Draft):  # A draft holds nothing that could be lost.
                    os.fsync(record.fileno())
                yield lambda updated: write_at(record, 0, msgspec.msgpack.encode(updated))
            except BaseException:
                operation.roll_back(_copy_for(path, operation))  # If this fails, the record stays.
                path.unlink()
                raise
            path.unlink()

    def recover(self) -> list[str]:
        """Roll back what processes that have died left unfinished, and return the notices."""
        notices = []
        for path in sorted(self._folder.glob("*.pending")):
            try:
                notices.append(_recover(path))
            except (BlockingIOError, FileNotFoundError):
                continue  # Its process is still at work, or has just finished.
            except OSError as error:
                notices.append(
                    f"An edit that was cut short could not be undone: {error}. "
                    f"The next start tries again, unless you delete {short_path(path)}."
                )
        return [notice for notice in notices if notice]


def write_at(file: FileIO, offset: int, data: bytes) -> None:
    """Make `data` the end of a file. The file is shortened last, so it is never empty meanwhile."""
    file.seek(offset)
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]
    file.truncate()


def _recover(path: Path) -> str | None:
    with FileIO(path, "r+") as record:
        fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not path.stat().st_size:
            # Its process may be about to lock it, and then it has a lock on the folder already.
            with suppress(OSError), locked_folder(path.parent, wait=False):
                path.unlink()
            return None
        try:
            operation: Operation = msgspec.msgpack.decode(record.readall(), type=Operation)
        except msgspec.DecodeError:  # The record was cut short, so its operation never began.
            notice = None
        else:
            notice = operation.roll_back(_copy_for(path, operation))
        path.unlink()
        return notice


def _copy_for(record: Path, operation: Operation) -> Path:
    return record.with_name(f"{record.stem}-{Path(os.fsdecode(operation.path)).name[-50:]}.old")


def _shown(path: bytes) -> str:
    return short_path(Path(os.fsdecode(path)))
