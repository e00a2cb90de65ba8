"""Sets of texts as automata whose states are made on demand, and the search for a difference."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Hashable, Iterable
from functools import cache
from typing import Any

from hookline.upgrade.proof.syntax import (
    ANY,
    Chars,
    Choice,
    Edge,
    Repeat,
    Sequence,
    Tree,
    UndecidedError,
)

MAX_STATES = 5000
_MOST_NODES = 5000
# Characters that a pattern does not name differ only in their class, so one stands for each class.
_STAND_INS = (
    "xyzabcdefghijklmnopqrstuvwXYZABCDEFGHIJKLMNOPQRSTUVW\u00e9\u00e8",
    "1234567890\u0663",
    " ",
    "-+,@%:=\u20ac\u00a3",
    "\t\n\u2003\u2004",
)

State = Hashable
"""None is the state from which nothing is accepted."""
_ALL = "all"
"""The state from which everything is. Stopping there keeps the search small."""


class Language(ABC):
    start: State

    @abstractmethod
    def step(self, state: Any, char: str) -> State: ...

    @abstractmethod
    def accepts(self, state: Any) -> bool: ...

    @abstractmethod
    def named(self, state: Any) -> frozenset[str]:
        """The characters that may behave unlike the rest of their class here."""

    def after(self, state: State, char: str) -> State:
        return state if state is None or state is _ALL else self.step(state, char)

    def is_final(self, state: State) -> bool:
        return state is _ALL or (state is not None and self.accepts(state))

    def telling(self, state: State) -> frozenset[str]:
        return frozenset() if state is None or state is _ALL else self.named(state)

    def __sub__(self, other: "Language") -> "Language":
        return _Both(self, other, wanted=False)

    def __and__(self, other: "Language") -> "Language":
        return _Both(self, other, wanted=True)

    def example(self) -> str | None:
        """A shortest member, or None if there is none. Raises `UndecidedError` past the limit."""
        waiting, seen = deque([(self.start, "")]), {self.start, None}
        while waiting:
            state, text = waiting.popleft()
            if self.is_final(state):
                return text
            for char in _worth_trying(self.telling(state)):
                if (following := self.after(state, char)) not in seen:
                    seen.add(following)
                    waiting.append((following, text + char))
            if len(seen) > MAX_STATES:
                raise UndecidedError(f"the proof would take over {MAX_STATES:,} states")
        return None


@cache
def _worth_trying(named: frozenset[str]) -> tuple[str, ...]:
    others = (next((c for c in kind if c not in named), "") for kind in _STAND_INS)
    readable = sorted(named, key=lambda char: (not char.islower(), not char.isprintable(), char))
    first, *rest = others
    return tuple(filter(None, (first, *readable, *rest)))


class Regular(Language):
    """A state is a set of Thompson nodes, with the kind of the character before them."""

    def __init__(self, tree: Tree) -> None:
        self._open_ends: set[int] = set()
        self._nodes: list[tuple[Chars | Edge | None, list[int]]] = [(None, [])]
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
                self._steps[key] = _ALL
        return self._steps[key]

    def accepts(self, state: Any) -> bool:
        return 0 in self._closure(state, "")

    def named(self, state: Any) -> frozenset[str]:
        tests = (self._nodes[number][0] for number in self._closure(state, None))
        return frozenset().union(*(test.literals for test in tests if isinstance(test, Chars)))

    def _closure(self, state: Any, following: str | None) -> list[int]:
        """The nodes that need no character to reach. For None, every edge counts as met."""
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

    def _node(self, test: Chars | Edge | None, after: Iterable[int]) -> int:
        if len(self._nodes) > _MOST_NODES:
            raise UndecidedError("it is too large for the proof")
        self._nodes.append((test, list(after)))
        return len(self._nodes) - 1

    def _build(self, tree: Tree, then: int) -> int:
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


def _holds(edge: Edge, before: str, after: str) -> bool:
    """`before` and `after` are kinds of characters, or empty at an end."""
    is_boundary = (before == "w") != (after == "w")
    return {
        "start": not before,
        "end": not after,
        "boundary": is_boundary,
        "no boundary": not is_boundary,
        "before a space": after in ("", " "),
        "between words": before == " " or after in ("", " "),
    }[edge]


class Wildcarded(Language):
    """Pieces with anything between them. A state is a piece, and how much of it may have come."""

    def __init__(self, pieces: list[str]) -> None:
        self._pieces = pieces
        self.start = self._advanced(0, (0,))

    def step(self, state: Any, char: str) -> State:
        index, lengths = state
        longer = tuple(n + 1 for n in lengths if self._pieces[index][n : n + 1] == char)
        return self._advanced(index, (0, *longer) if index else longer)

    def accepts(self, state: Any) -> bool:
        return len(self._pieces[state[0]]) in state[1]

    def named(self, state: Any) -> frozenset[str]:
        return frozenset("".join(self._pieces[state[0]][n : n + 1] for n in state[1]))

    def _advanced(self, index: int, lengths: tuple[int, ...]) -> State:
        while index + 1 < len(self._pieces) and len(self._pieces[index]) in lengths:
            index, lengths = index + 1, (0,)
        if index and not self._pieces[index]:
            return _ALL
        return (index, lengths) if lengths else None


_Living = tuple[tuple[Language, State], ...]


class Union(Language):
    """One union is searched many times, so its states get numbers and its steps are kept."""

    def __init__(self, parts: Iterable[Language]) -> None:
        self._states: list[_Living] = []
        self._numbers: dict[_Living, int] = {}
        self._steps: dict[tuple[int, str], State] = {}
        self._named: dict[int, frozenset[str]] = {}
        self.start = self._numbered((part, part.start) for part in parts)

    def step(self, state: Any, char: str) -> State:
        if (key := (state, char)) not in self._steps:
            pairs = [(part, part.step(inner, char)) for part, inner in self._states[state]]
            self._steps[key] = self._numbered(pairs)
        return self._steps[key]

    def accepts(self, state: Any) -> bool:
        return any(part.accepts(inner) for part, inner in self._states[state])

    def named(self, state: Any) -> frozenset[str]:
        if state not in self._named:
            each = (part.named(inner) for part, inner in self._states[state])
            self._named[state] = frozenset().union(*each)
        return self._named[state]

    def _numbered(self, pairs: Iterable[tuple[Language, State]]) -> State:
        if not (living := tuple(pair for pair in pairs if pair[1] is not None)):
            return None
        if any(inner is _ALL for _, inner in living):
            return _ALL
        if (number := self._numbers.setdefault(living, len(self._states))) == len(self._states):
            self._states.append(living)
        return number


class _Both(Language):
    """What is in `first`, and is or is not in `second`."""

    def __init__(self, first: Language, second: Language, *, wanted: bool) -> None:
        self._first = first
        self._second = second
        self._wanted = wanted
        self._hopeless = None if wanted else _ALL
        self._certain = _ALL if wanted else None
        self.start = self._paired(first.start, second.start)

    def step(self, state: Any, char: str) -> State:
        if (first := self._first.after(state[0], char)) is None:
            return None
        return self._paired(first, self._second.after(state[1], char))

    def accepts(self, state: Any) -> bool:
        return self._first.is_final(state[0]) and self._second.is_final(state[1]) == self._wanted

    def named(self, state: Any) -> frozenset[str]:
        return self._first.telling(state[0]) | self._second.telling(state[1])

    def _paired(self, first: State, second: State) -> State:
        if first is None or second is self._hopeless:
            return None
        return _ALL if first is _ALL and second is self._certain else (first, second)


class _Respelt(Language):
    def __init__(self, inner: Language) -> None:
        self._inner = inner
        self.start = inner.start

    def step(self, state: Any, char: str) -> State:
        return self._inner.step(state, char)

    def accepts(self, state: Any) -> bool:
        return self._inner.accepts(state)

    def named(self, state: Any) -> frozenset[str]:
        return self._inner.named(state)


class Padded(_Respelt):
    """The texts that are in `inner` once a space is added."""

    def accepts(self, state: Any) -> bool:
        return self._inner.is_final(self._inner.step(state, " "))


class Spaced(_Respelt):
    """The texts that are in `inner` once each white character is a space."""

    def step(self, state: Any, char: str) -> State:
        return self._inner.step(state, " " if char.isspace() else char)


class Squeezed(Language):
    """The texts that are in `inner` once their words are joined by single spaces."""

    def __init__(self, inner: Language) -> None:
        self._inner = inner
        self.start = inner.start, "start"

    def step(self, state: Any, char: str) -> State:
        inner, place = state
        if char.isspace():
            return inner, "start" if place == "start" else "gap"
        inner = self._inner.after(self._before_a_word(state), char)
        return inner if inner is None or inner is _ALL else (inner, "word")

    def accepts(self, state: Any) -> bool:
        return self._inner.is_final(state[0])

    def named(self, state: Any) -> frozenset[str]:
        return self._inner.telling(self._before_a_word(state))

    def _before_a_word(self, state: Any) -> State:
        inner: State = state[0]
        return self._inner.after(inner, " ") if state[1] == "gap" else inner
