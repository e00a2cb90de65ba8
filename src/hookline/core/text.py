"""Making untrusted text safe to show, store and send."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

Json = dict[str, Any]

# Control characters, the overrides that reorder a line, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with everything that a terminal would obey spelled out, such as `\\x1b`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def caseless(text: str) -> str:
    """Return the text in lower case, with full-width and other variant letters made ordinary."""
    return unicodedata.normalize("NFKC", text).lower()


def one_line(text: str, width: int = 300) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"


def first_words(text: str, count: int = 1) -> list[str]:
    """That many words, and then the rest. What is missing is empty."""
    return [*text.strip().split(None, count), *[""] * (count + 1)][: count + 1]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def columns(rows: Iterable[Sequence[str]]) -> str:
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def well_formed(text: str) -> str:
    """Join surrogate pairs that arrived in halves, and replace lone ones."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def encode_json(value: object) -> bytes:
    """Compact JSON that is valid UTF-8 even if a file name or a model's text was not."""
    try:
        return msgspec.json.encode(value, enc_hook=str)
    except UnicodeEncodeError:
        text = json.dumps(
            msgspec.to_builtins(value, enc_hook=str), ensure_ascii=False, separators=(",", ":")
        )
        return well_formed(text).encode()
