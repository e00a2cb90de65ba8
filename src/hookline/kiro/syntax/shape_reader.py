"""Turns parsed nodes into typed values, forgiving what is clear and reporting all of it."""

import json
import math
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import Any, TypeVar, cast

from msgspec import Struct, inspect

from hookline.core.diagnostics import Diagnostic, Findings
from hookline.core.errors import closest
from hookline.core.lazy_pattern import LazyPattern
from hookline.core.text import caseless
from hookline.kiro.syntax.keywords import correct_spelling, keyword
from hookline.kiro.syntax.nodes import Node
from hookline.kiro.syntax.shapes import Shape, Sourced, annotation_of

_SOUNDS_RESTRICTING = LazyPattern("den[yi]|block|disallow|forbid|prohibit", re.IGNORECASE)
S = TypeVar("S", bound=Shape)
_UNUSABLE: Any = object()
_TEXTS = (inspect.StrType, inspect.CustomType)
_KINDS: dict[type[inspect.Type], tuple[tuple[type, ...], str]] = {
    inspect.StrType: ((str,), "text"),
    inspect.CustomType: ((str,), "text"),
    inspect.LiteralType: ((str,), "text"),
    inspect.BoolType: ((bool,), "true or false"),
    inspect.IntType: ((int,), "a whole number"),
    inspect.FloatType: ((int, float), "a number"),
    inspect.VarTupleType: ((list,), "a list"),
    inspect.DictType: ((dict,), "an object"),
    inspect.StructType: ((dict,), "an object"),
}


def read_shape(
    shape: type[S], node: Node, findings: Findings, *, label: str = "", restricts: bool = False
) -> S | None:
    """Convert `node` to an instance of `shape`, or return None if that is impossible.

    Unusable parts are left out and reported in `findings`. With `restricts` they are errors rather
    than warnings. `label` names the node in messages.
    """
    value = _Reader(findings, restricts).read(_type_of(shape), node, label)
    return None if value is _UNUSABLE else value


def sounds_restricting(key: str) -> bool:
    """Tell whether a key starts with a word such as "deny" or "block"."""
    return bool(_SOUNDS_RESTRICTING.match(caseless(key)))


@cache
def guards_anything(shape: type[Shape]) -> bool:
    """Tell whether any field of `shape`, at any depth, limits what an agent may do."""
    return _guards_anything(_type_of(shape))


@lru_cache(maxsize=256)
def restricts_key(shape: type[Shape], key: str) -> bool:
    """Tell whether `key` holds a restriction in a file of this shape, or may be meant to."""
    if not guards_anything(shape):
        return False
    fields = _fields_of(shape).by_key
    if not (field := fields.get(closest(key, fields) or "")):
        return sounds_restricting(key)
    kind = field.type
    return _guards_anything(kind.value_type if isinstance(kind, inspect.DictType) else kind)


@cache
def _type_of(shape: type[Shape]) -> inspect.Type:
    return inspect.type_info(shape)


def _restricts(kind: inspect.Type) -> bool:
    return bool(annotation_of(kind, "restricts"))


def _guards_anything(kind: inspect.Type) -> bool:
    return _restricts(kind) or (
        isinstance(kind, inspect.StructType) and any(_guards_anything(f.type) for f in kind.fields)
    )


def _choices(kind: inspect.Type) -> list[inspect.Type]:
    """Return the types that a field accepts, without annotations and without None."""
    if isinstance(kind, inspect.Metadata):
        return _choices(kind.type)
    if isinstance(kind, inspect.UnionType):
        return [choice for member in kind.types for choice in _choices(member)]
    return [] if isinstance(kind, inspect.NoneType) else [kind]


class _Fields(Struct, frozen=True):
    """A shape's fields, indexed for reading."""

    by_key: dict[str, inspect.Field]
    required: list[inspect.Field]


@cache
def _fields_of(shape: type[Shape]) -> _Fields:
    fields = cast(inspect.StructType, _type_of(shape)).fields
    return _Fields({f.encode_name: f for f in fields}, [f for f in fields if f.required])


