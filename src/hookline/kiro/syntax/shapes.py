"""How the shape of a configuration file is declared.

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
READ_APART = Meta(extra={"apart": True})
"""The field has several forms, so its own reader takes it from `Shape.written`."""

BUILT_IN = Place(Path("(built in)"))


def unofficial(fix: str) -> Meta:
    """Marks a key that Kiro ignores, but whose meaning is too plain to ignore."""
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
    """An object in a configuration file."""

    closed: ClassVar[bool] = False
    """Whether an unknown key is an error, because ignoring it could change a rule's meaning."""
    extensible: ClassVar[bool] = False
    """Whether people may add keys of their own, so that only a near-miss is reported."""
    inert_keys: ClassVar[tuple[str, ...]] = ("$schema",)
    """Keys, or wildcards, that are valid but have no effect here."""
    advice: ClassVar[dict[str, str]] = {}
    """The fix for keys that people often put here by mistake."""
    vital_keys: ClassVar[tuple[str, ...]] = ()
    """Keys, or common mistakes for them, without which an agent lacks its prompt or a tool."""

    @property
    def place(self) -> Place:
        place: Place = self.__dict__.get("place", BUILT_IN)
        return place

    @property
    def written(self) -> dict[str, Node]:
        """The node of each field that the file sets, by attribute name."""
        nodes: dict[str, Node] = self.__dict__.get("written", {})
        return nodes


def keys_of(shape: type[Shape]) -> list[str]:
    return list(shape.__struct_encode_fields__)


def mark_of(kind: inspect.Type, name: str) -> Any:
    return (kind.extra or {}).get(name) if isinstance(kind, inspect.Metadata) else None
