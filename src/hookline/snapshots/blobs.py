"""Stores the contents of files under git's ids for them. It does not need git to be installed."""

import hashlib
import re
import zlib
from collections.abc import Iterable
from pathlib import Path

from hookline.core.drafts import create_whole
from hookline.snapshots.tidy import STORE_NAME, tidy

_ID = re.compile("[0-9a-f]{40}")


def blob_id(data: bytes) -> str:
    """Return the id that `git hash-object` gives to `data`."""
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


class Blobs:
    """The file contents that a session's log refers to.

    They lie in `outputs_folder`, so forks share them and they are deleted with the session.
    Nothing is created before the first `put`.
    """

    def __init__(self, outputs_folder: Path) -> None:
        self.folder = outputs_folder / STORE_NAME / "blobs"

    def put(self, data: bytes) -> str:
        """Store `data`, whole or not at all, and return its id. Raises `OSError` if it cannot."""
        return self._put(data, waits_for_disk=True)

    def put_all(self, contents: Iterable[bytes]) -> None:
        """Store many blobs without waiting for the disk, which could take seconds."""
        for data in contents:
            self._put(data, waits_for_disk=False)

    def get(self, blob: str) -> bytes | None:
        """Return the bytes with this id, or None if they are missing or damaged."""
        if not _ID.fullmatch(blob):
            return None
        try:
            data = zlib.decompress(self._path(blob).read_bytes())
        except (OSError, zlib.error):
            return None
        return data if blob_id(data) == blob else None

    def _put(self, data: bytes, *, waits_for_disk: bool) -> str:
        blob = blob_id(data)
        if self.get(blob) is None:
            if not self.folder.parent.exists():
                tidy(self.folder.parent)
            path, packed = self._path(blob), zlib.compress(data, 1)
            create_whole(path, packed, drafts=self.folder, waits_for_disk=waits_for_disk)
        return blob

    def _path(self, blob: str) -> Path:
        return self.folder / blob[:2] / blob[2:]
