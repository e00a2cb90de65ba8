"""What the evaluator's patterns fit, as languages."""

from collections.abc import Iterable
from functools import cache

from hookline.kiro.syntax.shapes import Sourced
from hookline.policy.text_patterns import Glob, Regex, TextPattern
from hookline.upgrade.proof.automata import (
    Language,
    Padded,
    Regular,
    Spaced,
    Squeezed,
    Union,
    Wildcarded,
)
from hookline.upgrade.proof.syntax import ANYTHING, Choice, Parsed, Sequence, Tree, literal


@cache
def fitting(regex: str) -> Language:
    return Regular(Parsed(regex).tree)


def any_text() -> Language:
    return fitting(".+")


def plain_commands() -> Language:
    """Words joined by single spaces. An example must be one, to be of use."""
    return fitting(r"\S+( \S+)*")


def command_in(language: Language) -> str | None:
    """A shortest one, in ASCII if there is such a one."""
    example = (language & plain_commands()).example()
    if example and not example.isascii():
        return (language & fitting("[!-~]+( [!-~]+)*")).example() or example
    return example


def parsed(pattern: Regex) -> Parsed:
    return Parsed(pattern.as_read, "before a space" if pattern.wide else "end")


def tree_of(pattern: Glob) -> Tree:
    def joined(pieces: list[str]) -> Sequence:
        return Sequence(tuple(tree for p in pieces for tree in (ANYTHING, *literal(p).items))[1:])

    return Choice(tuple(map(joined, pattern.forms)))


def language_of(pattern: TextPattern) -> Language:
    """If a regex is not regular, this is more than it fits. Raises `UndecidedError`."""
    if isinstance(pattern, Glob):
        return Union(map(Wildcarded, pattern.forms))
    assert isinstance(pattern, Regex)
    tree = parsed(pattern).tree
    if pattern.wide:
        return Padded(Regular(Sequence((tree, "between words", ANYTHING))))
    return Regular(tree)


@cache
def _of_glob(text: str, wide: bool) -> Language:
    return language_of(Glob(Sourced(text), wide=wide))


def globs(texts: Iterable[str], *, wide: bool) -> Language:
    return Union(_of_glob(str(text), wide) for text in texts)


def as_a_guard(language: Language) -> Language:
    """A guard also sees a command with its white space squeezed."""
    return Union((language, Squeezed(language)))


def allowed_by(match: Iterable[str], exclude: Iterable[str] = ()) -> Language:
    excluded = globs(exclude, wide=True)
    return globs(match, wide=False) - Union((as_a_guard(excluded), Spaced(excluded)))


def denied_by(match: Iterable[str], exclude: Iterable[str] = ()) -> Language:
    return as_a_guard(globs(match, wide=True)) - globs(exclude, wide=False)
