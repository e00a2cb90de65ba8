"""Appends a session's records to its file, each as it happens, and holds the file's lock."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from hookline.core.drafts import create_whole, remove_abandoned_drafts
from hookline.core.errors import HooklineError
from hookline.core.files import short_path
from hookline.core.secrets import Secrets
from hookline.core.text import encode_json
from hookline.sessions.records import Checkpoint, Entry, Header, TurnEnded


class SessionLog:
    """Writes the log of one session.

    The file is created with the first record, so an empty session leaves nothing on disk.
    """

    def __init__(self, folder: Path, header: Header, secrets: Secrets) -> None:
        self.id = header.id
        self.header = header
        self.outputs_folder = folder / (header.outputs or header.id)
        self.path = folder / f"{header.id}.jsonl"
        self._secrets = secrets
        self._descriptor: int | None = None

    @property
    def exists(self) -> bool:
        return self._descriptor is not None

    @property
    def size(self) -> int:
        return 0 if self._descriptor is None else os.fstat(self._descriptor).st_size

    def create(self, lines: Iterable[bytes]) -> None:
        """Create the file with the header and `lines`, whole or not at all, and lock it."""
        data = self._secrets.mask_bytes(b"".join((self.line(self.header), *lines)))
        with self._writing():
            remove_abandoned_drafts(self.path.parent)
            create_whole(self.path, data, drafts=self.path.parent)
            self.take_over(open_locked(self.path))

    def take_over(self, descriptor: int) -> None:
        """Append from now on to `descriptor`, which `open_locked` returned for this log."""
        self._descriptor = descriptor

    def append(self, entry: Entry) -> None:
        """Add a record to the file. Raises `HooklineError` if it cannot be written."""
        data, descriptor = self.line(entry), self._descriptor
        if descriptor is None:
            self.create([data])
            return
        with self._writing():
            size = os.lseek(descriptor, 0, os.SEEK_END)
            if size and os.pread(descriptor, 1, size - 1) != b"\n":
                data = b"\n" + data  # Half a line, left by a crash, must not spoil this one.
            try:
                while data:
                    data = data[os.write(descriptor, data) :]
            except OSError:
                with suppress(OSError):
                    os.ftruncate(descriptor, size)
                raise
            if isinstance(entry, TurnEnded | Checkpoint):
                os.fsync(descriptor)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def line(self, entry: Entry, time: str = "") -> bytes:
        """Return `entry` as a line of the log, with secrets masked. `time` defaults to now."""
        stamp = (time or datetime.now(UTC).isoformat(timespec="milliseconds")).encode()
        return b'%s,"time":"%s"}\n' % (self._secrets.mask_bytes(encode_json(entry))[:-1], stamp)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Turn a failure to write into a `HooklineError` that names the fix."""
        try:
            yield
        except OSError as error:
            kept = " All that came before is saved." if self.exists else ""
            raise HooklineError(
                f"Cannot write the session log {short_path(self.path)}: {error.strerror}.{kept} "
                "Free some space there, or point HOOKLINE_HOME at a folder that you can write."
            ) from None


class Visit(NamedTuple):
    """A log that a run has written to, and the offset at which the run's own records start."""

    log: SessionLog
    start: int


def open_locked(path: Path) -> int:
    """Open and lock a log, and return its descriptor. The lock ends when the process does.

    Raises `HooklineError` if another process has the log open.
    """
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise HooklineError(
            f"The session {path.stem} is open in another Hookline process. Leave it there first."
        ) from None
    return descriptor
