"""Reads JSON with comments and trailing commas, keeping the place of every value.

A rule must be able to name its line, and the libraries that can tell it are too slow for a start.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from hookline.core.diagnostics import ConfigError, Findings, Place, config_error
from hookline.core.text import well_formed
from hookline.kiro.syntax.nodes import MAX_DEPTH, REMOVE_THE_FENCE, Node, add_member, too_deep

_BLANK = re.compile(r"(?:\s+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_LINE_END = re.compile(r"\r\n?|\n")
_CONTROL = re.compile("[\0-\x1f]")
_SCALARS = json.JSONDecoder(strict=False)


def parse_json(text: str, path: Path, findings: Findings) -> Node:
    """Parse JSON text into nodes. Text with no value reads as an empty object.

    Raises `ConfigError` for bad syntax.
    """
    return _Parser(text, path, findings).document()


class _Parser:
    """A recursive-descent parser for one JSON text, which counts lines as it goes."""

    def __init__(self, text: str, path: Path, findings: Findings) -> None:
        self._text = text
        self._path = path
        self._findings = findings
        self._at = 0
        self._line = 1
        self._counted = 0
        self._strict = True

    def document(self) -> Node:
        if not self._peek():
            return Node({}, Place(self._path))
        node = self._value(depth=0)
        if self._peek():
            raise self._unexpected("the end of the file", "Remove what follows the value.")
        return node

    def _value(self, depth: int) -> Node:
        first = self._peek()
        place, start = self._place(), self._at
        if depth > MAX_DEPTH:
            raise too_deep(place)
        if first == "{":
            return Node(self._object(depth), place, (start, self._at))
        if first == "[":
            items = [self._value(depth + 1) for _ in self._entries("]")]
            return Node(items, place, (start, self._at))
        return Node(self._scalar(), place, (start, self._at))

    def _object(self, depth: int) -> dict[str, Node]:
        members: dict[str, Node] = {}
        for _ in self._entries("}"):
            if self._peek() != '"':
                raise self._unexpected("a key", "Put each key in straight double quotes.")
            place, key_start, key = self._place(), self._at, str(self._scalar())
            if self._peek() != ":":
                raise self._unexpected("':'", "Put a colon between the key and its value.")
            self._at += 1
            node = self._value(depth + 1)
            node.place = place
            node.key_start = key_start
            add_member(members, key, node, self._findings)
        return members

    def _entries(self, closer: str) -> Iterator[None]:
        """Pause at the start of each entry of an object or list, and consume its punctuation."""
        self._at += 1
        while self._peek() != closer:
            yield
            if self._peek() == ",":
                self._at += 1
                if self._peek() == closer:
                    self._note_extension("a trailing comma")
            elif self._peek() != closer:
                fix = f"Add the missing comma or '{closer}' before this point."
                raise self._unexpected(f"',' or '{closer}'", fix)
        self._at += 1

    def _scalar(self) -> str | int | float | bool | None:
        try:
            value: str | int | float | bool | None
            start = self._at
            value, self._at = _SCALARS.raw_decode(self._text, self._at)
        except ValueError as error:
            if self._peek() != '"':
                raise self._unexpected("a value", "Put text in straight double quotes.") from None
            message = f"This string is not valid JSON: {str(error).partition(':')[0].lower()}."
            fix = "Close it with a quote, and write each backslash twice."
            raise config_error("json-syntax", self._place(), message, fix) from None
        if _CONTROL.search(self._text, start, self._at):
            message = "Kiro skips a file that has a real line break or tab inside a string."
            self._findings.warning("not-strict-json", self._place(), message, "Write \\n or \\t.")
        return well_formed(value) if isinstance(value, str) and not value.isascii() else value

    def _peek(self) -> str:
        """Skip space and comments, and return the next character."""
        if (character := self._text[self._at : self._at + 1]) in '"{}[],:':
            return character
        blank = _BLANK.match(self._text, self._at)
        assert blank
        if (comment := blank[0].find("/")) >= 0:
            self._at += comment
            self._note_extension("a comment")
        self._at = blank.end()
        return self._text[self._at : self._at + 1]

    def _place(self) -> Place:
        self._line += len(_LINE_END.findall(self._text, self._counted, self._at))
        self._counted = self._at
        return Place(self._path, self._line)

    def _note_extension(self, what: str) -> None:
        if self._strict:
            self._strict = False
            message = f"This file has {what}, which Kiro accepts only in a V3 agent."
            fix = "Remove comments and trailing commas, or Kiro may skip the file."
            self._findings.warning("not-strict-json", self._place(), message, fix)

    def _unexpected(self, wanted: str, fix: str) -> ConfigError:
        found = self._peek()
        if found == ",":
            fix = "Remove the extra comma."
        elif self._text.startswith("```", self._at):
            fix = REMOVE_THE_FENCE
        elif not found:
            fix = "Close every bracket; the file may have been cut short."
        shown = repr(found) if found else "the end of the file"
        return config_error("json-syntax", self._place(), f"Expected {wanted}, found {shown}.", fix)
