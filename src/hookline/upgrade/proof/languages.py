"""Builds the language of strings that each of the policy's patterns matches."""

from collections.abc import Iterable
from functools import cache

from hookline.kiro.syntax.shapes import Sourced
from hookline.policy.text_patterns import Glob, Regex, TextPattern
from hookline.upgrade.proof.automata import Language, Padded, Spaced, Squeezed, Union
from hookline.upgrade.proof.pattern_automata import GlobLanguage, RegexLanguage
from hookline.upgrade.proof.syntax import ANYTHING, Choice, Parsed, Sequence, Tree, literal


@cache
def matching(regex: str) -> Language:
    """Return the language of the strings that `regex` matches in full."""
    return RegexLanguage(Parsed(regex).tree)


def any_text() -> Language:
    return matching(".+")


def plain_commands() -> Language:
    """Return the language of words joined by single spaces, which make useful examples."""
    return matching(r"\S+( \S+)*")


def command_in(language: Language) -> str | None:
    """Return a shortest plain command in `language`, preferring ASCII, or None if it has none."""
    example = (language & plain_commands()).example()
    if example and not example.isascii():
        return (language & matching("[!-~]+( [!-~]+)*")).example() or example
    return example


def parsed(pattern: Regex) -> Parsed:
    return Parsed(pattern.as_read, "before a space" if pattern.wide else "end")


def tree_of(pattern: Glob) -> Tree:
    def joined(pieces: list[str]) -> Sequence:
        return Sequence(tuple(tree for p in pieces for tree in (ANYTHING, *literal(p).items))[1:])

    return Choice(tuple(map(joined, pattern.forms)))


def language_of(pattern: TextPattern) -> Language:
    """Return the language of a pattern, or a superset of it if the pattern is not regular.

    Raises `UndecidedError` if the pattern is too large or its syntax is unsupported.
    """
    if isinstance(pattern, Glob):
        return Union(map(GlobLanguage, pattern.forms))
    assert isinstance(pattern, Regex)
    tree = parsed(pattern).tree
    if pattern.wide:
        return Padded(RegexLanguage(Sequence((tree, "between words", ANYTHING))))
    return RegexLanguage(tree)


@cache
def _of_glob(text: str, wide: bool) -> Language:
    return language_of(Glob(Sourced(text), wide=wide))


def globs(texts: Iterable[str], *, wide: bool) -> Language:
    return Union(_of_glob(str(text), wide) for text in texts)


def as_restriction(language: Language) -> Language:
    """Extend `language` as a deny or an ask does, which also match with white space collapsed."""
    return Union((language, Squeezed(language)))


def allowed_by(match: Iterable[str], exclude: Iterable[str] = ()) -> Language:
    """Return the commands that a V3 allow with these globs matches."""
    excluded = globs(exclude, wide=True)
    return globs(match, wide=False) - Union((as_restriction(excluded), Spaced(excluded)))


def denied_by(match: Iterable[str], exclude: Iterable[str] = ()) -> Language:
    """Return the commands that a V3 deny with these globs matches."""
    return as_restriction(globs(match, wide=True)) - globs(exclude, wide=False)
