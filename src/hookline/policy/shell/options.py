"""Splits a command's arguments into options and operands, given the options that it may have."""

import re
from collections.abc import Sequence

from msgspec import Struct

from hookline.policy.shell.syntax import Word


class Arguments(Struct, frozen=True):
    """A command's options with their values, and its operands."""

    options: dict[str, str]
    operands: list[Word]
    in_order: list[tuple[str, str]] = []
    """Every option with its value, as often and in the order that it was given."""


def split_options(words: Sequence[Word], known: str, *, in_front: bool = False) -> Arguments | None:
    """Split `words`, or return None if one is, or could expand to, an option not in `known`.

    In `known`, `-n=` takes a value, `--color?` may have one attached, and `-#` is any number. With
    `in_front`, the first operand ends the options.
    """
    kinds = {name.rstrip("=?"): name[-1] for name in known.split()}
    found = Arguments({}, [])
    rest = list(reversed(words))
    while rest:
        word = rest.pop()
        if word.text == "--" or (in_front and not word.known_start.startswith("-")):
            found.operands.extend(([word] if word.text != "--" else []) + rest[::-1])
            break
        if word.splits or not (word.is_known or word.known_start.lstrip("-")):
            return None
        if not word.text.startswith("-") or word.text == "-":
            found.operands.append(word)
        elif not word.is_known or not _take_option(word.text, kinds, rest, found):
            return None
    return found


def _take_option(text: str, kinds: dict[str, str], rest: list[Word], found: Arguments) -> bool:
    """Add the options in one word to `found`, and tell whether all of them are valid."""
    if re.fullmatch("-[0-9]+", text) and "-#" in kinds:
        return True
    if text.startswith("--") or text in kinds:
        name, equals, value = text.partition("=")
        attached = [(name, value if equals else None)]
    else:
        attached = [(f"-{letter}", text[at:] or None) for at, letter in enumerate(text[1:], 2)]
    for name, given in attached:
        if name not in kinds:
            return False
        if kinds[name] == "=" and given is None:
            if not rest or rest[-1].splits or rest[-1].is_glob:
                return False
            given = rest.pop().text
        found.options[name] = (given or "") if kinds[name] in "=?" else ""
        found.in_order.append((name, found.options[name]))
        if kinds[name] in "=?":
            break
    return True
