"""Turns a 2.x allow into globs that match as much of it as they can, and nothing else.

The candidates are guesses. One is kept only if automata prove that it is a subset of the original.
Where the pattern is too general for that, the commands that the team runs supply more candidates.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, reduce
from itertools import islice, product

from hookline.kiro.syntax.shapes import Sourced
from hookline.policy.text_patterns import Glob, Regex, legacy_patterns
from hookline.upgrade.proof.automata import Language, Union
from hookline.upgrade.proof.languages import (
    allowed_by,
    any_text,
    command_in,
    language_of,
    parsed,
    plain_commands,
)
from hookline.upgrade.proof.pattern_automata import RegexLanguage
from hookline.upgrade.proof.syntax import (
    ANY,
    NOT_REGULAR,
    Chars,
    Choice,
    Parsed,
    Repeat,
    Sequence,
    Tree,
    UndecidedError,
    literal,
)
from hookline.upgrade.proof.wording import gains_by_wording
from hookline.upgrade.report import Converted, Globs
from hookline.upgrade.specializing import is_wildcard, specialized

MAX_GLOBS = 256
MAX_SET_SIZE = 10
"""The largest character set that is written out as one glob for each of its members."""
_MEMBERS = {"s": " ", "d": "0123456789"}
_BOUNDARY = Repeat(Sequence())

Alternative = tuple[str | Repeat, ...]
"""One alternative of a regex, as literal characters and wildcards over a character set."""


@cache
def narrowed(text: str, commands: tuple[str, ...] = ()) -> Converted:
    """Convert a 2.x allow to V3 globs that allow no more than it does, and cover `commands`."""
    if not (readings := legacy_patterns(Sourced(text), wide=False)):
        return Converted("exact", reason="it is not a valid pattern, and never allowed anything")
    try:
        [reading] = readings
        return _of_regex(reading, commands) if isinstance(reading, Regex) else _of_glob(text)
    except UndecidedError as why:
        return Converted("stricter", reason=str(why))


def _of_glob(text: str) -> Converted:
    """Convert a pattern that Hookline already reads as a glob, though Kiro 2.x does not."""
    match = (text.strip(), *([f"{text.strip()[:-2]} *"] if text.endswith(":*") else []))
    gained = allowed_by(match) & plain_commands()
    with suppress(UndecidedError):
        gained -= RegexLanguage(Parsed(text).tree)
    return Converted("reinterpreted", (Globs(match),), gained.example())


def _of_regex(regex: Regex, commands: Iterable[str]) -> Converted:
    needed = list(filter(regex.matches, commands))
    if (syntax := parsed(regex)).is_widened:
        # A glob without a wildcard needs no automaton, since the regex was tried on its one text.
        exact = (Globs((command,)) for command in needed if "*" not in command)
        alike = tuple(globs for globs in exact if _is_judged_alike(globs, regex))
        return Converted("stricter", alike, reason=NOT_REGULAR)
    original = language_of(regex)
    kept = list(_proven(syntax.tree, regex, original))
    for command in needed:
        for tree in (specialized(syntax.tree, command), literal(command)):
            if not any(_allows(globs, command) for globs in kept):
                kept += _proven(tree, regex, original)
    kept = _merged(dict.fromkeys(kept))
    allowed = Union(allowed_by(globs.match, globs.exclude) for globs in kept)
    lost = command_in(original - allowed)
    return Converted("exact" if lost is None else "stricter", tuple(kept), lost)


def _proven(tree: Tree, regex: Regex, original: Language) -> Iterator[Globs]:
    """Yield the simplest globs for each alternative of `tree` that stay inside `original`."""
    for spellings in map(_spellings, dict.fromkeys(_alternatives(tree))):
        for globs in (globs for globs in spellings if _is_judged_alike(globs, regex)):
            allowed = allowed_by(globs.match, globs.exclude) & any_text()
            if (allowed - original).example() is None and (allowed & plain_commands()).example():
                yield globs
                break


def _allows(globs: Globs, command: str) -> bool:
    language = allowed_by(globs.match, globs.exclude)
    return language.is_final(reduce(language.after, command, language.start))


def _is_judged_alike(globs: Globs, regex: Regex) -> bool:
    """Tell whether the glob is free of the evaluator's special cases, which automata miss."""
    [text] = globs.match
    if Glob(Sourced(text), wide=False).matches_everything:  # It would also allow risky options.
        return regex.matches_everything
    if gains_by_wording(text, regex):
        return False
    # It is tried on a chain of its own length, of which an exclusion sees only the parts.
    is_plain_chain = text.count("&&") == regex.text.count("&&") and not globs.exclude
    return "[*]" not in text and ("&&" not in text or is_plain_chain)


