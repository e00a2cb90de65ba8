"""Reads front matter that is plain to a person, though it is not valid YAML.

Each top-level key is read by itself. Its value is tried as written, then with the quotes that
its author left out, and last as plain text. A restriction is never taken as text, and only a
repair that has one possible meaning is made in it.
"""

import json
import re
import textwrap
from collections.abc import Iterator

from hookline.core.diagnostics import ConfigError, Findings, Place, config_error
from hookline.kiro.syntax.nodes import Node, add_member
from hookline.kiro.syntax.shape_reader import guards_anything, restricts_key
from hookline.kiro.syntax.shapes import Shape, keys_of
from hookline.kiro.syntax.yaml_reader import parse_yaml

MAX_LINES = 500
"""The most lines that are read loosely. Longer front matter must be valid YAML."""

KEY = re.compile(r"""(["']?)(?P<key>[\w$][\w$.-]*+(?: [\w-]++){0,2})\1\s*+[:\uff1a](?!//)\s*+""")

_USUAL_KEYS = ("name", "description", "argument-hint", "inclusion", "keywords", "model", "tools")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_BEFORE_VALUE = re.compile(r" *+(?:- ++)*+(?:[\w$.-]++: ++)?")
_BLOCK_SCALAR = re.compile(r"[|>][-+\d]{0,2}(?:\s++#.*)?")
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'"""
_QUOTED_LIST = re.compile(rf"(?:{_QUOTED})(?:\s*+,\s*+(?:{_QUOTED}))++")
_ITEM_IN_BRACKETS = re.compile(
    rf"{_QUOTED}|[\"'].*|(?:^|(?<=[\[,])|(?<=: ))(?P<space> *+)"
    r"(?P<bare>[*@](?:\{[^{}]*+\}|(?! #)[^,\[\]{}])*+)(?=[,\]}]|$| #)"
)
_BARE_PATTERN = re.compile(r"\*(?!.*: ).*|@[^\s,]++(?:, *+[^\s,]++)*+")


def is_known_key(line: str, shape: type[Shape]) -> bool:
    """Tell whether the line starts with a key that such a file usually has."""
    found = KEY.match(line)
    known = {key.lower() for key in (*_USUAL_KEYS, *keys_of(shape))}
    return bool(found and (found["key"].lower() in known or restricts_key(shape, found["key"])))


def names_a_restriction(line: str, shape: type[Shape]) -> bool:
    """Tell whether the line starts with a restricting key, even indented or without its colon."""
    line = line.lstrip("- \t\xa0\u200b\u3000\ufeff")
    if found := KEY.match(line):
        return restricts_key(shape, found["key"])
    word = re.split(r"[\s=]", line, maxsplit=1)[0]
    return word in keys_of(shape) and restricts_key(shape, word)


def _in_doubt(place: Place) -> ConfigError:
    message = "This is not valid YAML, and a guess at its meaning could lift a restriction."
    fix = "Start each key at the margin, indent with spaces, and put quotes around each value."
    return config_error("yaml-syntax", place, message, fix)


def parse_loosely(text: str, start: Place, shape: type[Shape], findings: Findings) -> Node:
    """Return the keys and their values. Raises `ConfigError` if a restriction is in doubt."""
    members: dict[str, Node] = {}
    for place, lines in _entries(textwrap.dedent(text).split("\n"), start, shape):
        for key, node in _read_entry(lines, place, shape, findings).items():
            add_member(members, key, node, findings)
    return Node(members, start)


def _entries(lines: list[str], start: Place, shape: type[Shape]) -> list[tuple[Place, list[str]]]:
    """Group the lines by the top-level key that they belong to."""
    entries: list[tuple[Place, list[str]]] = []
    takes_nested_keys = False
    for number, line in enumerate(lines, start.line):
        place = Place(start.file, number)
        if _CONTROL_CHARACTER.search(line):
            message, fix = "This line holds a control character.", "Remove it."
            raise config_error("yaml-syntax", place, message, fix)
        if not takes_nested_keys and not KEY.match(line) and is_known_key(line.lstrip(), shape):
            if guards_anything(shape):
                raise _in_doubt(place)
            line = line.lstrip()
        if entries and _continues_description(line, entries[-1][1], shape):
            entries[-1][1].append(line)
        elif key := KEY.match(line):
            value = line[key.end() :].rstrip()
            takes_nested_keys = value[:1] in ("", "#", "{", "[", "|", ">", "&")
            entries.append((place, [line]))
        elif entries:
            entries[-1][1].append(line)
        elif line.strip() and not line.lstrip().startswith("#"):
            message = "This line of the front matter belongs to no key."
            raise config_error("yaml-syntax", place, message, "Write it as 'key: value'.")
    return entries


