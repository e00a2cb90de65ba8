"""Reads a log back. Damage costs only the records that it touched."""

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
_STARTS_TRIED = 200
_UNREADABLE = (ValueError, RecursionError)


class _Kind(Struct):
    type: str
    version: int = FORMAT_VERSION


_entry = msgspec.json.Decoder(Entry).decode
_kind = msgspec.json.Decoder(_Kind).decode
_KNOWN = {kind.__struct_config__.tag for kind in get_args(Entry)}


class Line(Struct, frozen=True):
    entry: Entry | None
    """None for a type that a later release added."""
    data: bytes


class Reloaded(Struct, frozen=True):
    header: Header | None
    history: History
    damaged_lines: list[int]


def parse(data: bytes) -> Line | None:
    """None if it is damaged."""
    data = data.removeprefix(_BOM).strip()
    with suppress(*_UNREADABLE):
        return Line(_entry(data), data + b"\n")
    with suppress(*_UNREADABLE):
        if _kind(data).type not in _KNOWN:
            return Line(None, data + b"\n")
    return None


def refuse_if_newer(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise HooklineError(
            f"{short_path(path)} has format version {version}, and this Hookline reads up to "
            f"{FORMAT_VERSION}. Upgrade Hookline to open it."
        )


def reload(path: Path) -> Reloaded:
    """Reads from the last sound checkpoint on, however long the log is before it."""
    history, damaged = History(), []
    with open_regular(path) as file:
        if header := _header(file, path):
            history.apply(header)
        start = file.seek(_last_checkpoint(file))
        for number, data in enumerate(file, 1):
            for line in _records_in(data):
                if line is None:
                    damaged.append(number)
                    if data.endswith(b"\n"):  # A write that never finished announced nothing.
                        history.note_damage()
                elif line.entry:
                    history.apply(line.entry)
        skipped = _lines_before(file, start) if damaged else 0
    return Reloaded(header, history, [skipped + number for number in damaged])


def all_lines(path: Path) -> tuple[list[Line], int]:
    """Every sound record after the header, and how many are damaged."""
    with open_regular(path) as file:
        _header(file, path)
        file.seek(0)
        lines = [line for data in file for line in _records_in(data)]
    sound = [line for line in lines if line and not isinstance(line.entry, Header)]
    return sound, lines.count(None)


def _header(file: BinaryIO, path: Path) -> Header | None:
    data = file.readline(LONGEST_HEADER).removeprefix(_BOM)
    with suppress(*_UNREADABLE):  # A later format may have another header.
        refuse_if_newer(_kind(data).version, path)
    return line.entry if (line := parse(data)) and isinstance(line.entry, Header) else None


def _last_checkpoint(file: BinaryIO) -> int:
    if not (end := file.seek(0, 2)):
        return 0
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        while (end := data.rfind(_CHECKPOINT, 0, end)) >= 0:
            file.seek(end + 1)
            if (line := parse(file.readline())) and isinstance(line.entry, Checkpoint):
                return end + 1
    return 0


def _records_in(data: bytes) -> Iterator[Line | None]:
    """None stands for damage. A lost line break may have joined sound records to it."""
    if line := parse(data):
        yield line
        return
    for piece in filter(bytes.strip, _RECORD_END.split(data)):
        starts = [match.start() for match in islice(_RECORD_START.finditer(piece), _STARTS_TRIED)]
        tries = starts if piece.endswith(b'+00:00"}') else ()
        line = next(filter(None, (parse(piece[start:]) for start in tries)), None)
        if not line or line.data[:-1] != piece:
            yield None
        if line:
            yield line


def _lines_before(file: BinaryIO, offset: int) -> int:
    file.seek(0)
    sizes = (min(2**20, offset - at) for at in range(0, offset, 2**20))
    return sum(file.read(size).count(b"\n") for size in sizes)
