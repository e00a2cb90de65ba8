"""Reads the JSON Schema with which an MCP server describes a form."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from hookline.core.forms import Field
from hookline.core.text import Json, one_line

_TYPES: dict[str, type | tuple[type, ...]] = {
    "string": str,
    "number": (int, float),
    "integer": int,
    "boolean": bool,
    "array": list,
}


class _Constant(Struct):
    const: str | int | float
    title: str | None = None


class _Choices(Struct, rename="camel"):
    """The protocol's three ways to list choices."""

    enum: list[str | int | float] = []
    enum_names: list[str] = []
    one_of: list[_Constant] = []
    any_of: list[_Constant] = []

    def labelled(self) -> tuple[tuple[Any, str], ...]:
        names = dict(zip(self.enum, self.enum_names, strict=False))
        names |= {each.const: each.title or "" for each in (*self.one_of, *self.any_of)}
        values = self.enum or names
        return tuple((value, one_line(names.get(value) or str(value))) for value in values)


class _Property(_Choices):
    """The schema of one field of a form."""

    type: Literal["string", "number", "integer", "boolean", "array"] = "string"
    title: str | None = None
    description: str | None = None
    default: Any = None
    format: str | None = None
    items: _Choices = msgspec.field(default_factory=_Choices)
    minimum: float | None = None
    maximum: float | None = None
    min_length: int | None = None
    max_length: int | None = None
    min_items: int | None = None
    max_items: int | None = None


class _Schema(Struct):
    properties: dict[str, Any] = {}
    required: list[str] | None = None


def fields_of(schema: Json) -> tuple[Field, ...] | None:
    """Return the fields that can be asked for, or None if a required one cannot be."""
    try:
        form = msgspec.convert(schema, _Schema)
    except msgspec.ValidationError:
        return None
    required = form.required or []
    fields = {name: _field(name, each, name in required) for name, each in form.properties.items()}
    if any(name in required and not field for name, field in fields.items()):
        return None
    return tuple(filter(None, fields.values()))


def _without_null(schema: object) -> object:
    """Return the schema of an optional field without its alternative of being null."""
    match schema:
        case {"anyOf": [dict(inner), {"type": "null"}], **rest}:
            return inner | rest
        case {"type": [kind, "null"], **rest}:
            return rest | {"type": kind}
    return schema


def _field(name: str, schema: object, is_required: bool) -> Field | None:
    try:
        given = msgspec.convert(_without_null(schema), _Property)
    except msgspec.ValidationError:
        return None
    choices, bounds = given.labelled(), (given.minimum, given.maximum)
    if given.type == "boolean":
        choices = ((True, "Yes"), (False, "No"))
    elif given.type == "string":
        bounds = given.min_length, given.max_length
    elif given.type == "array":
        choices, bounds = given.items.labelled(), (given.min_items, given.max_items)
        if not choices or not all(isinstance(value, str) for value, _ in choices):
            return None
    default = given.default if isinstance(given.default, _TYPES[given.type]) else None
    if isinstance(default, list):
        default = [value for value, _ in choices if value in default]
    return Field(
        name,
        given.type,
        one_line(given.title or name),
        one_line(given.description or "").rstrip("."),
        is_required,
        default,
        choices,
        given.format if given.type == "string" else None,
        *bounds,
    )