def _continues_description(line: str, entry: list[str], shape: type[Shape]) -> bool:
    """Tell whether a line that looks like `key: value` is more prose of the description above."""
    key, opening = KEY.match(line), KEY.match(entry[0])
    if not key or not opening or opening["key"].lower() != "description":
        return False
    if is_known_key(line, shape):
        return False
    has_prose_at_the_margin = any(earlier[:1].strip("# \t") for earlier in entry[1:])
    return has_prose_at_the_margin or " " in key["key"]


def _read_entry(
    lines: list[str], place: Place, shape: type[Shape], findings: Findings
) -> dict[str, Node]:
    found = KEY.match(lines[0])
    assert found
    key, value = found["key"], lines[0][found.end() :].rstrip()
    restricts = restricts_key(shape, key)
    for spelling in _spellings(lines, f"{key}: {value}", restricts):
        own = Findings()
        try:
            members = parse_yaml("\n".join(spelling) + "\n", place.file, own, place.line).members
        except ConfigError as error:
            if error.diagnostics[0].code != "yaml-syntax":
                raise
            continue
        if key in members and not has_misread_text(members):
            findings.extend(own)
            if spelling != lines:
                _note(key, place, findings)
            return members
    if restricts or any(names_a_restriction(line, shape) for line in lines[1:]):
        raise _in_doubt(place)
    _note(key, place, findings)
    return {key: Node(_as_text(value, lines[1:]), place)}


def has_misread_text(members: dict[str, Node]) -> bool:
    """Tell whether YAML took a description for a list, or its second line for another key."""
    if "description" not in members:
        return False
    keys = list(members)
    next_key = "".join(keys[keys.index("description") + 1 :][:1])
    return " " in next_key or isinstance(members["description"].value, list | dict)


def _note(key: str, place: Place, findings: Findings) -> None:
    message = f"'{key}' is read as it was evidently meant, but Kiro may reject this YAML."
    fix = "Write 'key: value' with the value in quotes, and indent with spaces."
    findings.note("loose-front-matter", place, message, fix)


def _spellings(lines: list[str], first: str, restricts: bool) -> Iterator[list[str]]:
    """Yield the entry as written, and then with more and more repairs."""
    yield lines
    rest = lines[1:]
    kinds_of_indent = {line[0] for line in rest if line.strip() and line[0].isspace()}
    # Among lines that are indented with spaces, the width of a tab decides what belongs to what.
    if not restricts or len(kinds_of_indent) == 1:
        rest = [re.sub(r"^\s+", _as_spaces, line) for line in rest]
    yield [first, *rest]
    yield list(_with_quotes([first, *rest], restricts))


def _as_spaces(indent: re.Match[str]) -> str:
    return " " * len(indent[0].replace("\t", "  "))


def _with_quotes(lines: list[str], restricts: bool) -> Iterator[str]:
    """Yield the lines with quotes added around the values that YAML would misread."""
    block_depth, open_brackets = None, 0
    for line in lines:
        depth = len(line) - len(line.lstrip())
        if not line.strip() or (block_depth is not None and depth > block_depth):
            yield line
            continue
        before = _BEFORE_VALUE.match(line)
        assert before
        head, value = before[0], line[before.end() :].rstrip()
        block_depth = len(head) - len(head.lstrip("- ")) if _BLOCK_SCALAR.fullmatch(value) else None
        if open_brackets > 0 or value.startswith(("[", "{")):
            open_brackets += value.count("[") - value.count("]")
            value = _ITEM_IN_BRACKETS.sub(_quoted_item, value)
        elif _QUOTED_LIST.fullmatch(value):
            value = f"[{value}]"
        elif head.strip() and _needs_quotes(value, restricts, is_nested=line is not lines[0]):
            comment_mark = " #" if restricts else " # "  # Prose may mention "#12".
            value = json.dumps(value.partition(comment_mark)[0].rstrip(), ensure_ascii=False)
        yield head + value


def _needs_quotes(value: str, restricts: bool, is_nested: bool) -> bool:
    if restricts:
        # A single word after `*` may be meant as an alias of a list that stands elsewhere.
        value = value.partition(" #")[0].rstrip()
        return bool(_BARE_PATTERN.fullmatch(value)) and not re.fullmatch(r"\*[\w-]+", value)
    has_colon = is_nested and ": " in value and not value.startswith(("'", '"', "#"))
    return has_colon or value.startswith(("*", "@")) or (is_nested and value.startswith("`"))


def _quoted_item(item: re.Match[str]) -> str:
    if not item["bare"]:
        return item[0]
    return item["space"] + json.dumps(item["bare"].strip(), ensure_ascii=False)


def _as_text(value: str, more_lines: list[str]) -> str:
    first = "" if _BLOCK_SCALAR.fullmatch(value) else re.sub(r"^[|>]-? ", "", value)
    parts = [first, *(line.strip() for line in more_lines if not line.startswith("#"))]
    text = " ".join(filter(None, parts))
    is_quoted = len(text) > 1 and text[0] in "\"'" and text[-1] == text[0]
    return text[1:-1] if is_quoted else text
