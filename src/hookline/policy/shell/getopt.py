"""Reads arguments as GNU's `getopt_long` and git do, whether or not each option is known.

A deny must see every spelling, and uses `getopt`. An allow must be sure, and uses `split_options`.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from msgspec import Struct, field

from hookline.policy.shell.syntax import Word


class Option(Struct, frozen=True):
    """One option of a program, with all of its names."""

    names: tuple[str, ...]
    takes_value: bool = False
    may_have_value: bool = False
    """Whether a value can be attached to it, as in `--color=never`, but never follows it."""


class Parsed(Struct):
    """A command's options, each with its value if it has one, and its operands."""

    options: dict[Option, Word | None]
    operands: list[Word]
    has_unlisted: bool = False
    separator: int | None = None
    """The number of operands that come before `--`, if there is one."""
    in_order: list[tuple[str, Word | None]] = field(default_factory=list)
    """Every option as it was spelt, as often and in the order that it was given."""
    is_certain: bool = True
    """Whether every option has the value that it needs, and no expansion could add an option."""

    def has(self, *names: str) -> bool:
        return any(name in option.names for option in self.options for name in names)

    def value(self, name: str) -> Word | None:
        return next((word for option, word in self.options.items() if name in option.names), None)


class Arguments(Struct, frozen=True):
    """The options and operands of a command that has only listed options."""

    options: dict[str, str]
    operands: list[Word]
    in_order: list[tuple[str, str]]


@cache
def options_in(table: str) -> dict[str, Option]:
    """Index a table such as `-r|-R|--recursive -t|--target=` by name.

    A final `=` means a value, a final `?` an optional one, and `-#` stands for any number.
    """
    options = (
        Option(tuple(entry.rstrip("=?").split("|")), entry.endswith("="), entry.endswith("?"))
        for entry in table.split()
    )
    return {name: option for option in options for name in option.names}


def getopt(words: Sequence[Word], table: str, *, in_front: bool = False) -> Parsed:
    """Parse `words`. An option that `table` lacks is taken to have no separate value.

    With `in_front`, the first operand ends the options.
    """
    parsed, rest = Parsed({}, []), iter(words)
    for word in rest:
        if word.text == "--":
            parsed.separator = len(parsed.operands)
            break
        if not word.known_start.startswith("-") or word.text == "-":
            parsed.operands.append(word)
            if in_front:
                break
            parsed.is_certain &= not word.splits and (word.is_known or bool(word.known_start))
            continue
        parsed.has_unlisted |= word.splits
        parsed.is_certain &= word.is_known and not word.splits
        for name, option, attached in _options_of(word, options_in(table)):
            parsed.has_unlisted |= option is None
            value = attached
            if option and option.takes_value and attached is None:
                value = next(rest, None)
                parsed.is_certain &= value is not None and not (value.splits or value.is_glob)
            parsed.options[option or Option((name,))] = value
            parsed.in_order.append((name, value))
    parsed.operands += rest
    return parsed


def split_options(words: Sequence[Word], table: str, *, in_front: bool = False) -> Arguments | None:
    """Parse `words`, or return None if one is, or could become, an option that `table` lacks.

    An abbreviation is refused too, since it may be the name of an option that is not listed.
    """
    parsed = getopt(words, table, in_front=in_front)
    given = [(name, value.text if value else "") for name, value in parsed.in_order]
    if not parsed.is_certain or any(name not in options_in(table) for name, _ in given):
        return None
    return Arguments(dict(given), parsed.operands, given)


def _options_of(
    word: Word, known: dict[str, Option]
) -> Iterator[tuple[str, Option | None, Word | None]]:
    """Yield the name, the meaning and the attached value of each option in one word."""
    if "-#" in known and re.fullmatch("-[0-9]+", word.text):
        yield "-#", known["-#"], word.after(1)
        return
    name, equals, _ = word.text.partition("=")
    if name.startswith("--") or (name in known and len(name) > 2):
        # A program refuses a prefix that is not unique, so taking every reading does no harm.
        meant = [known[name]] if name in known else [known[n] for n in known if n.startswith(name)]
        value = word.after(len(name) + 1) if equals else None
        if not meant:
            yield name, None, value
        yield from ((name, option, value) for option in dict.fromkeys(meant))
        return
    for end, letter in enumerate(word.text[1:], 2):
        option = known.get(f"-{letter}")
        if option and (option.takes_value or option.may_have_value) and end < len(word.text):
            yield f"-{letter}", option, word.after(end)
            return
        yield f"-{letter}", option, None
