"""A Markdown file, split into its YAML front matter and its body."""

import re
from pathlib import Path

from msgspec import Struct

from hookline.core.diagnostics import Findings, Place, unusable
from hookline.kiro.nodes import Node, read_source
from hookline.kiro.yaml_reader import parse_yaml

# A document may also start with a horizontal rule, so the next line must look like YAML.
_OPENING = re.compile(r"(\s*)---[ \t]*\n(?=(?:[ \t]*(?:#.*)?\n)*+(?:\s*[\w$\"'.-]+ *:|\s*\{|---))")
_CLOSING = re.compile(r"^---[ \t]*$\n?", re.MULTILINE)


class Markdown(Struct, frozen=True):
    front_matter: Node | None
    body: str
    """Trimmed, with LF line ends."""
    body_place: Place


def read_markdown(path: Path, findings: Findings) -> Markdown:
    """Raises `ConfigError`."""
    text = re.sub("\r\n?", "\n", read_source(path))
    front_matter, start = None, 0
    if opening := _OPENING.match(text):
        line = opening[0].count("\n")
        if not (closing := _CLOSING.search(text, opening.end())):
            message, fix = "The front matter is never closed.", "End it with a line of '---'."
            raise unusable("front-matter", Place(path, line), message, fix)
        if opening[1]:
            message = "Kiro sees front matter only at the very start of the file."
            findings.warning("front-matter", Place(path), message, "Remove the space before it.")
        front_matter = parse_yaml(text[opening.end() : closing.start()], path, findings, line + 1)
        start = closing.end()
    start = len(text) - len(text[start:].lstrip())
    return Markdown(
        front_matter, text[start:].rstrip(), Place(path, text.count("\n", 0, start) + 1)
    )
