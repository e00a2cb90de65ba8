"""Accounts for the wording of patterns, which automata cannot see.

The policy reads an allow as well as matching it. The allow covers a risky option, or the program
behind a wrapper, only if it names that word or has no wildcard. So `sudo python3 x` allows more
than `sudo python[23] x`, though it matches less. Likewise, a deny makes a command with unknown
arguments ask only if it names the program.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from hookline.kiro.homes import Homes
from hookline.kiro.syntax.shapes import Sourced
from hookline.policy.path_judge import PathJudge
from hookline.policy.rule_set import RuleSet
from hookline.policy.rules import Rule
from hookline.policy.shell.analysis import effects_of
from hookline.policy.shell.effects import Command, Effects
from hookline.policy.shell_judge import ShellJudge
from hookline.policy.text_patterns import Glob, Regex, TextPattern, legacy_patterns
from hookline.upgrade.report import Converted

_NOWHERE = Path("/nonexistent")
_HOMES = Homes(_NOWHERE, _NOWHERE, _NOWHERE, _NOWHERE)
# These put a word where it would be an option, a wrapper's operand or the program behind one.
_FILLINGS = (
    *("", " ", " {} ", " {0} {0} ", " -c {} ", " -exec {} + "),
    *("/sudo ", "/sudo {} ", "/find ", "/find {} "),
)


def gains_by_wording(text: str, original: Regex) -> bool:
    """Tell whether the glob `text` allows a command that `original` matches and does not allow."""
    glob = Glob(Sourced(text), wide=False)
    for line in _probe_lines(glob, original):
        # At the start of a line `time` is a keyword, and only elsewhere is it a wrapper.
        effects = effects_of(re.sub("^time ", "command time ", line), _NOWHERE, _NOWHERE, ())
        effects.files = []
        if _allowed_by(glob, effects) - _allowed_by(original, effects):
            return True
    return False


def _probe_lines(glob: Glob, original: Regex) -> Iterator[str]:
    """Yield command lines in which it may matter that the glob spells out more than the regex."""
    if glob.is_exact and not original.is_exact:
        yield glob.text
    for word in sorted(glob.words - original.words):
        lines = (glob.text.replace("*", filling.format(word)) for filling in _FILLINGS)
        yield from filter(original.matches, dict.fromkeys(" ".join(x.split()) for x in lines))


def _allowed_by(pattern: TextPattern, effects: Effects) -> set[Command | None]:
    rules = RuleSet([Rule("shell", "allow", "agent", match=(pattern,))])
    reasons = ShellJudge(rules, PathJudge(rules, _HOMES, ()), effects).reasons()
    return {reason.command for reason in reasons if reason.effect == "allow"}


def naming_its_programs(text: str, converted: Converted) -> Converted:
    """Return a converted deny with a glob for each program that only the original `text` names.

    A deny that names `git` makes `git $X` ask. So `(git )?.*--force` needs `git*--force` as well
    as `*--force`, though that matches nothing more.
    """
    if "*" in converted.match:
        return converted
    rules = list(converted.globs)
    for name, start in _starts_of(text):
        globs = [(i, Glob(Sourced(t), wide=True)) for i, r in enumerate(rules) for t in r.match]
        fitting = [(i, glob) for i, glob in globs if glob.may_match(f"{start}\0")]
        if fitting and not any(name in names_in(glob) for _, glob in fitting):
            index, glob = fitting[0]
            before, _, after = glob.text.partition("*")
            if name.startswith(before):
                rules[index] = replace(rules[index], match=(*rules[index].match, f"{name}*{after}"))
    return replace(converted, globs=tuple(rules))


def names_in(pattern: TextPattern) -> set[str]:
    """Return the programs that a deny names. Any word counts, even the `-` of `-[rf]`."""
    return set(map(str.lower, pattern.words))


def _starts_of(text: str) -> Iterator[tuple[str, str]]:
    """Yield each name in a 2.x deny with the ways in which a matching command can start with it.

    The name `git` also stands for `git.exe`.
    """
    for pattern in legacy_patterns(Sourced(text), wide=True):
        for name in sorted(names_in(pattern)):
            yield from ((name, name + end) for end in " ." if pattern.may_match(name + end))
