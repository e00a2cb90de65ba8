"""Checks JSON against the official SDKs' request types. Unlike pydantic, it refuses extra keys.

A check takes a value and the keys that pass anywhere. It returns None, or the place of the fault
within the value and what is wrong there.
"""

from collections.abc import Iterable
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict


def mismatch(value, kind, extensions=()):
    """What is wrong with `value` as a `kind`, or None. Keys in `extensions` pass anywhere."""
    fault = _check_for(kind)(value, extensions)
    return fault and "body{} {}".format(*fault)


def _check_for(kind):
    """Take the type apart once, since every request repeats the whole history."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Annotated, Required, NotRequired):
        return _check_for(arguments[0])
    if origin in (Union, UnionType):
        return partial(_check_union, [_check_for(choice) for choice in arguments])
    if is_typeddict(kind):
        return partial(_check_object, kind)
    if origin is Literal:
        return lambda value, _: None if value in arguments else _refuse(value)
    if kind in (Any, object):
        return lambda *_: None
    if origin and origin is not dict and (issubclass(origin, Iterable) or arguments):
        return partial(_check_list, _check_for(arguments[0]))
    types = (
        (dict,) if origin is dict else {float: (int, float), None: (NoneType,)}.get(kind, (kind,))
    )
    return lambda value, _: None if type(value) in types else _refuse(value)


def _check_union(choices, value, extensions):
    faults = []
    for check in choices:
        if not (fault := check(value, extensions)):
            return None
        faults.append(fault)
    return max(faults, key=_depth)


def _check_list(check, value, extensions):
    if not isinstance(value, list):
        return _refuse(value)
    for index, item in enumerate(value):
        if fault := check(item, extensions):
            return f"[{index}]{fault[0]}", fault[1]
    return None


def _check_object(kind, value, extensions):
    if not isinstance(value, dict):
        return _refuse(value)
    required, checks = _fields(kind)
    for key in required:
        if key not in value:
            return "", f"lacks '{key}'"
    for key, member in value.items():
        if key in checks:
            if fault := checks[key](member, extensions):
                return f".{key}{fault[0]}", fault[1]
        elif key not in extensions:
            return f".{key}", "is not a known field"
    return None


@cache
def _fields(kind):
    hints = get_type_hints(kind, include_extras=True)
    required = [key for key, hint in hints.items() if get_origin(hint) is Required]
    return required, {key: _check_for(hint) for key, hint in hints.items()}


def _refuse(value):
    return "", f"cannot be {value!r:.80}"


def _depth(fault):
    place, _ = fault
    return place.count(".") + place.count("["), not place.endswith((".type", ".role"))
