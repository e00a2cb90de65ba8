"""Remembers files as the model last saw them, so that it cannot overwrite what it has not seen."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path

from hookline.core.files import open_regular, real_path
from hookline.tools.files.text_file import MAX_EDIT_BYTES

_UNREAD = ":unread"
"""Ends the digest of a file that the model has edited without ever reading it."""


class SeenFiles:
    """The digest of each file that the model has read or written, by its real path.

    Digests are stored in the session's log, so they must be the same in every process.
    """

    def __init__(self) -> None:
        self._digests: dict[str, str] = {}

    def remember(self, path: Path) -> None:
        self._digests[str(real_path(path))] = _digest_of_file(path)

    def remember_content(self, path: Path, content: bytes, *, is_read: bool = True) -> None:
        digest = _digest(len(content), content)
        self._digests[str(real_path(path))] = digest if is_read else digest + _UNREAD

    def has_read(self, path: Path) -> bool:
        """Tell whether the model has read the file, or has written all of it."""
        return not self._digests.get(str(real_path(path)), _UNREAD).endswith(_UNREAD)

    def restore(self, digests: Mapping[str, str]) -> None:
        """Take up the digests that a stored session holds."""
        self._digests.update(digests)

    def digests_of(self, paths: Iterable[Path]) -> dict[str, str]:
        """Return the digests of those of `paths` that the model has seen."""
        names = (str(real_path(path)) for path in paths)
        return {name: self._digests[name] for name in names if name in self._digests}

    def has_changed(self, path: Path, unsaved: bytes | None = None) -> bool:
        """Tell whether the model has seen the file, and it or its `unsaved` buffer now differs."""
        seen = self._digests.get(str(real_path(path)))
        if seen is not None and unsaved is not None:
            return seen.removesuffix(_UNREAD) != _digest(len(unsaved), unsaved)
        if seen is None or not path.is_file():
            return False
        return seen.removesuffix(_UNREAD) != _digest_of_file(path)


def _digest_of_file(path: Path) -> str:
    with open_regular(path) as file:
        return _digest(path.stat().st_size, file.read(MAX_EDIT_BYTES))


def _digest(size: int, content: bytes) -> str:
    """Hash the content, since two writes can share a timestamp and `touch` changes nothing."""
    return f"{size}:{sha256(content[:MAX_EDIT_BYTES]).hexdigest()[:32]}"
