"""Remembers files as the model last saw them, so that it cannot overwrite what it has not seen."""

from pathlib import Path

from hookline.core.files import open_regular, real_path
from hookline.tools.files.text_file import MAX_EDIT_BYTES


class SeenFiles:
    def __init__(self) -> None:
        self._fingerprints: dict[Path, tuple[int, int]] = {}

    def remember(self, path: Path) -> None:
        path = real_path(path)
        self._fingerprints[path] = _fingerprint(path)

    def has_changed(self, path: Path) -> bool:
        path = real_path(path)
        seen = self._fingerprints.get(path)
        return seen is not None and path.is_file() and seen != _fingerprint(path)


def _fingerprint(path: Path) -> tuple[int, int]:
    """By content, since two writes can share a timestamp and `touch` changes nothing."""
    with open_regular(path) as file:
        return path.stat().st_size, hash(file.read(MAX_EDIT_BYTES))
