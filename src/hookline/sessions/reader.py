"""Reads a session log back. Where the file is damaged, only the damaged records are lost."""

import mmap
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO, get_args

import msgspec
from msgspec import Struct

from hookline.core.errors import HooklineError
from hookline.core.files import open_regular, short_path
from hookline.sessions.history import History
from hookline.sessions.records import FORMAT_VERSION, Checkpoint, Entry, Header

LONGEST_HEADER = 2**14
_BOM = b"\xef\xbb\xbf"
_CHECKPOINT = b'\n{"type":"checkpoint"'
_RECORD_END = re.compile(rb'(?<=\+00:00"\})')
_RECORD_START = re.compile(rb'\{"type":"')
_MAX_STARTS_TRIED = 200
_UNREADABLE = (ValueError, RecursionError)


class _Kind(Struct):
    """The fields that can be read from a record of any type and any format version."""

    type: str
    version: int = FORMAT_VERSION


_decode_entry = msgspec.json.Decoder(Entry).decode
_decode_kind = msgspec.json.Decoder(_Kind).decode
_KNOWN_TYPES = {kind.__struct_config__.tag for kind in get_args(Entry)}


class Line(Struct, frozen=True):
    """One intact record of a log, both parsed and as it was written."""

    entry: Entry | None
    """The parsed record, or None if its type was added by a later release."""
    data: bytes


class Reloaded(Struct, frozen=True):
    """A session as it was read from its log, with the numbers of any damaged lines."""

    header: Header | None
    history: History
    damaged_lines: list[int]


def parse(data: bytes) -> Line | None:
    """Return the record in `data`, or None if it is damaged."""
    data = data.removeprefix(_BOM).strip()
    with suppress(*_UNREADABLE):
        return Line(_decode_entry(data), data + b"\n")
    with suppress(*_UNREADABLE):
        if _decode_kind(data).type not in _KNOWN_TYPES:
            return Line(None, data + b"\n")
    return None


def refuse_if_newer(version: int, path: Path) -> None:
    """Raise `HooklineError` if `version` is a format that only a later release can read."""
    if version > FORMAT_VERSION:
        raise HooklineError(
            f"{short_path(path)} has format version {version}, and this Hookline reads up to "
            f"{FORMAT_VERSION}. Upgrade Hookline to open it."
        )


def reload(path: Path) -> Reloaded:
    """Read a session from its last intact checkpoint on, however long the log is before that."""
    history, damaged = History(), []
    with open_regular(path) as file:
        if header := _header(file, path):
            history.apply(header)
        start = file.seek(_last_checkpoint(file))
        for number, data in enumerate(file, 1):
            for line in _records_in(data):
                if line is None:
                    damaged.append(number)
                    # A line with no end was never fully written, so no call started after it.
                    if data.endswith(b"\n"):
                        history.note_damage()
                elif line.entry:
                    history.apply(line.entry)
        skipped = _lines_before(file, start) if damaged else 0
    return Reloaded(header, history, [skipped + number for number in damaged])


def all_lines(path: Path) -> tuple[list[Line], int]:
    """Return every intact record after the header, and the number of damaged ones."""
    with open_regular(path) as file:
        _header(file, path)
        file.seek(0)
        lines = [line for data in file for line in _records_in(data)]
    intact = [line for line in lines if line and not isinstance(line.entry, Header)]
    return intact, lines.count(None)


def read_header(path: Path) -> Header | None:
    """Return the header of a log, or None if it is damaged."""
    with open_regular(path) as file:
        return _header(file, path)


def _header(file: BinaryIO, path: Path) -> Header | None:
    data = file.readline(LONGEST_HEADER).removeprefix(_BOM)
    with suppress(*_UNREADABLE):  # A later format may have another header.
        refuse_if_newer(_decode_kind(data).version, path)
    line = parse(data)
    return line.entry if line and isinstance(line.entry, Header) else None


def _last_checkpoint(file: BinaryIO) -> int:
    """Return the offset of the last intact checkpoint, or 0 if there is none."""
    if not (end := file.seek(0, 2)):
        return 0
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        while (end := data.rfind(_CHECKPOINT, 0, end)) >= 0:
            file.seek(end + 1)
            if (line := parse(file.readline())) and isinstance(line.entry, Checkpoint):
                return end + 1
    return 0


def _records_in(data: bytes) -> Iterator[Line | None]:
    """Yield the records in one line of the file, with None for each damaged part.

    A line can hold several records if a line break was lost.
    """
    if line := parse(data):
        yield line
        return
    for piece in filter(bytes.strip, _RECORD_END.split(data)):
        line = _record_at_end_of(piece)
        if not line or line.data[:-1] != piece:
            yield None
        if line:
            yield line


def _record_at_end_of(piece: bytes) -> Line | None:
    """Return the intact record with which `piece` ends, if there is one."""
    if not piece.endswith(b'+00:00"}'):
        return None
    for start in islice(_RECORD_START.finditer(piece), _MAX_STARTS_TRIED):
        if line := parse(piece[start.start() :]):
            return line
    return None


def _lines_before(file: BinaryIO, offset: int) -> int:
    """Count the lines before `offset`, reading one mebibyte at a time."""
    file.seek(0)
    sizes = (min(2**20, offset - at) for at in range(0, offset, 2**20))
    return sum(file.read(size).count(b"\n") for size in sizes)
