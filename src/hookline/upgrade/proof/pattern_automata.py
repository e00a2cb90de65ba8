"""Builds the automaton of one regex or one glob."""

from collections.abc import Iterable
from typing import Any

from hookline.upgrade.proof.automata import ACCEPT_ALL, Language, State
from hookline.upgrade.proof.syntax import (
    ANY,
    Assertion,
    Chars,
    Choice,
    Repeat,
    Sequence,
    Tree,
    UndecidedError,
)

_MAX_NODES = 5000


class RegexLanguage(Language):
    """The language of a regex, by subset construction over a Thompson NFA.

    A state is a set of NFA nodes, together with the kind of the previous character.
    """

    def __init__(self, tree: Tree) -> None:
        self._open_ends: set[int] = set()
        self._nodes: list[tuple[Chars | Assertion | None, list[int]]] = [(None, [])]
        self.start = frozenset({self._build(tree, 0)}), ""
        self._steps: dict[tuple[State, str], State] = {}
        self._closures: dict[tuple[State, str | None], list[int]] = {}

    def step(self, state: Any, char: str) -> State:
        if (key := (state, char)) not in self._steps:
            nodes = (self._nodes[number] for number in self._closure(state, _kind(char)))
            reached = frozenset(
                after[0] for test, after in nodes if isinstance(test, Chars) and char in test
            )
            self._steps[key] = (reached, _kind(char)) if reached else None
            if not reached.isdisjoint(self._open_ends):
                self._steps[key] = ACCEPT_ALL
        return self._steps[key]

    def accepts(self, state: Any) -> bool:
        return 0 in self._closure(state, "")

    def explicit_chars(self, state: Any) -> frozenset[str]:
        tests = (self._nodes[number][0] for number in self._closure(state, None))
        return frozenset().union(*(test.literals for test in tests if isinstance(test, Chars)))

    def _closure(self, state: Any, following: str | None) -> list[int]:
        """Return the epsilon closure of `state`, given the kind of the next character.

        If `following` is None, every assertion is taken to hold.
        """
        if (key := (state, following)) not in self._closures:
            nodes, before = state
            found, seen = list(nodes), set(nodes)
            for number in found:
                test, after = self._nodes[number]
                if isinstance(test, Chars):
                    continue
                if test is None or following is None or _holds(test, before, following):
                    found += (n for n in after if n not in seen)
                    seen.update(after)
            self._closures[key] = found
        return self._closures[key]

    def _node(self, test: Chars | Assertion | None, after: Iterable[int]) -> int:
        if len(self._nodes) > _MAX_NODES:
            raise UndecidedError("it is too large for the proof")
        self._nodes.append((test, list(after)))
        return len(self._nodes) - 1

    def _build(self, tree: Tree, then: int) -> int:
        """Add NFA nodes that match `tree` and continue at node `then`, and return the first."""
        match tree:
            case Sequence(items):
                for item in reversed(items):
                    then = self._build(item, then)
                return then
            case Choice(options):
                return self._node(None, [self._build(option, then) for option in options])
            case Repeat(item, least, most):
                first = self._node(None, [then])
                if most is None and item == ANY and then == 0:
                    self._open_ends.add(first)
                if most is None:
                    self._nodes[first][1].append(self._build(item, first))
                for _ in range((most or least) - least):
                    first = self._node(None, [self._build(item, first), then])
                for _ in range(least):
                    first = self._node(None, [self._build(item, first)])
                return first
        return self._node(tree, [then])


def _kind(char: str) -> str:
    return " " if char.isspace() else "w" if char.isalnum() or char == "_" else "."


def _holds(assertion: Assertion, before: str, after: str) -> bool:
    """Tell whether an assertion holds between two kinds of character. An end is empty."""
    is_boundary = (before == "w") != (after == "w")
    return {
        "start": not before,
        "end": not after,
        "boundary": is_boundary,
        "no boundary": not is_boundary,
        "before a space": after in ("", " "),
        "between words": before == " " or after in ("", " "),
    }[assertion]


class GlobLanguage(Language):
    """The language of a glob, which is literal pieces with any text between them.

    A state is the index of a piece, and the lengths of its prefixes that match so far.
    """

    def __init__(self, pieces: list[str]) -> None:
        self._pieces = pieces
        self.start = self._advanced(0, (0,))

    def step(self, state: Any, char: str) -> State:
        index, lengths = state
        longer = tuple(n + 1 for n in lengths if self._pieces[index][n : n + 1] == char)
        return self._advanced(index, (0, *longer) if index else longer)

    def accepts(self, state: Any) -> bool:
        return len(self._pieces[state[0]]) in state[1]

    def explicit_chars(self, state: Any) -> frozenset[str]:
        return frozenset("".join(self._pieces[state[0]][n : n + 1] for n in state[1]))

    def _advanced(self, index: int, lengths: tuple[int, ...]) -> State:
        while index + 1 < len(self._pieces) and len(self._pieces[index]) in lengths:
            index, lengths = index + 1, (0,)
        if index and not self._pieces[index]:
            return ACCEPT_ALL
        return (index, lengths) if lengths else None
