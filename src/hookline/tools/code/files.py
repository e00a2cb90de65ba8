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
MOST_NOTES = 10
LANGUAGES = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
}
Sources = Iterator[tuple[Path, "Source"]]


def language_of(path: str) -> str | None:
    return LANGUAGES.get(os.path.splitext(path)[1].lower())


def in_language(paths: list[str], given: str | None) -> list[str]:
    wanted = LANGUAGES.get(f".{given}".lower(), (given or "").lower())
    names = {wanted} if wanted else set(LANGUAGES.values())
    if wanted == "typescript":
        names.add("tsx")
    return [path for path in paths if language_of(path) in names]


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
