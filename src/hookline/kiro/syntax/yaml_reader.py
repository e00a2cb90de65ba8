"""Reads YAML 1.2 with the core schema, as Kiro does, keeping the place of every value."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from hookline.core.diagnostics import ConfigError, Findings, Place, config_error
from hookline.core.lazy_pattern import LazyPattern
from hookline.core.text import one_line
from hookline.kiro.syntax.nodes import MAX_DEPTH, REMOVE_THE_FENCE, Node, add_member, too_deep

MAX_VALUES = 100_000
"""The most values allowed once aliases are expanded, since a few lines can stand for billions."""

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = LazyPattern(r"[-+]?\d{1,18}(\.\d*)?", re.ASCII)
_DEEP_BRACKETS = LazyPattern(rf"(?:[\[{{]\s*+){{{MAX_DEPTH + 1}}}")
_ESCAPED_PAIR = LazyPattern(r"\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}", re.IGNORECASE)
_OLD_LINE_BREAK = LazyPattern("[\x85\u2028\u2029]")  # These break lines only in YAML 1.1.
_ENDS = {"MappingEndEvent", "SequenceEndEvent"}
_QUOTE_IT = "Put quotes around a value that holds ': ' or starts with one of * @ ` % & !."


def parse_yaml(text: str, path: Path, findings: Findings, first_line: int = 1) -> Node:
    """Parse YAML text into nodes. Text with no value reads as an empty object.

    Raises `ConfigError` for bad syntax.
    """
    import yaml  # It is slow to import.

    start = Place(path, first_line)
    if _DEEP_BRACKETS.search(text):  # The scanner would look far ahead at each of them.
        raise too_deep(start)
    # JSON writes an emoji as two escapes, which libyaml takes only as one.
    text = _ESCAPED_PAIR.sub(lambda pair: ascii(json.loads(f'"{pair[0]}"'))[1:-1], text)
    text = _OLD_LINE_BREAK.sub(" ", text)
    try:
        # Only its events are used, since its values are those of YAML 1.1, where `no` is false.
        return _Builder(yaml.parse(text, yaml.CBaseLoader), start, findings).document()
    except yaml.YAMLError as error:
        raise _syntax_error(error, text, start) from None


def _syntax_error(error: Exception, text: str, start: Place) -> ConfigError:
    mark = getattr(error, "problem_mark", None)
    before = text[: mark.index] if mark else text.encode()[: getattr(error, "position", 0)].decode()
    problem = one_line(getattr(error, "problem", None) or str(error).partition("\n")[0])
    fix = f"Check the indentation and brackets. {_QUOTE_IT}"
    if "tab character" in problem or text.startswith("\t", len(before)):
        fix = "Use spaces, not tabs."
    elif "\xa0" in "".join(before.splitlines()[-2:]) + text[len(before) :].partition("\n")[0]:
        fix = "Replace the no-break space, on this line or the one above, by an ordinary one."
    elif text.startswith("```", len(before)):
        fix = REMOVE_THE_FENCE
    elif "escape" in problem or "hexdecimal" in problem:
        fix = "Use single quotes, or write each backslash twice."
    elif "an alias" in str(error):
        problem, fix = "a value that starts with * is read as an alias", _QUOTE_IT
    place = Place(start.file, start.line + before.count("\n"))
    return config_error("yaml-syntax", place, f"This is not valid YAML: {problem}.", fix)


class _Builder:
    """Builds nodes from the events of PyYAML's parser, within the limits on depth and size."""

    def __init__(self, events: Iterator[Any], start: Place, findings: Findings) -> None:
        self._events = events
        self._file = start.file
        self._line = start.line
        self._findings = findings
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._values = 0

    def document(self) -> Node:
        documents = [
            self._node(next(self._events), depth=0)
            for event in self._events
            if type(event).__name__ == "DocumentStartEvent"
        ]
        filled = [node for node in documents if node.value is not None]
        if filled[1:]:
            message, fix = "A second YAML document starts here.", "Remove the '---' above it."
            raise config_error("yaml-syntax", filled[1].place, message, fix)
        return filled[0] if filled else Node({}, Place(self._file, self._line))

    def _node(self, event: Any, depth: int) -> Node:
        place, kind = Place(self._file, self._line + event.start_mark.line), type(event).__name__
        if depth > MAX_DEPTH:
            raise too_deep(place)
        if kind == "AliasEvent":
            return self._alias(event.anchor, place)
        before = self._values
        self._values += 1
        if event.tag and not event.tag.startswith("tag:yaml.org"):
            message = f"YAML reads '{event.tag}' as a tag, not as text."
            raise config_error("yaml-syntax", place, message, _QUOTE_IT)
        if kind == "ScalarEvent":
            node = Node(event.value if event.style or event.tag else _resolved(event.value), place)
        elif kind == "MappingStartEvent":
            node = Node(self._members(depth), place)
        else:
            node = Node([self._node(item, depth + 1) for item in self._until_end()], place)
        if event.anchor:
            self._anchors[event.anchor] = node, self._values - before
        return node

    def _members(self, depth: int) -> dict[str, Node]:
        members: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for event in self._until_end():
            key = self._node(event, depth + 1)
            node = Node(self._node(next(self._events), depth + 1).value, key.place)
            if key.value == "<<":
                for source in node.items or [node]:
                    merged = source.members | merged
            elif isinstance(key.value, dict | list):
                fix = "Put quotes around a value that starts with a brace."
                raise config_error("yaml-syntax", key.place, "A key must be text.", fix)
            else:
                add_member(members, str(key.value), node, self._findings)
        return merged | members if merged else members

    def _alias(self, name: str, place: Place) -> Node:
        if name not in self._anchors:
            message = f"YAML reads '*{name}' as an alias, and there is none of that name."
            raise config_error("yaml-syntax", place, message, _QUOTE_IT)
        node, size = self._anchors[name]
        self._values += size
        if self._values > MAX_VALUES:
            message = f"The aliases stand for more than {MAX_VALUES:,} values."
            raise config_error("too-large", place, message, "Write the values out.")
        if _height(node) > MAX_DEPTH:
            raise too_deep(place)
        return node

    def _until_end(self) -> Iterator[Any]:
        while type(event := next(self._events)).__name__ not in _ENDS:
            yield event


def _height(node: Node) -> int:
    return 1 + max(map(_height, (*node.items, *node.members.values())), default=0)


@lru_cache(maxsize=256)  # Keys come again and again.
def _resolved(text: str) -> str | int | float | bool | None:
    """Return the number, boolean, null or text that an unquoted scalar stands for."""
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return _WORDS.get(text.lower(), text)
