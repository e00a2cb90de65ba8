"""Keeps the names that users give to sessions, and the new folders of those that moved.

They are kept outside the logs, so that a listing reads only the first line of each log.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hookline.core.errors import HooklineError
from hookline.core.files import (
    locked_folder,
    make_private_folder,
    open_regular,
    short_path,
    write_atomically,
)
from hookline.core.text import encode_json


class Label(Struct, frozen=True, omit_defaults=True):
    """What has been said about a session since its header was written."""

    name: str = ""
    cwd: str = ""
    """The folder that took the session over when its own was gone."""


class Labels:
    """The labels of all sessions, in one JSON file."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> dict[str, Label]:
        """Return the labels by session id. A damaged file must not hide the sessions themselves."""
        with suppress(OSError, ValueError):
            return self._parse()
        return {}

    def damage(self) -> str:
        """Return a sentence on why the labels cannot be parsed, or "" if they can."""
        try:
            with suppress(OSError):
                self._parse()
        except ValueError as error:
            return self._damaged(error)
        return ""

    def change(self, ids: Iterable[str], **fields: str) -> None:
        """Set `fields` in the labels of these sessions. Raises `HooklineError` if that fails."""
        shown = short_path(self._path)
        try:
            make_private_folder(self._path.parent)
            # The folder is locked, since the file is replaced with each change.
            with locked_folder(self._path.parent, wait=True):
                labels = self._parse()
                labels |= {id: replace(labels.get(id, Label()), **fields) for id in ids}
                kept = {id: label for id, label in labels.items() if label != Label()}
                write_atomically(self._path, encode_json(kept), new_mode=0o600)
        except OSError as error:
            raise HooklineError(f"Cannot write {shown}: {error.strerror}.") from None
        except ValueError as error:
            raise HooklineError(self._damaged(error)) from None

    def _damaged(self, error: ValueError) -> str:
        return f"{short_path(self._path)} is damaged ({error}). Repair or delete it."

    def _parse(self) -> dict[str, Label]:
        with suppress(FileNotFoundError), open_regular(self._path) as file:
            return msgspec.json.decode(file.read().decode("utf-8-sig"), type=dict[str, Label])
        return {}
