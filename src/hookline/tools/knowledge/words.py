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
_CAMEL_CASE = re.compile(
    r"(?<![A-Za-z0-9])[A-Za-z0-9]*?(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2})[A-Za-z0-9]*"
)
_CAMEL_CASE_PART = re.compile(r"[A-Z]{2,}s?(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*|[A-Z][0-9]*")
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
    return _CAMEL_CASE.sub(_with_its_parts, text)


def query_terms(query: str) -> list[str]:
    """Return the words of `query` as FTS5 strings. Stop words count only if there are no others.

    Only letters, digits and marks are kept, in quotes, so nothing in a query is syntax.
    """
    words = list(dict.fromkeys(_WORD.findall(searchable(query))))
    telling = [word for word in words if word.lower() not in _STOP_WORDS]
    return [f'"{word}"' for word in (telling or words)[:MAX_QUERY_TERMS]]


def _with_its_parts(name: re.Match[str]) -> str:
    return " ".join((name[0], *_CAMEL_CASE_PART.findall(name[0])))


def _pairs(run: str) -> list[str]:
    if len(run) == 1:
        return [run]
    return [run[start : start + 2] for start in range(len(run) - 1)] + _HAN.findall(run)
