"""Checks JSON against the official SDKs' request types. Unlike pydantic, it refuses extra keys."""

from collections.abc import Iterable
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict


def mismatch(value, kind, extensions=(), path="body"):
    """What is wrong with `value` as a `kind`, or None. Keys in `extensions` pass anywhere."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Annotated, Required, NotRequired):
        return mismatch(value, arguments[0], extensions, path)
    if origin in (Union, UnionType):
        problems = [mismatch(value, choice, extensions, path) for choice in arguments]
        return max(problems, key=_depth) if all(problems) else None
    if is_typeddict(kind) and isinstance(value, dict):
        return _object_mismatch(value, kind, extensions, path)
    if origin is dict:
        fits = isinstance(value, dict)
    elif origin is Literal:
        fits = value in arguments
    elif origin and isinstance(value, list) and (issubclass(origin, Iterable) or arguments):
        items = enumerate(value)
        problems = (mismatch(item, arguments[0], extensions, f"{path}[{i}]") for i, item in items)
        return next(filter(None, problems), None)
    else:
        scalars = {float: (int, float), None: (NoneType,)}.get(kind, (kind,))
        fits = kind in (Any, object) or type(value) in scalars
    return None if fits else f"{path} cannot be {value!r:.80}"


def _object_mismatch(value, kind, extensions, path):
    hints = _hints(kind)
    for key, hint in hints.items():
        if get_origin(hint) is Required and key not in value:
            return f"{path} lacks '{key}'"
    for key, member in value.items():
        if key in hints:
            if problem := mismatch(member, hints[key], extensions, f"{path}.{key}"):
                return problem
        elif key not in extensions:
            return f"{path}.{key} is not a known field"
    return None


@cache
def _hints(kind):
    return get_type_hints(kind, include_extras=True)


def _depth(problem):
    place = problem.split()[0]
    return place.count(".") + place.count("["), not place.endswith((".type", ".role"))
