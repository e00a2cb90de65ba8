"""Finds names and text that differ only in their kind of space, quote, dash or accent.

A model often cannot see such a difference, or cannot type it.
"""

import os
import re
import unicodedata
from itertools import accumulate
from pathlib import Path

from hookline.core.errors import ToolError

_VARIANTS = {
    " ": "\xa0\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000",
    "'": "\u2018\u2019\u201a\u201b\u02bc\u2032",
    '"': "\u201c\u201d\u201e\u201f\u2033",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2015\u2212",
    "": "\xad\u200b\u200e\u200f\u2060\ufeff",
}
_PLAIN = {ord(variant): plain for plain, variants in _VARIANTS.items() for variant in variants}
_MOST_MATCHES = 1000


def folded(text: str) -> str:
    """Return a form of `text` that is the same for all texts that look like it."""
    return text if text.isascii() else unicodedata.normalize("NFD", text).translate(_PLAIN)


def spelled_out(text: str) -> str:
    """Quote `text`, giving its characters by number if it is not plain to see which they are."""

    def spell(character: str) -> str:
        is_doubtful = folded(character) != character or unicodedata.combining(character)
        return f"<U+{ord(character):04X}>" if is_doubtful else character

    return f'"{"".join(map(spell, text))}"'


def path_on_disk(written: str, base: Path) -> str:
    """Return the path with each name that does not exist replaced by the one that looks like it.

    Raises `ToolError` if several do.
    """
    names = written.split("/")
    for index, name in enumerate(names):
        path = base / os.path.expanduser("/".join(names[: index + 1]))
        if not name or os.path.lexists(path):
            continue
        try:
            wanted = folded(name)
            alike = sorted(entry for entry in os.listdir(path.parent) if folded(entry) == wanted)
        except OSError:
            break
        if len(alike) > 1:
            raise ToolError(
                f"Nothing is named {spelled_out(name)}, and several names look like it: "
                f"{', '.join(map(spelled_out, alike))}. Give one of them exactly."
            )
        if not alike:
            break
        names[index] = alike[0]
    return "/".join(names)


def look_alikes_in(text: str, wanted: str) -> list[str]:
    """Return the different pieces of `text` that look like `wanted`."""
    plain_text, plain_wanted = folded(text), folded(wanted)
    if not plain_wanted or plain_wanted not in plain_text:
        return []
    lines, height = text.split("\n"), plain_wanted.count("\n") + 1
    pieces: dict[str, None] = {}
    line, counted, work = 0, 0, 0
    for number, match in enumerate(re.finditer(re.escape(plain_wanted), plain_text)):
        if number == _MOST_MATCHES or work > len(text):
            break
        line, counted = line + plain_text.count("\n", counted, match.start()), match.start()
        around = "\n".join(lines[line : line + height])
        work += len(around) // 10
        column = match.start() - plain_text.rfind("\n", 0, match.start()) - 1
        if piece := _unfolded(around, column, column + len(plain_wanted)):
            pieces[piece] = None
    return list(pieces)


def _unfolded(text: str, start: int, end: int) -> str | None:
    """Return the piece of `text` at these offsets of its folded form, unless it splits a letter."""
    offsets = [0, *accumulate(len(folded(character)) for character in text)]
    if start not in offsets or end not in offsets:
        return None
    first, last = offsets.index(start) + offsets.count(start) - 1, offsets.index(end)
    return None if last < len(text) and unicodedata.combining(text[last]) else text[first:last]
