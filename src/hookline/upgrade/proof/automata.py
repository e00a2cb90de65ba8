"""Defines regular languages as lazily built automata, combines them, and tests for emptiness."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Hashable, Iterable
from functools import cache
from typing import Any

from hookline.upgrade.proof.syntax import UndecidedError

MAX_STATES = 5000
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
ACCEPT_ALL = "all"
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
        return state if state is None or state is ACCEPT_ALL else self.step(state, char)

    def is_final(self, state: State) -> bool:
        return state is ACCEPT_ALL or (state is not None and self.accepts(state))

    def distinguishing(self, state: State) -> frozenset[str]:
        return frozenset() if state is None or state is ACCEPT_ALL else self.explicit_chars(state)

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
        if any(inner is ACCEPT_ALL for _, inner in live):
            return ACCEPT_ALL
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
        self._hopeless = None if wanted else ACCEPT_ALL
        self._certain = ACCEPT_ALL if wanted else None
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
        return ACCEPT_ALL if first is ACCEPT_ALL and second is self._certain else (first, second)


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
        return inner if inner is None or inner is ACCEPT_ALL else (inner, "word")

    def accepts(self, state: Any) -> bool:
        return self._inner.is_final(state[0])

    def explicit_chars(self, state: Any) -> frozenset[str]:
        return self._inner.distinguishing(self._before_a_word(state))

    def _before_a_word(self, state: Any) -> State:
        inner: State = state[0]
        return self._inner.after(inner, " ") if state[1] == "gap" else inner
