"""Reads a file as text that can be turned back into exactly the bytes it came from."""

import codecs
import io
import re
from pathlib import Path

from msgspec import Struct

from hookline.core.errors import ToolError
from hookline.core.files import open_regular

MAX_EDIT_BYTES = 16 * 2**20
_SNIFF_BYTES = 8192

UNDECODABLE = re.compile("[\udc80-\udcff]")
"""Matches a byte that is not UTF-8, as `surrogateescape` keeps it. The model sees U+FFFD."""

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
    b"": "utf-8",
}


def _replace_each_byte(error: UnicodeError) -> tuple[str, int]:
    """Give one U+FFFD for each bad byte. "replace" merges some, so copied text would not match."""
    assert isinstance(error, UnicodeDecodeError)
    return "\ufffd" * (error.end - error.start), error.end


codecs.register_error("hookline.replace", _replace_each_byte)


class NotTextError(ToolError):
    """A file that was to be read as text is binary."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path.name} is a binary file. Use execute_bash to work with it.")


def _mark_of(path: Path, start: bytes) -> bytes:
    mark = next(mark for mark in _MARKS if start.startswith(mark))
    if _MARKS[mark] == "utf-8" and b"\0" in start[:_SNIFF_BYTES]:
        raise NotTextError(path)
    return mark


def as_seen(text: str) -> str:
    """Return a file's text as the model sees it, with U+FFFD for each byte that is not UTF-8."""
    return UNDECODABLE.sub("\ufffd", text)


def is_mostly_crlf(text: str) -> bool:
    return 2 * text.count("\r\n") > text.count("\n")


def has_mark(path: Path) -> bool:
    """Tell whether a file starts with a byte order mark, without reading the rest of it."""
    with open_regular(path) as file:
        return bool(_mark_of(path, file.read(len(codecs.BOM_UTF32))))


def open_text(path: Path, *, as_utf8: bool = False) -> io.TextIOWrapper:
    """Open a text file of any size for reading. Only LF ends a line, as for git and grep."""
    file = open_regular(path)
    try:
        mark = b"" if as_utf8 else _mark_of(path, file.read(_SNIFF_BYTES))
    except NotTextError:
        file.close()
        raise
    file.seek(len(mark))
    return io.TextIOWrapper(file, _MARKS[mark], errors="hookline.replace", newline="\n")


class TextFile(Struct, frozen=True):
    """The whole text of a file, and the byte order mark that tells its encoding."""

    text: str
    mark: bytes = b""

    @classmethod
    def read(cls, path: Path) -> "TextFile":
        with open_regular(path) as file:
            data = file.read(MAX_EDIT_BYTES + 1)
        if len(data) > MAX_EDIT_BYTES:
            limit = f"{MAX_EDIT_BYTES // 2**20} MiB"
            raise ToolError(f"{path.name} is over {limit}. Use execute_bash to change it.")
        return cls.decode(path, data)

    @classmethod
    def decode(cls, path: Path, data: bytes) -> "TextFile":
        """Return the text of `data`, the bytes of the file at `path`. Raises `NotTextError`."""
        mark = _mark_of(path, data)
        try:
            return cls(data[len(mark) :].decode(_MARKS[mark], "surrogateescape"), mark)
        except UnicodeDecodeError:
            raise NotTextError(path) from None

    def encode(self, text: str) -> bytes:
        """Return `text` in this file's encoding."""
        if self.mark and not self.text.startswith("\ufeff"):
            text = text.removeprefix("\ufeff")  # One mark is enough.
        try:
            return self.mark + text.encode(_MARKS[self.mark], "surrogateescape")
        except UnicodeEncodeError:
            raise ToolError(f"The file is damaged {_MARKS[self.mark]}; use execute_bash.") from None
