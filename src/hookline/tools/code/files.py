"""Chooses the files that the `code` tool reads, and parses them one by one."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hookline.core.errors import ToolError
from hookline.tools.files.text_file import UNDECODABLE, TextFile

if TYPE_CHECKING:
    from ast_grep_py import SgNode

    from hookline.tools.code.syntax import Source

MAX_SOURCE_BYTES = 2**20
MAX_LINES = 200
MOST_NOTES = 10
_SUFFIXES = {
    "python": ".py .pyi",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "bash": ".sh .bash",
    "c": ".c",
    "cpp": ".h .cc .cpp .cxx .hh .hpp .hxx",
    "csharp": ".cs",
    "elixir": ".ex .exs",
    "kotlin": ".kt .kts",
    "lua": ".lua",
    "php": ".php",
    "ruby": ".rb",
    "scala": ".scala",
    "swift": ".swift",
}
LANGUAGES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_OTHER_NAMES = {"c++": "cpp", "c#": "csharp", "shell": "bash", "golang": "go"}
_SHARED_SUFFIXES = {"typescript": ".tsx", "c": ".h"}
"""The files that belong to a language although another grammar reads them."""
Sources = Iterator[tuple[Path, "Source"]]


def language_of(path: str) -> str | None:
    return LANGUAGES.get(os.path.splitext(path)[1].lower())


def in_language(paths: list[str], given: str | None) -> list[str]:
    """Keep the source files, or those of the language that is `given` by its name or a suffix."""
    if not given:
        return [path for path in paths if language_of(path)]
    name = given.lower()
    name = _OTHER_NAMES.get(name) or LANGUAGES.get(f".{name}", name)
    shared = _SHARED_SUFFIXES.get(name, ())
    return [path for path in paths if language_of(path) == name or path.lower().endswith(shared)]


def parsed(paths: Iterator[str], notes: list[str], needle: str = "") -> Sources:
    """Parse the files that contain `needle`, and add a note for each that cannot be read."""
    from hookline.tools.code.syntax import Source  # The parsers are large.

    for path in map(Path, paths):
        text = None
        with suppress(OSError, ToolError):
            text = TextFile.read(path).text if path.stat().st_size <= MAX_SOURCE_BYTES else None
        if text is None or UNDECODABLE.search(text):
            notes.append(
                f"[{path.name} was skipped: it is over 1 MiB, or not readable as Unicode.]"
            )
        elif needle.lower() in text.lower():
            yield path, Source(text, language_of(str(path)) or "")


def matching(sources: Sources, pattern: str) -> Iterator[tuple[Path, "Source", list["SgNode"]]]:
    """Yield each file's matches. Among several languages, the pattern need only be valid in one."""
    refusal, is_valid = None, False
    for path, source in sources:
        try:
            matches, is_valid = source.matches(pattern), True
        except ToolError as error:
            refusal, matches = error, []
        if matches:
            yield path, source, matches
    if refusal and not is_valid:
        raise refusal
