"""Matches commands and names against globs and regular expressions."""

import math
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from hookline.core.lazy_pattern import LazyPattern
from hookline.kiro.syntax.shapes import Sourced

if TYPE_CHECKING:
    from regex import Pattern

LITERAL_STAR = "[*]"
"""The spelling of a literal `*`. Kiro's globs have no escape, but a rule for `ls *.py` needs one.
"""

_REGEX_SECONDS = 0.1
_MAX_REPEATS = 100_000
_REGEX_SYNTAX = LazyPattern(r"[\\^$|?+()\[\]{}]|\.\*")
_REGEX_TOKEN = LazyPattern(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\.(?![*+?{])|\$", re.DOTALL)
_WORDLIKE_SYNTAX = LazyPattern(r"(?<!\\)(?:\[(?:\\.|[^\]])*\]|\{[\d,]+\}|\(\?[a-z]+|\\\d)")
_NOT_LITERAL = re.compile(r"[*\[\]]")
_ENDS = ("$", r"\z", r"\Z")
_OBVIOUSLY_VALID = LazyPattern(r"\^?(?:[\w /:=,@.'\"~-]|\.[*+])*+\$?")


class TextPattern(ABC):
    """One pattern of a rule for commands or names.

    A pattern that restricts is `wide`, and is read as broadly as it can be. A pattern that allows
    is read narrowly.
    """

    needle = ""
    """Text that every match contains, which lets most patterns be skipped quickly."""
    matches_everything = False

    def __init__(self, text: Sourced, *, wide: bool) -> None:
        self.text = text
        self.wide = wide

    @cached_property
    @abstractmethod
    def is_exact(self) -> bool:
        """Tell whether the pattern has no wildcard."""

    @abstractmethod
    def matches(self, subject: str) -> bool:
        """Tell whether the pattern matches `subject`."""

    @abstractmethod
    def may_match(self, start: str) -> bool:
        """Tell whether the pattern could match some text that begins with `start`."""

    @cached_property
    def words(self) -> set[str]:
        """Return the literal words in the pattern."""
        return _words_of(self.text)


def _words_of(text: str) -> set[str]:
    return set(re.findall(r"[\w-]+(?:\.\w+)?", re.sub(r"\\[a-zA-Z]", " ", text)))


class Glob(TextPattern):
    """A pattern in which only `*` is special. A final ` *` also matches a lack of arguments."""

    def __init__(self, text: Sourced, *, wide: bool, legacy: bool = False) -> None:
        super().__init__(text, wide=wide)
        self._legacy = legacy
        self.needle = max(_NOT_LITERAL.split(text.strip()), key=len).strip(" :")
        self.matches_everything = set(text.strip()) == {"*"}

    @cached_property
    def forms(self) -> list[list[str]]:
        """Return each reading of the glob, as the literal pieces between its wildcards."""
        forms = [self.text.strip()]
        if self._legacy and self.text.endswith(":*"):
            forms.append(f"{forms[0][:-2]} *")
        if self._legacy and self.wide:  # A 2.x deny also stops whatever starts with its words.
            forms += [f"{form} *" for form in forms]
        forms += [form[:-2] for form in forms if form.endswith(" *")]
        escaped = [form.replace(LITERAL_STAR, "\0") for form in forms]
        spellings = dict.fromkeys(escaped + forms if self.wide else escaped)
        return [[piece.replace("\0", "*") for piece in form.split("*")] for form in spellings]

    @cached_property
    def is_exact(self) -> bool:
        return all(len(pieces) == 1 for pieces in self.forms)

    def matches(self, subject: str) -> bool:
        return any(_matches_pieces(subject, pieces) for pieces in self.forms)

    def may_match(self, start: str) -> bool:
        return any(
            pieces[0].startswith(start) or (len(pieces) > 1 and start.startswith(pieces[0]))
            for pieces in self.forms
        )


class HostGlob(Glob):
    """A glob for hosts, in which letter case, a final dot and an address's spelling are ignored."""

    def __init__(self, text: Sourced, *, wide: bool) -> None:
        super().__init__(text, wide=wide)
        self.needle = ""

    @cached_property
    def forms(self) -> list[list[str]]:
        from hookline.core.hosts import canonical_host

        text = self.text.strip().lower().removesuffix(".")
        if "*" not in text:
            return [[canonical_host(text) or text]]
        with suppress(UnicodeError):
            text = text.encode("idna").decode()
        return [text.split("*")]


def _matches_pieces(subject: str, pieces: list[str]) -> bool:
    if len(pieces) == 1:
        return subject == pieces[0]
    at, end = len(pieces[0]), len(subject) - len(pieces[-1])
    if at > end or not subject.startswith(pieces[0]) or not subject.endswith(pieces[-1]):
        return False
    for piece in pieces[1:-1]:
        at = subject.find(piece, at, end)
        if at < 0:
            return False
        at += len(piece)
    return True


class Regex(TextPattern):
    """A 2.x regular expression, which must match the whole subject or, if wide, its first words.

    A match that times out counts against the call: a deny matches, and an allow does not.
    """

    def __init__(self, text: Sourced, *, wide: bool) -> None:
        super().__init__(text, wide=wide)
        start = re.match(r"\^?((?:[\w /:=-](?![*?{]))*)", text)
        self.needle = start[1].strip() if start and "|" not in text and "(?" not in text else ""
        self.matches_everything = text.lstrip("^").rstrip("$") in (".*", ".+")

    @cached_property
    def is_exact(self) -> bool:
        return not re.search(r"[*+?{\[]|\\[a-zA-Z]", re.sub(r"\\\W", "", self.text))

    @cached_property
    def words(self) -> set[str]:
        """Return the literal words. In a deny, the likes of `[a-z]` and `{2}` name no program."""
        return _words_of(_WORDLIKE_SYNTAX.sub(" ", self.text) if self.wide else self.text)

    def problem(self) -> str | None:
        """Return why the text is not a usable regular expression, or None if it is one."""
        if _OBVIOUSLY_VALID.fullmatch(self.text.replace(".*", "")):
            return None
        import regex

        if math.prod(max(1, int(n[:9])) for n in re.findall(r"\{(\d+)", self.text)) > _MAX_REPEATS:
            return "it repeats too often"
        try:
            regex.compile(self.text)
            _ = self._compiled
        except (regex.error, RecursionError, ValueError) as error:
            return str(error)
        return None

    @property
    def as_read(self) -> str:
        """Return the expression as it is applied. In an allow, an unquantified dot is literal."""
        dot = "." if self.wide else r"\."
        return _REGEX_TOKEN.sub(lambda token: dot if token[0] == "." else token[0], self.text)

    @cached_property
    def _compiled(self) -> "Pattern[str]":
        import regex  # This is slow to import but, unlike `re`, it supports a timeout.

        end = r"(?=\s|\Z)" if self.wide else r"\Z"
        body = _REGEX_TOKEN.sub(lambda token: end if token[0] in _ENDS else token[0], self.as_read)
        ending = r"(?:(?<=\s)|(?=\s|\Z))" if self.wide else r"\Z"
        return regex.compile(f"(?:{body}){ending}", regex.DOTALL)

    def matches(self, subject: str) -> bool:
        # With a space added, `git push .*` also stops a bare `git push`.
        return self._search(f"{subject} " if self.wide else subject, partial=False)

    def may_match(self, start: str) -> bool:
        return self._search(start, partial=True)

    def _search(self, subject: str, *, partial: bool) -> bool:
        try:
            return bool(self._compiled.match(subject, partial=partial, timeout=_REGEX_SECONDS))
        except (TimeoutError, MemoryError):
            return self.wide or partial


def is_glob_style(text: str) -> bool:
    """Tell whether a 2.x pattern has a `*` and no other sign of being a regular expression."""
    return "*" in text and not _REGEX_SYNTAX.search(text)


def legacy_patterns(text: Sourced, *, wide: bool) -> list[TextPattern]:
    """Return the usable readings of a 2.x pattern, which should be a regex but is often a glob."""
    regex = Regex(text, wide=wide)
    readings: list[TextPattern] = []
    if is_glob_style(text) and (wide or text.strip("* ")):
        readings.append(Glob(text, wide=wide, legacy=True))
    if text.strip() and (wide or not is_glob_style(text)) and not regex.problem():
        readings.append(regex)
        # A pasted deny may bring no-break spaces or padding, which no command has.
        tidy = re.sub(r"^ +(?=[\w^])|(?<=[*$]) +$", "", re.sub("[\xa0\u3000]", " ", text))
        if wide and tidy != text and not is_glob_style(text):
            readings += legacy_patterns(Sourced(tidy, text.place), wide=True)
    return readings
