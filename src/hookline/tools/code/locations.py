"""Lists the places that a language server names, without those that the rules hide."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from hookline.core.errors import ToolError
from hookline.core.files import real_path, short_path
from hookline.core.text import one_line
from hookline.core.tool import ToolContext
from hookline.tools.code.files import MAX_LINES
from hookline.tools.files.listing import left_out_note
from hookline.tools.files.text_file import TextFile, as_seen
from hookline.tools.lsp.protocol import Position, Range, TextIndex, path_of


class Location(Struct, frozen=True, rename="camel"):
    """The protocol's `Location`, or its `LocationLink`, whose fields start with `target`."""

    uri: str = ""
    range: Range | None = None
    target_uri: str = ""
    target_selection_range: Range | None = None

    @property
    def address(self) -> str:
        return self.target_uri or self.uri

    @property
    def start(self) -> Position:
        found = self.target_selection_range or self.range
        return found.start if found else Position(0, 0)


def file_at(uri: str) -> Path | None:
    """Return the real path of a URI, or None if it names no file, such as a class in a JAR."""
    path = path_of(uri)
    return path and real_path(path)


def files_of(locations: Iterable[Location]) -> set[Path]:
    return set(filter(None, map(file_at, {location.address for location in locations})))


def hidden_among(paths: Iterable[Path], context: ToolContext) -> set[Path]:
    return {path for path in paths if context.hidden_in(str(path.parent), [path.name])}


def listed(locations: Iterable[Location], context: ToolContext) -> list[str]:
    """Return a line for each place, in order, and notes on what is left out."""
    places: dict[Path | str, set[Position]] = {}
    for location in locations:
        places.setdefault(file_at(location.address) or location.address, set()).add(location.start)
    hidden = hidden_among((file for file in places if isinstance(file, Path)), context)
    shown = sorted(places.keys() - hidden, key=str)
    lines: list[str] = []
    for file in shown:
        if len(lines) < MAX_LINES:
            lines += _lines_for(file, sorted(places[file]), context.root)
    if (count := sum(len(places[file]) for file in shown)) > MAX_LINES:
        lines[MAX_LINES:] = [f"[Stopped at {MAX_LINES} of {count} places.]"]
    return lines + left_out_note(len(hidden))


def _lines_for(file: Path | str, positions: list[Position], root: Path) -> list[str]:
    """Quote only files in the workspace, since reading another may need an approval."""
    name = short_path(file, root) if isinstance(file, Path) else one_line(file)
    if isinstance(file, Path) and file.is_relative_to(root):
        with suppress(OSError, ToolError):
            text = as_seen(TextFile.read(file).text)
            rows, places = text.split("\n"), map(TextIndex(text).row_and_column, positions)
            return [
                f"{name}:{row}:{column}: {one_line(rows[row - 1], 200)}" for row, column in places
            ]
    return [f"{name}:{at.line + 1}:{at.character + 1}" for at in positions]
