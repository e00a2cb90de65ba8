"""Splits a Markdown file into its YAML front matter and its body."""

import re
from pathlib import Path

from msgspec import Struct

from hookline.core.diagnostics import ConfigError, Findings, Place, config_error
from hookline.kiro.syntax import loose_yaml
from hookline.kiro.syntax.nodes import Node, read_source
from hookline.kiro.syntax.shapes import Shape
from hookline.kiro.syntax.yaml_reader import parse_yaml

# A document may also start with a horizontal rule, so the next line must look like YAML.
_OPENING = re.compile(
    r"(\s*)---[^\S\n]*\n(?=(?:[ \t]*(?:#.*)?\n)*+(?:\s*[\w$\"'.-]+[^\S\n]*[:\uff1a]|\s*\{|---))"
)
_FENCE = re.compile(r"\s*`{3,}\w*[^\S\n]*\n")
_CLOSING = re.compile(r"^---[^\S\n]*$\n?", re.MULTILINE)
_MISTYPED_CLOSING = re.compile(r"\s*(?:-{2,}|\.{3}|\u2014+)\s*")


class Markdown(Struct, frozen=True):
    """A Markdown file's parsed front matter, if it has any, and its body."""

    front_matter: Node | None
    body: str
    """The text after the front matter, stripped and with LF line endings."""
    body_place: Place


def read_markdown(path: Path, findings: Findings, shape: type[Shape] = Shape) -> Markdown:
    """Read the file, forgiving loose front matter unless a restriction of `shape` is in doubt.

    Raises `ConfigError` if the file or its front matter cannot be read.
    """
    text = re.sub("\r\n?", "\n", read_source(path))
    front_matter, start = None, 0
    if opening := _OPENING.match(text):
        first_line = Place(path, opening[0].count("\n") + 1)
        front_matter, length = _front_matter(text[opening.end() :], first_line, shape, findings)
        start = opening.end() + length if front_matter else 0
        if front_matter and opening[1]:
            message = "Kiro sees front matter only at the very start of the file."
            findings.warning("front-matter", Place(path), message, "Remove the space before it.")
    elif (fence := _FENCE.match(text)) and _OPENING.match(text, fence.end()):
        message = "The front matter is inside a code block, so it has no effect."
        fix = "Remove the ``` lines around it."
        findings.warning("front-matter", Place(path), message, fix, is_loss=True)
    start = len(text) - len(text[start:].lstrip())
    return Markdown(
        front_matter, text[start:].rstrip(), Place(path, text.count("\n", 0, start) + 1)
    )


def _front_matter(
    text: str, start: Place, shape: type[Shape], findings: Findings
) -> tuple[Node | None, int]:
    """Return the front matter at the start of `text`, and the offset at which the body starts."""
    if not (closing := _CLOSING.search(text)):
        return _unclosed(text, start, shape, findings)
    source, own = text[: closing.start()], Findings()
    is_short = source.count("\n") <= loose_yaml.MAX_LINES
    try:
        node = parse_yaml(source, start.file, own, start.line)
    except ConfigError as error:
        if error.diagnostics[0].code != "yaml-syntax" or not is_short:
            raise
    else:
        is_misread = isinstance(node.value, str) or loose_yaml.has_misread_text(node.members)
        if not (is_misread and is_short):
            findings.extend(own)
            return node, closing.end()
    if _holds_the_body(source.split("\n"), shape):
        return _unclosed(text, start, shape, findings)
    return loose_yaml.parse_loosely(source, start, shape, findings), closing.end()


def _holds_the_body(lines: list[str], shape: type[Shape]) -> bool:
    """Tell whether the `---` after these lines is a horizontal rule, not the closing line."""
    rest = lines[_count_yaml_lines(lines, shape) :]
    if not rest or any(loose_yaml.is_known_key(line, shape) for line in rest):
        return False
    is_set_apart = not rest[0].strip() or rest[0].startswith("#")
    has_prose = any(line[:1].strip("# ") and not loose_yaml.KEY.match(line) for line in rest)
    return bool(_MISTYPED_CLOSING.fullmatch(rest[0])) or (is_set_apart and has_prose)


def _count_yaml_lines(lines: list[str], shape: type[Shape]) -> int:
    """Count the leading lines that are keys and their values. After a gap, a key must be known."""
    count = 0
    for index, line in enumerate(lines):
        if not line.strip() or line.startswith("#"):
            continue
        follows_a_gap = index > count
        is_yaml = line.startswith((" ", "\t", "- ", "]", "}")) or loose_yaml.KEY.match(line)
        continues = line[0].isspace() or loose_yaml.is_known_key(line, shape)
        if _MISTYPED_CLOSING.fullmatch(line) or not (continues if follows_a_gap else is_yaml):
            break
        count = index + 1
    return count


def _unclosed(
    text: str, start: Place, shape: type[Shape], findings: Findings
) -> tuple[Node | None, int]:
    """Read front matter that has no closing line, up to where its keys end."""
    lines, opening = text.split("\n"), Place(start.file, start.line - 1)
    limit = loose_yaml.MAX_LINES
    count = _count_yaml_lines(lines[: limit + 1], shape)
    head, body = lines[:count], lines[count:]
    has_known_key = any(loose_yaml.is_known_key(line.lstrip(), shape) for line in head)
    message, fix = "The front matter is never closed.", "End it with a line of '---'."
    if count > limit or _may_cut_a_restriction(head, body, shape):
        raise config_error("front-matter", opening, message, fix)
    if not has_known_key:
        return None, 0
    node = loose_yaml.parse_loosely("\n".join(head), start, shape, findings)
    message += f" It is read up to line {opening.line + count}, but Kiro may not read it."
    findings.note("loose-front-matter", opening, message, fix)
    if body and _MISTYPED_CLOSING.fullmatch(body[0]):
        count += 1
    return node, sum(len(line) + 1 for line in lines[:count])


def _may_cut_a_restriction(head: list[str], body: list[str], shape: type[Shape]) -> bool:
    """Tell whether a restriction, or the rest of its list, may lie in what would be the body."""
    last_key = next((line for line in reversed(head) if loose_yaml.KEY.match(line)), "")
    next_line = next((line for line in body if line.strip() and not line.startswith("#")), "")
    may_continue = next_line.startswith(("- ", "* ", "[", "{")) or loose_yaml.KEY.match(next_line)
    if may_continue and loose_yaml.names_a_restriction(last_key, shape):
        return True
    return any(loose_yaml.names_a_restriction(line, shape) for line in body)
