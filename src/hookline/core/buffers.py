"""Defines how Hookline reaches the files that the user has open in an editor."""

from pathlib import Path
from typing import Protocol


class Buffers(Protocol):
    """An editor's view of the files, which includes changes that are not saved yet."""

    saved: dict[Path, int]
    """The hash of each buffer, by real path, from when it last agreed with the disk.

    A buffer that still has that text is not unsaved: the editor has yet to notice a change on disk.
    """

    async def read(self, path: Path) -> str | None:
        """Return the editor's text of a file, or None if it has none to give."""

    async def write(self, path: Path, text: str) -> None:
        """Give the editor a file's new text. Raises `ToolError` if it refuses."""
