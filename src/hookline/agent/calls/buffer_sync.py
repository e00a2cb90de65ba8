"""Keeps an editor's buffers in step with the changes that are made to files on disk."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from hookline.core.buffers import Buffers
from hookline.core.errors import ToolError
from hookline.core.file_writer import FileWriter
from hookline.core.files import bytes_if_present, real_path
from hookline.core.threads import in_thread_to_the_end
from hookline.tools.files.text_file import TextFile
from hookline.tools.files.unsaved import text_for_editor


@asynccontextmanager
async def saving(unsaved: Mapping[Path, TextFile], writer: FileWriter) -> AsyncIterator[None]:
    """Save the user's unsaved text, so that an undo of the block's change goes back to it.

    If the block is refused with a `ToolError`, the files are put back.
    """
    originals: dict[Path, bytes | None] = {}

    def save() -> None:
        for path, file in unsaved.items():
            try:
                original = bytes_if_present(path)
                writer.write(path, file.encode(file.text))
            except OSError as error:
                raise ToolError(f"{path.name} cannot be saved: {error.strerror}.") from None
            originals[path] = original

    try:
        if unsaved:
            await in_thread_to_the_end(save)
        yield
    except ToolError:
        for path, original in originals.items():
            _put_back(path, original, writer)
        raise


@asynccontextmanager
async def through_editor(
    buffers: Buffers | None, contents: Mapping[Path, bytes], writer: FileWriter
) -> AsyncIterator[None]:
    """Give the editor the new `contents` before the block writes them, and undo that if it fails.

    The editor goes first, so that it never sees a file change under a buffer that it then edits.
    """
    async with AsyncExitStack() as undo:
        for path, data in contents.items():
            if buffers and (text := text_for_editor(path, data)) is not None:
                original = await asyncio.to_thread(bytes_if_present, path)
                await buffers.write(path, text)
                undo.push_async_callback(_take_back, buffers, path, original, writer)
        try:
            yield
        except asyncio.CancelledError:  # The block's writes run to their end all the same.
            undo.pop_all()
            raise
        undo.pop_all()


async def refresh(buffers: Buffers, path: Path, writer: FileWriter) -> None:
    """Make the editor show a file as it now is on disk."""
    if path.is_symlink():
        return
    with suppress(ToolError, OSError):
        data = path.read_bytes()
        if (text := text_for_editor(path, data)) is not None:
            await buffers.write(path, text)
            if path.read_bytes() != data:  # The editor has saved it with other line ends.
                writer.write(path, data)


async def _take_back(
    buffers: Buffers, path: Path, original: bytes | None, writer: FileWriter
) -> None:
    with suppress(ToolError):
        await buffers.write(path, text_for_editor(path, original or b"") or "")
    buffers.saved.pop(real_path(path), None)  # That text may be unsaved again.
    _put_back(path, original, writer)


def _put_back(path: Path, original: bytes | None, writer: FileWriter) -> None:
    with suppress(OSError):  # The error that led here is the one to report.
        if original is None:
            path.unlink()
        else:
            writer.write(path, original)
