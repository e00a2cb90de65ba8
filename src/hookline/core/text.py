"""Formats text, and makes untrusted text safe to show, store and send."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

Json = dict[str, Any]

# This matches control characters, bidirectional overrides and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Return the text with the characters that a terminal would obey escaped, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def caseless(text: str) -> str:
    """Return the text in lower case, with full-width and other variant letters made ordinary."""
    return unicodedata.normalize("NFKC", text).lower()


def one_line(text: str, width: int = 300) -> str:
    """Collapse all white space, and cut the text to at most `width` characters."""
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"


def first_words(text: str, count: int = 1) -> list[str]:
    """Return the first `count` words and then the rest of the text. Missing parts are ""."""
    parts = text.strip().split(None, count)
    return parts + [""] * (count + 1 - len(parts))


def unquoted(text: str) -> str:
    """Return `text` without the pair of quotes around it, if it has one."""
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1] if is_quoted else text


def code_block(text: str, language: str = "") -> str:
    """Return a Markdown code block that no backticks in `text` can end."""
    fence = max(("``", *re.findall("`+", text)), key=len) + "`"
    return f"{fence}{language}\n{text}\n{fence}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    """List at most `most` names and count the rest, as in "a, b and 3 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def columns(rows: Iterable[Sequence[str]]) -> str:
    """Lay out rows as a table with left-aligned columns."""
    table = list(rows)
    widths = [max(map(_width, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(_padded, row, widths)).rstrip() for row in table)


def _width(text: str) -> int:
    """Return the number of columns that the text takes. A wide character takes two."""
    return len(text) + sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def well_formed(text: str) -> str:
    """Join surrogate pairs that arrived in halves, and replace lone ones."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def encode_json(value: object) -> bytes:
    """Encode a value as compact JSON in valid UTF-8, even if its text holds lone surrogates."""
    try:
        return msgspec.json.encode(value, enc_hook=str)
    except UnicodeEncodeError:
        text = json.dumps(
            msgspec.to_builtins(value, enc_hook=_as_builtin),
            ensure_ascii=False,
            separators=(",", ":"),
        )
        return well_formed(text).encode()


def _as_builtin(value: object) -> object:
    return json.loads(bytes(value)) if isinstance(value, msgspec.Raw) else str(value)
