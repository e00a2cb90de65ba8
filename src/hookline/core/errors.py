"""Errors that are meant to be read, by the user or by the model."""

from collections.abc import Iterable

from hookline.core.text import caseless


class HooklineError(Exception):
    """Ends what the user asked for. The message names the cause and the fix."""

    exit_code = 1


class ToolError(Exception):
    """Ends one tool call. The message becomes its result, and the turn goes on."""


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is most likely a slip for."""
    from difflib import get_close_matches

    def folded(name: str) -> str:
        return caseless(name).replace("_", "").replace("-", "")

    spellings = {folded(name): name for name in known}
    matches = get_close_matches(folded(word), spellings, n=1, cutoff=0.8)
    matches = matches or [name for name in spellings if sorted(name) == sorted(folded(word))]
    return spellings[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing if no known word is close."""
    match = closest(word, known)
    return f" Did you mean '{match}'?" if match else ""
