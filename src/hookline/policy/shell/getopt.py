"""Reads arguments as GNU's `getopt_long` and git do, whether or not each option is known.

It serves denies, which must see every spelling. `options.py` is its strict counterpart for allows.
"""

from collections.abc import Iterator, Sequence
from functools import cache

from msgspec import Struct

from hookline.policy.shell.syntax import Word


class Option(Struct, frozen=True):
    """One option of a program, with all of its names."""

    names: tuple[str, ...]
    takes_value: bool = False


class Parsed(Struct):
    """A command's options, each with its value if it has one, and its operands."""

    options: dict[Option, Word | None]
    operands: list[Word]
    has_unlisted: bool = False
    separator: int | None = None
    """The number of operands that come before `--`, if there is one."""

    def has(self, *names: str) -> bool:
        return any(name in option.names for option in self.options for name in names)

    def value(self, name: str) -> Word | None:
        return next((word for option, word in self.options.items() if name in option.names), None)


@cache
def options_in(table: str) -> dict[str, Option]:
    """Index a table such as `-r|-R|--recursive -t|--target=` by name. A `=` means a value."""
    options = (Option(tuple(e.rstrip("=").split("|")), e.endswith("=")) for e in table.split())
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
            continue
        parsed.has_unlisted |= word.splits
        for name, option, value in _options_of(word, options_in(table)):
            parsed.has_unlisted |= option is None
            takes_next = option and option.takes_value and value is None
            parsed.options[option or Option((name,))] = next(rest, None) if takes_next else value
    parsed.operands += rest
    return parsed


def _options_of(
    word: Word, known: dict[str, Option]
) -> Iterator[tuple[str, Option | None, Word | None]]:
    """Yield the name, the meaning and the attached value of each option in one word."""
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
        if option and option.takes_value and end < len(word.text):
            yield f"-{letter}", option, word.after(end)
            return
        yield f"-{letter}", option, None