def _describe_value(node: Node) -> str:
    """Describe a node's value briefly, for a message."""
    if isinstance(node.value, dict | list):
        return "an object" if isinstance(node.value, dict) else "a list"
    shown = json.dumps(node.value, ensure_ascii=False)
    return shown if len(shown) <= 40 else "text"


class _Reader:
    """Converts nodes to typed values. Inside a restriction, it reports problems as errors."""

    def __init__(self, findings: Findings, restricts: bool) -> None:
        self._findings = findings
        self._restricts = restricts

    def read(self, kind: inspect.Type, node: Node, label: str) -> Any:
        if kind.__class__ in _TEXTS and isinstance(node.value, str):  # Most values are text.
            return Sourced(node.value, node.place)
        if not self._restricts and _restricts(kind):
            return _Reader(self._findings, restricts=True).read(kind, node, label)
        if isinstance(node.value, float) and node.value.is_integer():
            node = Node(int(node.value), node.place)
        choices = _choices(kind)
        for choice in choices:
            if isinstance(choice, inspect.AnyType):
                return node.plain()
            if type(node.value) in _KINDS[type(choice)][0]:
                return self._read_as(choice, node, label)
        return self._read_mistyped(choices, node, label, _guards_anything(kind))

    def _read_as(self, kind: inspect.Type, node: Node, label: str) -> Any:
        match kind:
            case inspect.StructType():
                return self._read_object(kind, node, label)
            case inspect.VarTupleType():
                entries = enumerate(node.items)
                items = (self.read(kind.item_type, item, f"{label}[{i}]") for i, item in entries)
                return tuple(item for item in items if item is not _UNUSABLE)
            case inspect.DictType():
                members = {
                    Sourced(key, member.place): self.read(kind.value_type, member, f"{label}.{key}")
                    for key, member in node.members.items()
                }
                return {key: value for key, value in members.items() if value is not _UNUSABLE}
            case inspect.LiteralType() if node.value not in kind.values:
                return self._read_choice([str(value) for value in kind.values], node, label)
            case inspect.IntType() | inspect.FloatType():
                return self._read_number(kind, node, label)
        return Sourced(node.value, node.place) if isinstance(node.value, str) else node.value

    def _read_object(self, kind: inspect.StructType, node: Node, label: str) -> Any:
        fields = _fields_of(kind.cls)
        values, written = {}, {}
        for key, member in node.members.items():
            field = fields.by_key.get(key) or self._field_meant_by(key, kind, node)
            if field is None:
                continue
            path = f"{label}.{key}" if label else key
            if fix := annotation_of(field.type, "unofficial"):
                message = f"'{key}' is followed here, but Kiro ignores it."
                self._findings.warning("unofficial-key", member.place, message, fix)
            if member.value is None and not field.required:
                self._note_null(kind, field, member, path)
            elif annotation_of(field.type, "separate"):
                written[field.name] = member
            elif (value := self.read(field.type, member, path)) is not _UNUSABLE:
                values[field.name], written[field.name] = value, member
        missing = [field for field in fields.required if field.name not in values]
        for field in missing:
            if field.encode_name not in node.members:
                message = f"{repr(label) if label else 'The file'} has no '{field.encode_name}'."
                self._report("missing-key", node, message, "Add it.")
        if missing:
            return _UNUSABLE
        shape = kind.cls(**values)
        shape.__dict__.update(place=node.place, written=written, members=node.members)
        return shape

    def _field_meant_by(
        self, key: str, kind: inspect.StructType, node: Node
    ) -> inspect.Field | None:
        """Report an unknown key. Only another letter case is clear enough to be followed."""
        shape, place = cast(type[Shape], kind.cls), node.members[key].place
        if key.startswith(("_", "//")) or any(fnmatchcase(key, k) for k in shape.ignored_keys):
            return None
        fields = _fields_of(shape).by_key
        meant = None if key in shape.advice else closest(key, [*fields, *shape.ignored_keys])
        field = fields.get(meant or "")
        fatal = shape.closed or bool(field and _guards_anything(field.type))
        same_word = meant and meant.lower() == caseless(key) and meant not in node.members
        spellings = (other for other in node.members if caseless(other) == caseless(key))
        if same_word and (not fatal or (shape.any_case and list(spellings) == [key])):
            message = f"'{key}' is read as '{meant}', but Kiro ignores it in this letter case."
            self._findings.warning("key-case", place, message, f"Write '{meant}'.")
            return field
        guards = [name for name, field in fields.items() if _restricts(field.type)]
        suggestion = f"Did you mean '{meant}'?" if meant else None
        fix = shape.advice.get(key) or suggestion
        if guards and sounds_restricting(key) and not fatal:
            fatal, fix = True, shape.advice.get(key) or f"Use one of: {', '.join(guards)}."
        if fatal:
            message = f"Unknown key '{key}'; ignoring it could lift a restriction."
            fix = fix or f"Use only: {', '.join(fields)}."
            self._findings.error("unknown-key", place, message, fix)
        elif fix or not shape.extensible:
            message = f"Unknown key '{key}' has no effect."
            fix, is_loss = fix or "Remove it.", (meant or key) in shape.essential_keys
            self._findings.warning("unknown-key", place, message, fix, is_loss=is_loss)
        return None

    def _note_null(
        self, kind: inspect.StructType, field: inspect.Field, node: Node, label: str
    ) -> None:
        if cast(type[Shape], kind.cls).closed:
            message = f"'{label}' has no value, and reading it as absent could change the rule."
            self._findings.error("null-value", node.place, message, "Fill it in, or remove it.")
        elif field.default is not None or annotation_of(field.type, "separate"):
            message = f"'{label}' is null, which is read as absent. Kiro may reject the file."
            self._findings.warning("null-value", node.place, message, "Remove the key.")

    def _read_choice(self, choices: list[str], node: Node, label: str) -> Any:
        text = str(node.value)
        meant = keyword(text, choices)
        if meant not in choices:
            message = f"'{label}' cannot be {_describe_value(node)}."
            self._report("bad-value", node, message, f"Use one of: {', '.join(choices)}.")
            return _UNUSABLE
        return str(correct_spelling(Sourced(text, node.place), meant, self._findings))

    def _read_number(
        self, kind: inspect.IntType | inspect.FloatType, node: Node, label: str
    ) -> Any:
        assert isinstance(node.value, int | float)
        lowest = -(2**53) if kind.ge is None else kind.ge
        highest = 2**53 if kind.le is None else kind.le
        if lowest <= node.value <= highest:
            return node.value
        bound = f"at most {highest:,}" if node.value > highest else f"at least {lowest:,}"
        if isinstance(node.value, float) and not math.isfinite(node.value):
            bound = "a finite number"
        self._report(
            "bad-value", node, f"'{label}' cannot be {_describe_value(node)}.", f"Use {bound}."
        )
        return _UNUSABLE

    def _read_mistyped(
        self, choices: list[inspect.Type], node: Node, label: str, guards: bool
    ) -> Any:
        wanted = " or ".join(dict.fromkeys(_KINDS[type(choice)][1] for choice in choices))
        subject = f"'{label}'" if label else "The file"
        message = f"{subject} must be {wanted}, not {_describe_value(node)}."
        if guards or self._restricts:
            self._findings.error("wrong-type", node.place, message, f"Write it as {wanted}.")
            return _UNUSABLE
        for choice in choices:
            if meant := _evident_meaning(choice, node):
                fix = f"It is read as {wanted}; write it so."
                self._findings.warning("wrong-type", node.place, message, fix)
                return self._read_as(choice, meant, label)
        self._report("wrong-type", node, message, f"It is ignored; write it as {wanted}.")
        return _UNUSABLE

    def _report(self, code: str, node: Node, message: str, fix: str) -> None:
        severity: Any = "error" if self._restricts else "warning"
        self._findings.append(Diagnostic(severity, code, node.place, message, fix))


def _evident_meaning(kind: inspect.Type, node: Node) -> Node | None:
    """Return the value that a string clearly stands for: a list of one, a number or a boolean."""
    if not isinstance(node.value, str):
        return None
    if isinstance(kind, inspect.VarTupleType):
        return Node([node], node.place)
    with suppress(ValueError, RecursionError):
        value = json.loads(caseless(node.value))
        if isinstance(value, int | float) and type(value) in _KINDS[type(kind)][0]:
            return Node(value, node.place)
    return None
