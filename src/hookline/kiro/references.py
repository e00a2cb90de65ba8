"""Finds the `#[[file:PATH:7-30]]` and `#[[folder:PATH]]` references in steering and AGENTS.md."""

import re
from pathlib import Path

from msgspec import Struct

from hookline.core.diagnostics import Place
from hookline.core.lazy_pattern import LazyPattern
from hookline.kiro.documents import Document
from hookline.kiro.homes import Homes

_REFERENCE = LazyPattern(
    r"#\[\[(?P<kind>file|folder): *(?P<path>(?:[^\[\]\n]|\[[^\[\]\n]*\]){1,1000}?)"
    r"(?::(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?)? *\]\]",
    re.IGNORECASE,
)


class Reference(Struct, frozen=True):
    """A file, a range of its lines, or a folder that a document brings into the context."""

    path: str
    is_folder: bool
    lines: tuple[int, int] | None


def references_in(document: Document) -> dict[Reference, Place]:
    """Return each reference in a document, with the place where it first appears.

    Examples of the syntax, such as `#[[file:<path>]]`, are skipped.
    """
    found: dict[Reference, Place] = {}
    for number, line in enumerate(document.body.split("\n"), document.place.line):
        for match in _REFERENCE.finditer(line):
            first, last = match["first"], match["last"] or match["first"]
            lines = (int(first), int(last)) if first else None
            if "<" not in match["path"]:
                reference = Reference(match["path"], match["kind"].lower() == "folder", lines)
                found.setdefault(reference, Place(document.path, number))
    return found


def reference_base(document: Document, homes: Homes) -> Path:
    """Return the folder from which the document's relative references start."""
    if document.path.name == "AGENTS.md":
        return document.path.parent
    return homes.kiro / "steering" if document.scope == "global" else homes.root
