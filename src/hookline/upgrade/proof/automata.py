"""Implements regular languages as lazily built deterministic automata, with an emptiness test."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Hashable, Iterable
from functools import cache
from typing import Any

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

MAX_STATES = 5000
_MAX_NODES = 5000
# Characters that a pattern does not name differ only in their class, so one stands for each class.
_REPRESENTATIVES = (
    "xyzabcdefghijklmnopqrstuvwXYZABCDEFGHIJKLMNOPQRSTUVW\u00e9\u00e8",
    "1234567890\u0663",
    " ",
    "-+,@%:=\u20ac\u00a3",
    "\t\n\u2003\u2004",
)

State = Hashable
"""A state of an automaton. None is the dead state, which accepts no continuation."""
_ACCEPT_ALL = "all"
"""The state that accepts every continuation. Stopping there keeps the search small."""


class Language(ABC):
    """A set of strings, as a deterministic automaton whose states are built on demand.

    Subclasses handle only their own states. `after`, `is_final` and `distinguishing` also handle
    the dead state and the state that accepts everything.
    """

    start: State

    @abstractmethod
    def step(self, state: Any, char: str) -> State:
        """Return the state that follows `state` on reading `char`."""

    @abstractmethod
    def accepts(self, state: Any) -> bool:
        """Tell whether `state` is an accepting state."""

    @abstractmethod
    def explicit_chars(self, state: Any) -> frozenset[str]:
        """Return the characters that may behave unlike the rest of their class in `state`."""

    def after(self, state: State, char: str) -> State:
        return state if state is None or state is _ACCEPT_ALL else self.step(state, char)

    def is_final(self, state: State) -> bool:
        return state is _ACCEPT_ALL or (state is not None and self.accepts(state))

    def distinguishing(self, state: State) -> frozenset[str]:
        return frozenset() if state is None or state is _ACCEPT_ALL else self.explicit_chars(state)

    def __sub__(self, other: "Language") -> "Language":
        return _Product(self, other, wanted=False)

    def __and__(self, other: "Language") -> "Language":
        return _Product(self, other, wanted=True)

    def example(self) -> str | None:
        """Return a shortest string in the language, or None if the language is empty.

        Raises `UndecidedError` if the search visits too many states.
        """
        waiting, seen = deque([(self.start, "")]), {self.start, None}
        while waiting:
            state, text = waiting.popleft()
            if self.is_final(state):
                return text
            for char in _alphabet(self.distinguishing(state)):
                if (following := self.after(state, char)) not in seen:
                    seen.add(following)
                    waiting.append((following, text + char))
            if len(seen) > MAX_STATES:
                raise UndecidedError(f"the proof would take over {MAX_STATES:,} states")
        return None


@cache
def _alphabet(explicit_chars: frozenset[str]) -> tuple[str, ...]:
    """Return the named characters, and one representative of each class of other characters."""
    others = (next((c for c in kind if c not in explicit_chars), "") for kind in _REPRESENTATIVES)
    readable = sorted(
        explicit_chars, key=lambda char: (not char.islower(), not char.isprintable(), char)
    )
    first, *rest = others
    return tuple(filter(None, (first, *readable, *rest)))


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
                self._steps[key] = _ACCEPT_ALL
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
            return _ACCEPT_ALL
        return (index, lengths) if lengths else None


_LiveStates = tuple[tuple[Language, State], ...]


class Union(Language):
    """The union of several languages.

    A union is searched many times, so its states are numbered and its transitions are cached.
    """

    def __init__(self, parts: Iterable[Language]) -> None:
        self._states: list[_LiveStates] = []
        self._numbers: dict[_LiveStates, int] = {}
        self._steps: dict[tuple[int, str], State] = {}
        self._explicit_chars: dict[int, frozenset[str]] = {}
        self.start = self._numbered((part, part.start) for part in parts)

    def step(self, state: Any, char: str) -> State:
        if (key := (state, char)) not in self._steps:
            pairs = [(part, part.step(inner, char)) for part, inner in self._states[state]]
            self._steps[key] = self._numbered(pairs)
        return self._steps[key]

    def accepts(self, state: Any) -> bool:
        return any(part.accepts(inner) for part, inner in self._states[state])

    def explicit_chars(self, state: Any) -> frozenset[str]:
        if state not in self._explicit_chars:
            each = (part.explicit_chars(inner) for part, inner in self._states[state])
            self._explicit_chars[state] = frozenset().union(*each)
        return self._explicit_chars[state]

    def _numbered(self, pairs: Iterable[tuple[Language, State]]) -> State:
        live = tuple(pair for pair in pairs if pair[1] is not None)
        if not live:
            return None
        if any(inner is _ACCEPT_ALL for _, inner in live):
            return _ACCEPT_ALL
        number = self._numbers.setdefault(live, len(self._states))
        if number == len(self._states):
            self._states.append(live)
        return number


class _Product(Language):
    """The product automaton for an intersection or, if `wanted` is false, a difference."""

    def __init__(self, first: Language, second: Language, *, wanted: bool) -> None:
        self._first = first
        self._second = second
        self._wanted = wanted
        self._hopeless = None if wanted else _ACCEPT_ALL
        self._certain = _ACCEPT_ALL if wanted else None
        self.start = self._paired(first.start, second.start)

    def step(self, state: Any, char: str) -> State:
        if (first := self._first.after(state[0], char)) is None:
            return None
        return self._paired(first, self._second.after(state[1], char))

    def accepts(self, state: Any) -> bool:
        return self._first.is_final(state[0]) and self._second.is_final(state[1]) == self._wanted

    def explicit_chars(self, state: Any) -> frozenset[str]:
        return self._first.distinguishing(state[0]) | self._second.distinguishing(state[1])

    def _paired(self, first: State, second: State) -> State:
        if first is None or second is self._hopeless:
            return None
        return _ACCEPT_ALL if first is _ACCEPT_ALL and second is self._certain else (first, second)


class _Delegating(Language):
    """A language that delegates to another. Subclasses change how the input is read."""

    def __init__(self, inner: Language) -> None:
        self._inner = inner
        self.start = inner.start

    def step(self, state: Any, char: str) -> State:
        return self._inner.step(state, char)

    def accepts(self, state: Any) -> bool:
        return self._inner.accepts(state)

    def explicit_chars(self, state: Any) -> frozenset[str]:
        return self._inner.explicit_chars(state)


class Padded(_Delegating):
    """The strings that are in `inner` once a space is appended."""

    def accepts(self, state: Any) -> bool:
        return self._inner.is_final(self._inner.step(state, " "))


class Spaced(_Delegating):
    """The strings that are in `inner` once each white-space character is replaced by a space."""

    def step(self, state: Any, char: str) -> State:
        return self._inner.step(state, " " if char.isspace() else char)


class Squeezed(Language):
    """The strings that are in `inner` once their words are joined by single spaces."""

    def __init__(self, inner: Language) -> None:
        self._inner = inner
        self.start = inner.start, "start"

    def step(self, state: Any, char: str) -> State:
        inner, place = state
        if char.isspace():
            return inner, "start" if place == "start" else "gap"
        inner = self._inner.after(self._before_a_word(state), char)
        return inner if inner is None or inner is _ACCEPT_ALL else (inner, "word")

    def accepts(self, state: Any) -> bool:
        return self._inner.is_final(state[0])

    def explicit_chars(self, state: Any) -> frozenset[str]:
        return self._inner.distinguishing(self._before_a_word(state))

    def _before_a_word(self, state: Any) -> State:
        inner: State = state[0]
        return self._inner.after(inner, " ") if state[1] == "gap" else inner
