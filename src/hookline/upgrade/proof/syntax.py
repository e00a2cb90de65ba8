"""Parses a regex into a small syntax tree, over-approximating any part that is not regular."""

import re
import warnings
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

_parser: Any = import_module("re._parser")  # The only regex parser that gives its tree.

_CLASSES = {"d": re.compile(r"\d"), "s": re.compile(r"\s"), "w": re.compile(r"\w")}
_CATEGORY = re.compile("CATEGORY_(NOT_)?(.)")
_NOT_IN_RE = re.compile(r"\[:\w+:\]|\{\d*<?=?[deis]\b|\(\?[a-z]*m")
_POSIX = {"alpha": "a-zA-Z", "digit": "0-9", "alnum": "a-zA-Z0-9", "space": r"\s"}
# The other characters that ignoring case adds to an ASCII letter.
_CASE_TWINS = {"i": "\u0130\u0131", "k": "\u212a", "s": "\u017f"}


NOT_REGULAR = "look-around and back-references are beyond the proof"
"""The reason to give for a regex whose tree `is_widened`."""


class UndecidedError(Exception):
    """A proof could not be completed. The message is a clause that can follow "since"."""


@dataclass(frozen=True)
class Chars:
    """Matches one character out of a set."""

    literals: frozenset[str] = frozenset()
    classes: frozenset[str] = frozenset()
    """The character classes in the set, by their escape letter, such as `s` or `S`."""
    negated: bool = False

    def __contains__(self, char: str) -> bool:
        found = char in self.literals or any(
            bool(_CLASSES[name.lower()].match(char)) == name.islower() for name in self.classes
        )
        return found != self.negated


@dataclass(frozen=True)
class Sequence:
    """Matches its items one after another."""

    items: "tuple[Tree, ...]" = ()


@dataclass(frozen=True)
class Choice:
    """Matches any one of its options."""

    options: "tuple[Tree, ...]"


@dataclass(frozen=True)
class Repeat:
    """Matches its item from `least` to `most` times. A `most` of None means no limit."""

    item: "Tree"
    least: int = 0
    most: int | None = None


Assertion = Literal["start", "end", "boundary", "no boundary", "before a space", "between words"]
Tree = Chars | Sequence | Choice | Repeat | Assertion

ANY = Chars(negated=True)
ANYTHING = Repeat(ANY)
SPACE = Chars(classes=frozenset("s"))
_ASSERTIONS: dict[str, Assertion] = {
    "AT_BEGINNING": "start",
    "AT_BEGINNING_STRING": "start",
    "AT_BOUNDARY": "boundary",
    "AT_NON_BOUNDARY": "no boundary",
}


def literal(text: str) -> Sequence:
    return Sequence(tuple(Chars(frozenset(char)) for char in text))


class Parsed:
    """The syntax tree of one regex.

    Raises `UndecidedError` for syntax that only other regex engines have.
    """

    def __init__(self, source: str, end: Assertion = "end") -> None:
        self.is_widened = False
        """Whether `tree` may match more than the regex does."""
        self._end = end
        source = re.sub(r"\[:(\w+):\]", lambda match: _POSIX.get(match[1], match[0]), source)
        source = re.sub(r"\\.", lambda match: match[0].replace("z", "Z"), source)
        try:
            if _NOT_IN_RE.search(source):
                raise re.error("")
            with warnings.catch_warnings(action="ignore"):
                parsed = _parser.parse(source)
            self.tree = self._sequence(parsed, bool(parsed.state.flags & re.IGNORECASE))
        except (re.error, RecursionError, OverflowError):
            raise UndecidedError("it uses syntax that the proof does not cover") from None

    def _sequence(self, items: Any, ignore_case: bool) -> Sequence:
        trees = (self._tree(str(code), value, ignore_case) for code, value in items)
        flat = (t.items if isinstance(t, Sequence) else (t,) for t in trees)
        return Sequence(tuple(item for items in flat for item in items))

    def _tree(self, code: str, value: Any, ignore_case: bool) -> Tree:
        self.is_widened |= code.startswith(("ASSERT", "GROUPREF", "ATOMIC", "POSSESSIVE", "FAIL"))
        match code:
            case "LITERAL" | "NOT_LITERAL" | "IN":
                negation = [("NEGATE", None)] if code == "NOT_LITERAL" else []
                return _chars(
                    value if code == "IN" else [*negation, ("LITERAL", value)], ignore_case
                )
            case "ANY":
                return ANY
            case "AT":
                return _ASSERTIONS.get(str(value), self._end)
            case "BRANCH":
                return Choice(tuple(self._sequence(option, ignore_case) for option in value[1]))
            case "SUBPATTERN":
                _, added, removed, items = value
                return self._sequence(items, bool((ignore_case * re.I | added) & ~removed & re.I))
            case "ATOMIC_GROUP":
                return self._sequence(value, ignore_case)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, items = value
                inner = self._sequence(items, ignore_case)
                item = inner.items[0] if len(inner.items) == 1 else inner
                return Repeat(item, least, None if most == _parser.MAXREPEAT else most)
        return ANYTHING if code.startswith("GROUPREF") else Sequence()


def _chars(members: Any, ignore_case: bool) -> Chars:
    literals, classes, negated = set[str](), set[str](), False
    for code, value in members:
        if str(code) == "NEGATE":
            negated = True
        elif category := _CATEGORY.match(str(value)):
            classes.add(category[2] if category[1] else category[2].lower())
        else:
            first, last = value if str(code) == "RANGE" else (value, value)
            if last - first > 256:
                raise re.error("")
            literals.update(map(chr, range(first, last + 1)))
    if ignore_case:
        twins = (c.lower() + c.upper() + _CASE_TWINS.get(c.lower(), "") for c in list(literals))
        literals.update(*twins)
    return Chars(frozenset(literals), frozenset(classes), negated)
