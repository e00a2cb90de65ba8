"""Provides the base class and the annotations that declare a configuration file's shape.

A file's shape is declared once, as `Shape` classes, and both the reader and the published JSON
Schemas follow from that. A field marked `RESTRICTS` limits what an agent may do, so any doubt
about it is an error, where for other fields it is a warning.
"""

from pathlib import Path
from typing import Any, ClassVar

from msgspec import Meta, Struct, inspect

from hookline.core.diagnostics import Place
from hookline.kiro.syntax.nodes import Node

RESTRICTS = Meta(extra={"restricts": True})
READ_SEPARATELY = Meta(extra={"separate": True})
"""This marks a field with several forms, which its own reader takes from `Shape.written`."""

RESTRICTING_KEYS = ("toolsSettings", "permissions", "hooks")
"""These keys of an agent hold its denies and guards, which any other file would lose."""

BUILT_IN = Place(Path("(built in)"))


def unofficial(fix: str) -> Meta:
    """Mark a key that Kiro ignores, but that Hookline follows because its meaning is clear."""
    return Meta(extra={"unofficial": fix})


class Sourced(str):
    """Text that remembers where it was written."""

    __slots__ = ("place",)
    place: Place

    def __new__(cls, text: str, place: Place = BUILT_IN) -> "Sourced":
        sourced = super().__new__(cls, text)
        sourced.place = place
        return sourced


class Shape(Struct, rename="camel", kw_only=True, dict=True):
    """The base class that declares the keys of an object in a configuration file."""

    closed: ClassVar[bool] = False
    """Whether an unknown key is an error, because ignoring it could change a rule's meaning."""
    extensible: ClassVar[bool] = False
    """Whether people may add keys of their own, so that only a near-miss is reported."""
    any_case: ClassVar[bool] = False
    """Whether even a key that restricts is followed in another letter case, with a warning."""
    ignored_keys: ClassVar[tuple[str, ...]] = ("$schema",)
    """The keys, or wildcards for keys, that are valid but have no effect in Hookline."""
    advice: ClassVar[dict[str, str]] = {}
    """The fix for keys that people often put here by mistake."""
    essential_keys: ClassVar[tuple[str, ...]] = ()
    """The misspelt or misplaced keys that cost an agent a prompt, a tool, a deny or a guard."""

    @property
    def place(self) -> Place:
        place: Place = self.__dict__.get("place", BUILT_IN)
        return place

    @property
    def written(self) -> dict[str, Node]:
        """Return the node of each field that the file sets, by attribute name."""
        nodes: dict[str, Node] = self.__dict__.get("written", {})
        return nodes

    @property
    def members(self) -> dict[str, Node]:
        """Return the node of every key in the file, even an unknown one."""
        nodes: dict[str, Node] = self.__dict__.get("members", {})
        return nodes


def keys_of(shape: type[Shape]) -> list[str]:
    """Return the shape's keys as they are spelled in a file."""
    return list(shape.__struct_encode_fields__)


def annotation_of(kind: inspect.Type, name: str) -> Any:
    """Return the value of a field's annotation, such as "restricts", or None if it has none."""
    return (kind.extra or {}).get(name) if isinstance(kind, inspect.Metadata) else None
