"""The tool that shows one file."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TextIO

from msgspec import Meta

from hookline.core.buffers import Buffers
from hookline.core.errors import ToolError
from hookline.core.files import absolute_path, open_regular, real_path
from hookline.core.images import MAX_SOURCE_BYTES, image_format, image_of
from hookline.core.messages import Image
from hookline.core.text import plural
from hookline.core.threads import Cancellation, in_thread
from hookline.core.tool import Access, Arguments, Tool, ToolContext, ToolOutput
from hookline.core.tool_data import FileText
from hookline.tools.files.seen import SeenFiles
from hookline.tools.files.text_file import open_text
from hookline.tools.files.unsaved import unsaved_files

LONGEST_LINE = 2000


class ReadArguments(Arguments, frozen=True):
    path: str
    offset: Annotated[int, Meta(ge=0, description="Lines to skip")] = 0
    limit: Annotated[int, Meta(ge=1, description="Lines to show")] = 2000


class ReadFile(Tool[ReadArguments]):
    """Shows a page of a text file, or an image, and notes that the model has seen it."""

    name = "read_file"
    description = "Read a text file with line numbers, or an image."
    arguments = ReadArguments
    runs_together = True

    def __init__(self, seen: SeenFiles, buffers: Buffers | None = None) -> None:
        self._buffers = buffers
        self._seen = seen

    def title(self, args: ReadArguments) -> str:
        return f"Read {args.path}"

    def touches(self, args: ReadArguments, context: ToolContext) -> list[Access]:
        return [Access("fs_read", str(absolute_path(args.path, context.root)))]

    async def run(self, args: ReadArguments, context: ToolContext) -> ToolOutput:
        path = absolute_path(args.path, context.root)
        if path.is_dir():
            raise ToolError(f"{args.path} is a folder. Use list_directory.")
        unsaved = (await unsaved_files(self._buffers, [path])).get(real_path(path))

        def read(cancellation: Cancellation) -> ToolOutput:
            if unsaved:
                self._seen.remember_content(path, unsaved.encode(unsaved.text))
                lines = _lines(io.StringIO(unsaved.text), cancellation)
                return _page(lines, args, context.outputs.limit)
            self._seen.remember(path)
            # A command may have printed anything, and its saved output must still be readable.
            is_output = real_path(path).parent == real_path(context.outputs.folder)
            if not is_output and (image := read_image(path)):
                return ToolOutput(f"{args.path} is an image ({image.media_type}).", (image,))
            with open_text(path, as_utf8=is_output) as file:
                return _page(_lines(file, cancellation), args, context.outputs.limit)

        return await in_thread(read)


def read_image(path: Path) -> Image | None:
    """Return the file as an image that fits, or None if it is not one. Raises `ToolError`."""
    with open_regular(path) as file:
        start = file.read(12)
        return image_of(start + file.read(MAX_SOURCE_BYTES)) if image_format(start) else None


def _lines(file: TextIO, cancellation: Cancellation) -> Iterator[str]:
    """Yield each line without its end. Only the start of a long line is ever in memory."""
    pieces = cancellation.watching(iter(lambda: file.readline(LONGEST_LINE), ""))
    for start in pieces:
        piece, left_out = start, 0
        while not piece.endswith("\n") and (piece := next(pieces, "")):
            left_out += len(piece.rstrip("\r\n"))
        line = start.removesuffix("\n").removesuffix("\r")
        yield f"{line} [{left_out:,} more characters]" if left_out else line


def _page(lines: Iterator[str], args: ReadArguments, room: int) -> ToolOutput:
    shown: list[str] = []
    plain: list[str] = []
    number = 0
    for number, line in enumerate(lines, 1):
        if number <= args.offset:
            continue
        numbered = f"{number}\t{line}"
        room -= len(numbered) + 1
        if shown and (len(shown) == args.limit or room < 0):
            shown.append(f"[The file goes on. To continue, use offset {number - 1}.]")
            break
        shown.append(numbered)
        plain.append(line)
    text = "\n".join(shown) or f"[Nothing to show: the file has {plural(number, 'line')}.]"
    return ToolOutput(text, data=FileText("\n".join(plain)))
