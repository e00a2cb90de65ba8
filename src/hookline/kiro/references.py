"""`#[[file:PATH:7-30]]` and `#[[folder:PATH]]`, as steering and AGENTS.md write them."""

import re
from pathlib import Path

from hookline.kiro.documents import Document
from hookline.kiro.homes import Homes

REFERENCE = re.compile(
    r"#\[\[(?P<kind>file|folder): *(?P<path>(?:[^\[\]\n]|\[[^\[\]\n]*\]){1,1000}?)"
    r"(?::(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?)? *\]\]",
    re.IGNORECASE,
)


def reference_base(document: Document, homes: Homes) -> Path:
    if document.path.name == "AGENTS.md":
        return document.path.parent
    return homes.kiro / "steering" if document.scope == "global" else homes.root
