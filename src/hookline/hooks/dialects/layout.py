"""Layouts, which say where a dialect puts each argument of a tool in `tool_input`.

A layout has the shape of the JSON that it stands for. It is filled in for a hook, and it also
reads the hook's `updatedInput` back, so the two directions cannot disagree. Its leaves are an
`Arg`, an `Operation`, or a plain value or function of the call, which only informs the hook.
"""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct

from hookline.core.errors import ToolError
from hookline.core.text import Json
from hookline.hooks.dialects.call import Call

Layout = dict[str, Any]
_Location = tuple[str, ...]


class Arg(Struct, frozen=True):
    """The place of one of our arguments. It is left out if the call gives it no value."""

    name: str
    encode: Callable[[Call], Any] | None = None
    """Makes the dialect's value, if that differs from ours."""
    decode: Callable[[Any, Json, Call], Any] | None = None
    """Makes our value from the dialect's, from the object that holds it, and from the call."""


class Operation(Struct, frozen=True):
    """A word that selects what one of Kiro's tools does. A hook cannot change it to another."""

    word: str
    synonyms: tuple[str, ...] = ()


def argument_names(layout: Any) -> set[str]:
    """Return the arguments that have a place in the layout."""
    if isinstance(layout, dict):
        return argument_names(list(layout.values()))
    if isinstance(layout, list):
        return set[str]().union(*map(argument_names, layout))
    return {layout.name} if isinstance(layout, Arg) else set()


def fill(layout: Layout, call: Call) -> Json:
    """Return the call's `tool_input`. An argument with no place in the layout keeps its name."""
    placed = argument_names(layout)
    others = {name: value for name, value in call.arguments.items() if name not in placed}
    filled: Json = _filled(layout, call)
    return others | filled


def _filled(part: Any, call: Call) -> Any:
    if isinstance(part, dict):
        values = {key: _filled(inner, call) for key, inner in part.items()}
        return {key: v for key, v in values.items() if v is not None or part[key] is None}
    if isinstance(part, list):
        return [_filled(inner, call) for inner in part]
    if isinstance(part, Arg):
        return part.encode(call) if part.encode else call.arguments.get(part.name)
    if isinstance(part, Operation):
        return part.word
    return part(call) if callable(part) else part


def read_back(layout: Layout, updated: Json, sent: Json, call: Call) -> Json:
    """Turn a hook's `updatedInput` into our arguments. Raises `ToolError` if it has no such form.

    An argument may stand in several places, and the first one that the hook changed counts.
    """
    before = {location: value for location, _, value in _values(layout, sent, call)}
    kept: Json = {}
    changed: Json = {}
    for location, name, value in _values(layout, updated, call):
        if value != before.get(location, call.arguments.get(name)):
            changed.setdefault(name, value)
        elif name in call.arguments:
            kept[name] = call.arguments[name]
    return kept | changed


def _values(
    layout: Layout, given: Json, call: Call, within: _Location = ()
) -> Iterator[tuple[_Location, str, Any]]:
    """Yield each argument in `given`, with its location, its name and its value in our terms."""
    # An unknown key is taken for an argument, so that validation names a misspelt one.
    unknown = {key: Arg(key) for key in given if key not in layout}
    for key, part in (layout | unknown).items():
        if key not in given:
            continue
        value, location = given[key], (*within, key)
        if isinstance(part, Arg):
            if part.decode and value is not None:
                value = part.decode(value, given, call)
            yield location, part.name, value
        elif isinstance(part, Operation):
            if value not in (part.word, *part.synonyms):
                raise ToolError(f"'{key}' cannot be changed from '{part.word}' to '{value}'.")
        elif argument_names(part):
            if isinstance(part, list):
                if not isinstance(value, list) or len(value) != 1:
                    raise ToolError(f"'{key}' must be a list of exactly one object.")
                part, value = part[0], value[0]
            if not isinstance(value, dict):
                raise ToolError(f"'{key}' must hold an object.")
            yield from _values(part, value, call, location)
