"""Turns a 2.x deny into globs that match all of it, and as little else as they can.

The candidates go from tight to loose. The first that automata prove to be a superset is taken,
and is then tightened to spare the team's commands and everyday ones.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from string import ascii_letters, ascii_lowercase

from hookline.kiro.syntax.shapes import Sourced
from hookline.policy.text_patterns import Glob, Regex, TextPattern, legacy_patterns
from hookline.upgrade.everyday import EVERYDAY_COMMANDS
from hookline.upgrade.narrowing import MAX_GLOBS, MAX_SET_SIZE
from hookline.upgrade.proof.automata import Language, Union
from hookline.upgrade.proof.languages import (
    any_text,
    command_in,
    denied_by,
    globs,
    language_of,
    matching,
    parsed,
    tree_of,
)
from hookline.upgrade.proof.syntax import (
    NOT_REGULAR,
    SPACE,
    Chars,
    Choice,
    Repeat,
    Sequence,
    Tree,
    UndecidedError,
)
from hookline.upgrade.report import Converted, Globs
from hookline.upgrade.sparing import denies, sparing, spellings_of, start_of


@cache
def widened(text: str, evidence: tuple[str, ...] = ()) -> Converted:
    """Convert a 2.x deny pattern to V3 globs that deny at least as much as it does.

    `evidence` holds the commands that the team runs. Those that 2.x did not deny are spared where
    that is provably safe, and the first that is not spared becomes the example.
    """
    if (converted := _covered(text)).status == "exact":
        return converted
    readings = legacy_patterns(Sourced(text), wide=True)

    def stopped_by_accident(rules: tuple[Globs, ...], commands: Iterable[str]) -> Iterator[str]:
        for command in (command for command in commands if denies(rules, command)):
            # The policy tries no other spelling on a pattern with a negative look-ahead.
            spellings = [command] if "(?!" in text else spellings_of(command)
            if not any(any(map(reading.matches, spellings)) for reading in readings):
                yield command

    rules, known = converted.globs, (*evidence, *EVERYDAY_COMMANDS)
    # An operand with any two letters in order stands for any file or branch name.
    probes = (f"{start} {ascii_letters * 2}" for start in filter(None, map(start_of, known)))
    invented = [converted.example]
    with suppress(UndecidedError):
        original = Union(map(language_of, readings))
        rules = sparing(rules, original, stopped_by_accident(rules, (*known, *probes)))
        invented.insert(0, _invented(_denied(rules) - original) if converted.example else None)
    example = next(stopped_by_accident(rules, (*known, *filter(None, invented))), None)
    reason = converted.reason or ("" if example else "no glob is proved to match it exactly")
    return Converted("stricter", rules, example, reason, is_invented=example not in known)


def _invented(extra: Language) -> str | None:
    """Return a command in `extra`, made of ordinary words and options if there is such a one."""
    ordinary = matching("[a-z]+( -?[a-z]+)*")
    return command_in(extra & ordinary) or command_in(extra)


@cache
def _covered(text: str) -> Converted:
    readings = legacy_patterns(Sourced(text), wide=True)
    try:
        return _proved(readings)
    except UndecidedError as why:
        # Whatever the rest means, a command must start with the pattern's first plain characters.
        match = _fewest(f"{_plain_start(reading)}*" for reading in readings)
        return Converted("stricter", (Globs(match),), reason=str(why))


def _proved(readings: list[TextPattern]) -> Converted:
    original, reason = Union(map(language_of, readings)), ""
    if any(isinstance(reading, Regex) and parsed(reading).is_widened for reading in readings):
        reason = NOT_REGULAR
    for candidate in dict.fromkeys(_candidates(readings)):
        try:
            if _covers(candidate, original & any_text()):
                tight = _without_longer_names(candidate, original)
                extra = command_in(_denied(tight) - original)
                return Converted("stricter" if extra or reason else "exact", tight, extra, reason)
        except UndecidedError as why:
            reason = str(why)
    raise UndecidedError(reason or "no glob comes closer")


def _covers(candidate: tuple[Globs, ...], original: Language) -> bool:
    """Tell whether the candidate denies all of `original`, trying a quicker test first."""
    as_written = globs((text for each in candidate for text in each.match), wide=True)
    forms = as_written, _denied(candidate)
    return any((original - denied).example() is None for denied in forms)


def _denied(rules: Iterable[Globs]) -> Language:
    return Union(denied_by(rule.match, rule.exclude) for rule in rules)


def _plain_start(reading: TextPattern) -> str:
    if isinstance(reading, Glob):
        return reading.forms[0][0].rstrip(" :")
    start = re.match(r"\^?((?:[\w /:=-](?![*?{]))*)", reading.text)
    return start[1].rstrip() if start and not re.search(r"\||\(\?[a-zA-Z]", reading.text) else ""


def _candidates(readings: list[TextPattern]) -> Iterator[tuple[Globs, ...]]:
    trees = [
        tree_of(r) if isinstance(r, Glob) else parsed(r).tree
        for r in readings
        if isinstance(r, Glob | Regex)
    ]
    for space in (" ", "*"):
        texts = [text for tree in trees for text in _texts(tree, space)]
        # A 2.x deny also stops whatever starts with its words.
        texts = [t if t.endswith("*") else f"{t.rstrip()} *" for t in texts]
        yield (Globs(_fewest(re.sub(" +", " ", t).lstrip() for t in texts)),) if texts else ()
    yield (Globs(_fewest(f"{text.partition('*')[0].rstrip()}*" for text in texts)),)


def _texts(tree: Tree, space: str) -> list[str]:
    """Return globs that together cover `tree`, with `space` in place of any white space."""
    match tree:
        case Chars(literals, classes, negated=False) if classes <= SPACE.classes:
            chars = {space if c.isspace() else c for c in (*literals, *" " * len(classes))}
            return sorted(chars) if len(chars) <= MAX_SET_SIZE else ["*"]
        case Chars():
            return ["*"]
        case Choice(options):
            return _bounded(text for option in options for text in _texts(option, space))
        case Sequence(items):
            texts = [""]
            for item in items:
                endings = _texts(item, space)
                if len(texts) * len(endings) > MAX_GLOBS:
                    endings = ["*"]
                texts = _bounded(text + ending for text in texts for ending in endings)
            return texts
        case Repeat(item, least, most):
            once = _texts(item, space)
            several = once if most == 1 or once == [" "] else [f"{text}*" for text in once]
            if len(once) == 1 and len(once[0]) == 1 and most == least <= MAX_GLOBS:
                several = [once[0] * least]
            return _bounded(([""] if least == 0 else []) + several)
    return [""]


def _bounded(texts: Iterable[str]) -> list[str]:
    found = list(dict.fromkeys(re.sub(r"\*+", "*", text) for text in texts))
    return ["*"] if len(found) > MAX_GLOBS or "*" in found else found


def _fewest(texts: Iterable[str]) -> tuple[str, ...]:
    """Drop each glob that another subsumes, which it does if it matches that glob's own text."""
    kept = {text: Glob(Sourced(text), wide=True) for text in texts}
    for text in sorted(kept, key=len, reverse=True):
        forms = text, text.removesuffix(" *")
        if any(all(map(glob.matches, forms)) for other, glob in kept.items() if other != text):
            del kept[text]
    return tuple(kept)


def _without_longer_names(rules: tuple[Globs, ...], original: Language) -> tuple[Globs, ...]:
    """Exclude longer names from globs, so that `su*` spares `sum` if the original does."""
    plain, own = [], []
    for text in (text for rule in rules for text in rule.match):
        exclude = tuple(f"{text[:-1]}{letter}*" for letter in ascii_lowercase)
        with suppress(UndecidedError):
            is_a_name = re.fullmatch(r"[\w-]+\*", text)
            if is_a_name and (original & denied_by(exclude)).example() is None:
                own.append(Globs((text,), exclude))
                continue
        plain.append(text)
    return (*([Globs(tuple(plain))] if plain else []), *own)
