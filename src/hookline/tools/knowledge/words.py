"""Prepares text and queries for FTS5, whose tokenizer only splits at spaces and punctuation."""

import re
import unicodedata

import regex

TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
MAX_QUERY_TERMS = 64

_STOP_WORDS = frozenset(
    """a an and are as at be by can do does for from how i in is it of on or that the this to was
    we what when where which who why will with you""".split()  # noqa: SIM905
)
_WORD = regex.compile(r"[\p{L}\p{N}\p{M}]+")
_NAME = re.compile(r"[^\W_]{2,}")
_CAMEL_CASE_PART = regex.compile(r"(?:\p{Lu}{2,}s?(?!\p{Ll})|\p{Lu}?\p{Ll}+|\p{Lu})\d*")
_VARIATION_SELECTOR = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_HAN = regex.compile(r"\p{Han}")
# Korean has spaces, but joins its particles to the word before them.
_WITHOUT_SPACES = regex.compile(
    r"[[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
    r"&&[\p{L}\p{M}\p{Nl}]]+",
    regex.VERSION1,
)


def searchable(text: str) -> str:
    """Return `text` with a space around everything by which it should be found.

    A camelCase name is found whole and by its parts. Scripts without spaces are found by each pair
    of neighbouring characters, and Chinese characters also one by one.
    """
    if not text.isascii():
        text = _VARIATION_SELECTOR.sub("", unicodedata.normalize("NFKC", text))
        text = _WITHOUT_SPACES.sub(lambda run: f" {' '.join(_pairs(run[0]))} ", text)
    return _NAME.sub(_with_its_parts, text)


def query_terms(query: str) -> list[str]:
    """Return the words of `query` as FTS5 strings. Stop words count only if there are no others.

    Only letters, digits and marks are kept, in quotes, so nothing in a query is syntax.
    """
    words = list({word.lower(): word for word in _WORD.findall(searchable(query))}.values())
    telling = [word for word in words if word.lower() not in _STOP_WORDS]
    return [f'"{word}"' for word in (telling or words)[:MAX_QUERY_TERMS]]


def _with_its_parts(match: re.Match[str]) -> str:
    name = match[0]
    if name[1:].islower() or name.isupper():
        return name
    parts = _CAMEL_CASE_PART.findall(name)
    return " ".join((name, *parts)) if len(parts) > 1 else name


def _pairs(run: str) -> list[str]:
    if len(run) == 1:
        return [run]
    return [run[start : start + 2] for start in range(len(run) - 1)] + _HAN.findall(run)
