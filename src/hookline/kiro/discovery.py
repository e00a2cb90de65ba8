"""Finds the files of a configuration folder. Links are followed, but never in a circle."""

import os
from collections.abc import Iterator
from pathlib import Path

from hookline.core.diagnostics import Findings, Place
from hookline.core.files import real_path

MAX_ENTRIES = 20_000
MAX_FOLDER_DEPTH = 16


def files_under(
    top: Path, suffixes: tuple[str, ...], findings: Findings, depth: int = MAX_FOLDER_DEPTH
) -> list[Path]:
    """In sorted order. A pipe or a broken link is listed too, so that reading it says why not."""
    found = []
    for count, path in enumerate(_entries(top, findings, depth, ())):
        if count == MAX_ENTRIES:
            message = f"The folder holds more than {MAX_ENTRIES:,} entries; the rest are not read."
            findings.error("too-large", Place(top), message, "Move out what is not configuration.")
            break
        if path.name.lower().endswith(suffixes) and not os.path.isdir(path):
            found.append(path)
    return found


def _entries(
    folder: Path, findings: Findings, depth: int, inside: tuple[Path, ...]
) -> Iterator[Path]:
    if not os.path.lexists(folder):
        return
    if (real := real_path(folder)) in inside:
        message = "This link leads back to a folder above it, and is not followed."
        findings.warning("symlink-loop", Place(folder), message, "Remove the link.")
        return
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError as error:
        message = f"The folder cannot be read: {error.strerror}."
        findings.error("unreadable-file", Place(folder), message, "Make it a readable folder.")
        return
    for name in names:
        yield folder / name
        if depth > 1 and os.path.isdir(folder / name) and name != "node_modules":
            yield from _entries(folder / name, findings, depth - 1, (*inside, real))
