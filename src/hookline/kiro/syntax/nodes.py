"""Reads a configuration file's text, and defines the tree that its parsers produce."""

import os
from pathlib import Path
from typing import Any

from msgspec import Struct

from hookline.core.diagnostics import ConfigError, Findings, Place, config_error
from hookline.core.files import open_regular

MAX_FILE_BYTES = 2**20
MAX_DEPTH = 64

REMOVE_THE_FENCE = "Remove the ``` lines, which belong to Markdown and not to this file."


class Node(Struct):
    """A parsed JSON or YAML value that remembers where it was written."""

    value: "dict[str, Node] | list[Node] | str | int | float | bool | None"
    place: Place
    """The value's file and line. For a member of an object, this is the line of its key."""
    span: tuple[int, int] = (0, 0)
    """The value's start and end offsets in JSON, so that an edit can leave the rest untouched."""
    key_start: int = 0

    def plain(self) -> Any:
        """Return the value as ordinary dicts, lists and scalars, without places."""
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value

    @property
    def members(self) -> "dict[str, Node]":
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> "list[Node]":
        return self.value if isinstance(self.value, list) else []


def add_member(members: dict[str, Node], key: str, node: Node, findings: Findings) -> None:
    """Add a member to an object, and report it if the key is already there."""
    if earlier := members.get(key):
        report = findings.warning if earlier.plain() == node.plain() else findings.error
        message = f"'{key}' is also set on line {earlier.place.line}."
        report("duplicate-key", node.place, message, "Merge the two into one.")
    members[key] = node


def too_deep(place: Place) -> ConfigError:
    message = f"Values are nested more than {MAX_DEPTH} deep."
    return config_error("too-deep", place, message, "Flatten the structure.")


def read_source(path: Path) -> str:
    """Return the text of a configuration file.

    Raises `ConfigError` if it is unreadable, too large or not UTF-8.
    """
    try:
        with open_regular(path) as file:
            # Asking for the limit each time would allocate all of it.
            data = file.read(min(os.fstat(file.fileno()).st_size, MAX_FILE_BYTES) + 1)
    except OSError as error:
        message = f"The file cannot be read: {error.strerror}."
        fix = "Make it an ordinary, readable file, or remove it."
        raise config_error("unreadable-file", Place(path), message, fix) from None
    if len(data) > MAX_FILE_BYTES:
        message = f"The file is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB."
        raise config_error("too-large", Place(path), message, "Shorten it or split it.")
    return decode_source(data, path)


def decode_source(data: bytes, path: Path) -> str:
    try:
        # UTF-16 without a mark is valid UTF-8, and only its NULs give it away.
        return data.replace(b"\0", b"\xff").decode("utf-8-sig")
    except UnicodeDecodeError as error:
        place = Place(path, data.count(b"\n", 0, error.start) + 1)
        raise config_error(
            "not-utf8", place, "The text is not UTF-8.", "Save it as UTF-8."
        ) from None