def _merged(candidates: Iterable[Globs]) -> list[Globs]:
    """Drop each exclusion that another glob allows anyway.

    So `ls`, beside an `ls *` that excludes `ls`, becomes `ls` and `ls *`. That pair is right
    whether or not Kiro lets `ls *` match a bare `ls`.
    """
    found = list(candidates)
    plain = {globs.match[0] for globs in found if not globs.exclude}
    return [Globs(g.match, tuple(text for text in g.exclude if text not in plain)) for g in found]


def _alternatives(tree: Tree) -> list[Alternative]:
    """Expand a regex into a limited number of alternatives that globs might express."""
    match tree:
        case Chars(literals, classes, negated=False) if classes <= set("sd"):
            chars = set(literals).union(*(_MEMBERS[name] for name in classes))
            return [(c,) for c in sorted(chars) if c != "*"] if len(chars) <= MAX_SET_SIZE else []
        case Chars():
            return []
        case Choice(options):
            return [each for option in options for each in _alternatives(option)][:MAX_GLOBS]
        case Sequence(items):
            return _joined(map(_alternatives, items))
        case Repeat() if is_wildcard(tree):
            return [(tree,)]
        case Repeat(item, least, most):
            once, more = _alternatives(item), int(not least) if most is None else most - least
            counts = range(least, least + min(more, 3) + 1) if least <= 100 else ()
            return [each for count in counts for each in _joined([once] * count)][:MAX_GLOBS]
    return [(_BOUNDARY,)] if tree == "boundary" else [()]


def _joined(parts: Iterable[list[Alternative]]) -> list[Alternative]:
    return [sum(choice, ()) for choice in islice(product(*parts), MAX_GLOBS)]


def _spellings(alternative: Alternative) -> Iterator[Globs]:
    """Yield the ways to write one alternative as globs, starting with the simplest."""
    pieces, wildcards = [""], list[Repeat]()
    for index, atom in enumerate(alternative):
        if isinstance(atom, str):
            pieces[-1] += atom
        elif atom != _BOUNDARY:
            # Of all that may stand at a word's edge, only a space can be written.
            pieces[-1] += " " if alternative[index - 1 : index] == (_BOUNDARY,) else ""
            wildcards.append(atom)
            pieces.append(" " if alternative[index + 1 : index + 2] == (_BOUNDARY,) else "")

    def filled(place: int = -1, filling: str = "") -> str:
        fillings = [filling if n == place else "*" for n in range(len(wildcards))]
        return "".join(map(str.__add__, pieces, [*fillings, ""]))

    def exclusion(text: str) -> str:
        ending = "*" if text.endswith(" *") else ""  # ` **` needs an argument.
        return re.sub(r"\*+", "*", text) + ending

    glob = re.sub(r"\*+", "*", filled())
    forbidden = [(n, c) for n, wildcard in enumerate(wildcards) for c in _forbidden(wildcard)]
    empty = [filled(n).strip() for n, wildcard in enumerate(wildcards) if wildcard.least]
    anywhere = [exclusion(filled(n, f"*{c}*") if c in glob else f"*{c}*") for n, c in forbidden]
    for exclude in ([], [*anywhere, *empty], [*anywhere, *empty, glob.removesuffix(" *")]):
        yield Globs((glob,), tuple(filter(None, dict.fromkeys(exclude))))
    if "&&" in glob:  # A chain can have no exclusion, so the glob itself must need an argument.
        yield Globs((exclusion(glob),))


def _forbidden(wildcard: Repeat) -> list[str]:
    chars = wildcard.item
    assert isinstance(chars, Chars)
    suspects = {*chars.literals, " "} if chars != ANY else ()
    return sorted({" " if c.isspace() else c for c in suspects if c not in chars})
