"""Stores the messages that the user has typed, for the Up key and for search."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.history import History

from hookline.core.files import make_private_folder, open_regular
from hookline.core.secrets import Secrets

_BYTES_READ = 2**19


class StoredHistory(History):
    """The input history, as a file with one JSON string a line.

    It is only a convenience, so a failure to read or write it is ignored.
    """

    def __init__(self, path: Path, secrets: Secrets) -> None:
        super().__init__()
        self._path = path
        self._secrets = secrets

    def load_history_strings(self) -> Iterator[str]:
        with suppress(OSError), open_regular(self._path) as file:
            file.seek(max(0, self._path.stat().st_size - _BYTES_READ))
            for line in reversed(file.readlines()):
                with suppress(ValueError):
                    yield str(json.loads(line))

    def store_string(self, string: str) -> None:
        with suppress(OSError):
            make_private_folder(self._path.parent)
            with open(
                self._path, "a", opener=lambda name, flags: os.open(name, flags, 0o600)
            ) as file:
                file.write(json.dumps(self._secrets.mask(string)) + "\n")
