"""Searches what the user and the agent said in a session. Tool output is never searched."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from hookline.core.files import open_regular
from hookline.core.messages import Prompt, Reply, Text
from hookline.core.text import caseless, one_line
from hookline.sessions.reader import parse

_SPOKEN = (b'{"type":"prompt"', b'{"type":"reply"')
_WORDS_BEFORE = 3
_EXCERPT_WIDTH = 60


def excerpt_with(path: Path, words: Sequence[str]) -> str | None:
    """Return the text around a match if the session has all the caseless `words`, or else None."""
    missing, excerpt = set(words), ""
    for text in _said(path):
        folded = caseless(text)
        if found := [word for word in words if word in missing and word in folded]:
            excerpt = excerpt or _around(text, found[0])
            missing.difference_update(found)
            if not missing:
                return excerpt
    return None


def _said(path: Path) -> Iterator[str]:
    with suppress(OSError), open_regular(path) as file:
        for data in file:
            if data.startswith(_SPOKEN) and (line := parse(data)):
                match line.entry:
                    case Prompt(parts=(Text(text), *_), source="user" | "steer") | Reply(text=text):
                        yield text


def _around(text: str, word: str) -> str:
    parts = text.split()
    index = next((n for n, part in enumerate(parts) if word in caseless(part)), 0)
    start = max(index - _WORDS_BEFORE, 0)
    return one_line("…" * bool(start) + " ".join(parts[start:]), _EXCERPT_WIDTH)
