"""Finds the files of a configuration folder. Links are followed, but never in a circle."""

import os
from collections.abc import Iterator
from pathlib import Path

from hookline.core.diagnostics import Findings, Place

MAX_ENTRIES = 20_000
MAX_FOLDER_DEPTH = 16


def files_under(
    top: Path, suffixes: tuple[str, ...], findings: Findings, depth: int = MAX_FOLDER_DEPTH
) -> list[Path]:
    """Return the files beneath `top` that end in one of the suffixes, in sorted order.

    A pipe or a broken link is listed too, so that the attempt to read it reports the problem.
    """
    found = []
    entries = _entries(str(top), findings, depth, ()) if os.path.lexists(top) else ()
    for count, entry in enumerate(entries):
        if count == MAX_ENTRIES:
            message = f"The folder holds more than {MAX_ENTRIES:,} entries; the rest are not read."
            findings.error("too-large", Place(top), message, "Move out what is not configuration.")
            break
        if entry.name.lower().endswith(suffixes) and not _is_folder(entry):
            found.append(Path(entry.path))
    return found


def _entries(
    folder: str, findings: Findings, depth: int, inside: tuple[tuple[int, int], ...]
) -> Iterator[os.DirEntry[str]]:
    try:
        status = os.stat(folder)
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except OSError as error:
        message, fix = f"The folder cannot be read: {error.strerror}.", "Make it a readable folder."
        findings.error("unreadable-file", Place(Path(folder)), message, fix)
        return
    if (identity := (status.st_dev, status.st_ino)) in inside:
        message = "This link leads back to a folder above it, and is not followed."
        findings.warning("symlink-loop", Place(Path(folder)), message, "Remove the link.")
        return
    for entry in sorted(entries, key=lambda entry: entry.name):
        yield entry
        if depth > 1 and _is_folder(entry) and entry.name != "node_modules":
            yield from _entries(entry.path, findings, depth - 1, (*inside, identity))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """Tell whether an entry is a folder. `DirEntry.is_dir` is faster, but raises on a link loop."""
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
