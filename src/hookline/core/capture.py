"""Captures output of any size in bounded memory, and saves what is too long to a file."""

from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from hookline.core.files import make_private_folder
from hookline.core.secrets import Secrets

SAVED_OUTPUT_BYTES = 16 * 2**20
NOTE_ROOM = 1000
"""Space that a result may take beyond the limit, for notes such as the exit code."""


class OutputStore:
    """One session's saved outputs. `limit` is how many bytes of each the model sees."""

    def __init__(self, folder: Path, limit: int, secrets: Secrets) -> None:
        self.folder = folder
        self.limit = limit
        self.secrets = secrets

    def bound(self, text: str) -> str:
        """Return `text` with its keys masked, and cut if it is too long."""
        if len(text) <= self.limit + NOTE_ROOM:
            return self.secrets.mask(text)
        capture = Capture(self)
        capture.write(text.encode(errors="replace"))
        return capture.finish()

    def new_file(self, kind: str = "output") -> BinaryIO:
        """Open a new numbered file in the session's folder, which only its owner can read."""
        make_private_folder(self.folder)
        paths = (self.folder / f"{kind}-{number}.txt" for number in count(1))
        path = next(path for path in paths if not path.exists())
        path.touch(mode=0o600)
        return path.open("wb", buffering=0)

    def append(self, path: Path, text: str) -> None:
        """Add text to a file that `new_file` made. A full disk costs only the saved copy."""
        with suppress(OSError), path.open("ab") as file:
            file.write(text.encode(errors="replace"))


class Capture:
    """Collects one output. It keeps the head and the tail, and writes the whole to a file."""

    def __init__(self, store: OutputStore) -> None:
        self._store = store
        self._held = b""
        self._head = bytearray()
        self._tail = b""
        self._tail_size = store.limit * 2 // 3
        self._size = 0
        self._file: BinaryIO | None = None
        self._saved = 0

    def write(self, data: bytes) -> None:
        # A key may straddle two chunks, so the end of each waits for the next.
        data = self._skip_to_tail(data) or self._store.secrets.mask_bytes(self._held + data)
        ready = max(0, len(data) - self._store.secrets.longest)
        self._held = data[ready:]
        self._keep(data[:ready])

    def finish(self) -> str:
        """Return the text for the model, with a note in place of what was left out."""
        self._keep(self._held)
        if self._size <= self._store.limit:
            return self._head.decode(errors="replace")
        head, tail = self._head[: self._store.limit // 3], self._tail
        # Cut at a line's end, unless that would lose most of what is left.
        head = head[: head.rfind(b"\n", len(head) // 2) + 1 or None]
        tail = tail[tail.find(b"\n", 0, len(tail) // 2) + 1 :]
        gap = f"[{self._size - len(head) - len(tail):,} bytes left out. {self._close_file()}]"
        start, end = head.decode(errors="replace"), tail.decode(errors="replace")
        return "\n".join((start.removesuffix("\n"), gap, end))

    def _skip_to_tail(self, data: bytes) -> bytes | None:
        """Return only the end of `data`, and count the rest, if the rest will never be seen.

        That spares searching it for keys. The end has room to spare on both sides of the tail, so
        a key that is cut at its start stays out of the tail.
        """
        secrets = self._store.secrets
        needed = self._tail_size + 2 * secrets.longest
        if self._size <= max(SAVED_OUTPUT_BYTES, self._store.limit) or len(data) <= needed:
            return None
        end = data[-needed:]
        if secrets.mask_bytes(end) != end:  # Masking would use up the room.
            return None
        self._size += len(self._held) + len(data) - needed
        return end

    def _keep(self, data: bytes) -> None:
        limit, before = self._store.limit, self._size
        self._size += len(data)
        kept = self._tail_size
        self._tail = (self._tail + data[-kept:])[-kept:]
        if self._size <= limit:
            self._head += data
            return
        if before <= limit:
            with suppress(OSError):  # A full disk costs the saved copy, not the result.
                self._file = self._store.new_file()
            self._save(bytes(self._head), at=0)
            self._head += data[: limit - before]
        self._save(data, at=before)

    def _save(self, data: bytes, at: int) -> None:
        if self._file and self._saved == at:
            with suppress(OSError):
                self._saved += self._file.write(data[: SAVED_OUTPUT_BYTES - at])

    def _close_file(self) -> str:
        if not self._file:
            return "They could not be saved."
        self._file.close()
        if self._saved == self._size:
            return f"The whole output is in {self._file.name}"
        return f"The first {self._saved:,} bytes are in {self._file.name}"
