"""Tightens the globs of a widened deny, so that they spare commands that 2.x did not deny.

A glob cannot keep a `*` inside one word, so `rm -*r*` also stops `rm -f report.txt`. To spare it,
`rm -f *` is excluded, and `rm -f -*` and `rm -f * -*` are denied instead. Only `rm -f` followed by
operands then gets through, and automata prove that 2.x denied no spelling of such a command.

Any further option must be denied, because the policy also tries a deny with the options in other
orders and under other names, while it tries an exclusion only on the command as written.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

from hookline.kiro.syntax.shapes import Sourced
from hookline.policy.shell.spellings import Spellings, split_subcommand
from hookline.policy.shell.syntax import Word
from hookline.policy.shell.usages import GLOBAL_OPTIONS
from hookline.policy.text_patterns import Glob
from hookline.upgrade.proof.automata import Language, Union
from hookline.upgrade.proof.languages import as_restriction, matching
from hookline.upgrade.proof.syntax import UndecidedError
from hookline.upgrade.report import Globs

# Only a program, a subcommand and options go into a rule, since an operand may be a secret.
_START = re.compile(r"[\w.-]+( [a-z][a-z-]*)?( -[A-Za-z]{1,4}(?= |$)| --[a-z-]*(?= |$))+")
_OPERAND = "OPERAND"


def start_of(command: str) -> str | None:
    """Return the program, subcommand and options with which a command starts, if it has options."""
    return found[0] if (found := _START.match(command)) else None


@cache
def spellings_of(command: str) -> tuple[str, ...]:
    """Return the texts on which the policy tries a deny for this command."""
    program, *arguments = command.split() or [""]
    return command, *Spellings(program, list(map(Word.plain, arguments))).texts()


def denies(rules: Iterable[Globs], command: str) -> bool:
    """Tell whether a rule matches some spelling of `command`, and does not exclude it."""
    spellings = spellings_of(command)
    return any(
        any(any(map(Glob(Sourced(text), wide=True).matches, spellings)) for text in rule.match)
        and not any(Glob(Sourced(text), wide=False).matches(command) for text in rule.exclude)
        for rule in rules
    )


def sparing(
    rules: tuple[Globs, ...], original: Language, commands: Iterable[str]
) -> tuple[Globs, ...]:
    """Return rules that still deny all of `original`, and as few of `commands` as they can."""
    restricted = as_restriction(original)
    found = dict.fromkeys(filter(None, map(start_of, commands)))
    starts = [start for start in found if _is_harmless(start, restricted)]
    excluded = tuple(f"{start} *" for start in starts)
    spared = (Globs(rule.match, rule.exclude + excluded) for rule in rules)
    return (*spared, *_further_options(starts))


def _is_harmless(start: str, original: Language) -> bool:
    """Tell whether `original` has no spelling of `start` followed by nothing but operands."""
    program, *arguments = start.split()
    name, _ = split_subcommand(program, list(map(Word.plain, arguments)))
    # Here an operand can be the subcommand, or imply an option as `+main` implies `--force`.
    if name in GLOBAL_OPTIONS or name == "git push":
        return False
    regexes = (
        re.escape(text).replace(rf"\ {_OPERAND}", r"( [^-\s]\S*)*").replace(_OPERAND, ".*")
        for operands in ("", f" {_OPERAND}", f" {_OPERAND} {_OPERAND}")
        for text in spellings_of(start + operands)
    )
    with suppress(UndecidedError):
        return (Union(map(matching, dict.fromkeys(regexes))) & original).example() is None
    return False


def _further_options(starts: list[str]) -> Iterator[Globs]:
    """Yield rules that deny each start with another option, unless that makes a longer start."""
    sizes = {start: _option_count(start) for start in starts}
    for size in sorted(set(sizes.values())):
        same = (start for start in starts if sizes[start] == size)
        yield Globs(
            tuple(f"{start} {ending}" for start in same for ending in ("-*", "* -*")),
            tuple(f"{start} *" for start in starts if sizes[start] > size),
        )


def _option_count(start: str) -> int:
    return len(re.findall(r" --", start)) + sum(map(len, re.findall(r" -(\w+)", start)))
