"""Converts between the text in an editor's buffers and the bytes of the files on disk.

Editors drop a byte order mark and may change line ends, so neither counts as an unsaved change.
"""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from hookline.core.buffers import Buffers
from hookline.core.errors import ToolError
from hookline.core.files import real_path
from hookline.tools.files.text_file import UNDECODABLE, TextFile, is_mostly_crlf


async def unsaved_files(buffers: Buffers | None, paths: Iterable[Path]) -> dict[Path, TextFile]:
    """Return those of `paths` that have unsaved changes, by real path, as they would be saved."""
    if not buffers:
        return {}
    found = {real_path(path): await _unsaved(buffers, path) for path in dict.fromkeys(paths)}
    return {path: file for path, file in found.items() if file}


async def _unsaved(buffers: Buffers, path: Path) -> TextFile | None:
    try:
        saved = await asyncio.to_thread(TextFile.read, path)
    except FileNotFoundError:
        saved = TextFile("")
    except (ToolError, OSError):  # The caller meets the same error on disk, and reports it.
        return None
    if UNDECODABLE.search(saved.text) or (text := await buffers.read(path)) is None:
        return None
    text = text.removeprefix("\ufeff") if saved.mark else text
    plain = text.replace("\r\n", "\n")
    if plain == saved.text.replace("\r\n", "\n"):
        buffers.saved[real_path(path)] = hash(plain)
    if buffers.saved.get(real_path(path)) == hash(plain):
        return None
    if "\r\n" not in text and is_mostly_crlf(saved.text):
        text = text.replace("\n", "\r\n")
    return TextFile(text, saved.mark)


def text_for_editor(path: Path, data: bytes) -> str | None:
    """Return a file's bytes as text, or None if an editor could not be given them unharmed."""
    try:
        text = TextFile.decode(path, data).text
    except ToolError:
        return None
    return None if UNDECODABLE.search(text) else text
