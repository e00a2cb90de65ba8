"""Defines the errors whose messages are meant for the user or the model to read."""

from collections.abc import Iterable
from typing import Literal

from hookline.core.text import caseless

Category = Literal["overflow", "auth", "quota", "not_found", "transient", "invalid"]
"""The reasons for which a model can fail, as programs that run Hookline are told them."""


class HooklineError(Exception):
    """An error that ends what the user asked for. Its message names the cause and the fix."""

    exit_code = 1
    category: Category | None = None
    """Why the model failed, or None if the error has another source."""

    def __init__(self, *args: object, category: Category | None = None) -> None:
        super().__init__(*args)
        self.category = category or self.category


class ToolError(Exception):
    """An error that ends one tool call. Its message becomes the result, and the turn goes on."""


class ToolCrashError(Exception):
    """Wraps an exception that a tool was not expected to raise. It ends only that call."""

    def __init__(self, cause: BaseException) -> None:
        super().__init__(f"{type(cause).__name__}: {cause}")


def closest(word: str, known: Iterable[str]) -> str | None:
    """Return the known word that `word` is most likely a typo for, or None if none is close."""
    from difflib import get_close_matches

    def folded(name: str) -> str:
        return caseless(name).replace("_", "").replace("-", "")

    spellings = {folded(name): name for name in known}
    matches = get_close_matches(folded(word), spellings, n=1, cutoff=0.8)
    matches = matches or [name for name in spellings if sorted(name) == sorted(folded(word))]
    return spellings[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a suggestion to append to a message, or "" if no known word is close."""
    match = closest(word, known)
    return f" Did you mean '{match}'?" if match else ""
