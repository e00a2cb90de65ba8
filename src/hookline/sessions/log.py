"""Appends a session's records to its file, each as it happens."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from hookline.core.errors import HooklineError
from hookline.core.files import make_private_folder, short_path
from hookline.core.secrets import Secrets
from hookline.core.text import encode_json
from hookline.sessions.records import Entry, Header


class SessionLog:
    """The file appears with the first record, so a session that said nothing leaves nothing."""

    def __init__(self, folder: Path, header: Header, secrets: Secrets) -> None:
        self.id = header.id
        self.outputs_folder = folder / header.id
        self.path = folder / f"{header.id}.jsonl"
        self._header = header
        self._secrets = secrets
        self._descriptor: int | None = None
        self._size = 0

    def append(self, entry: Entry) -> None:
        data = b"".join(map(self._line, (entry,) if self._size else (self._header, entry)))
        try:
            self._write(data)
        except OSError as error:
            raise HooklineError(
                f"Cannot write the session log {short_path(self.path)}: {error.strerror}. "
                "Free some space there, or point HOOKLINE_HOME at a folder that you can write."
            ) from None
        self._size += len(data)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _line(self, entry: Entry) -> bytes:
        time = datetime.now(UTC).isoformat(timespec="milliseconds").encode()
        return b'%s,"time":"%s"}\n' % (self._secrets.mask_bytes(encode_json(entry))[:-1], time)

    def _write(self, data: bytes) -> None:
        if self._descriptor is None:
            make_private_folder(self.path.parent)
            self._descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        try:
            while data:
                data = data[os.write(self._descriptor, data) :]
        except OSError:
            with suppress(OSError):  # Half a line would spoil the next record too.
                os.ftruncate(self._descriptor, self._size)
            raise
