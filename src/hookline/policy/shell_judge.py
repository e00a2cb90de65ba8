"""Applies the rules to every command and file of a command line."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import product
from typing import TypeVar

from msgspec.structs import replace

from hookline.policy.decision import Reason
from hookline.policy.path_judge import PathJudge
from hookline.policy.rule_set import Entry, RuleSet
from hookline.policy.rules import Effect, Pattern, Rule
from hookline.policy.shell.effects import Command, Effects, FileUse
from hookline.policy.shell.syntax import Word
from hookline.policy.text_patterns import TextPattern

TOOL_FOR = {"fs_read": "read_file", "fs_write": "fs_write"}
"""A file that a command uses is judged as if this tool used it."""

_GUARDS: tuple[Effect, ...] = ("deny", "ask")
_LONGEST_RUN = 6
_START_OF_A_NAME = re.compile(r"([\w-]+)\*")
_OPERATOR = re.compile("[|<>]|&&")

T = TypeVar("T")


class ShellJudge:
    def __init__(self, rules: RuleSet, paths: PathJudge, effects: Effects) -> None:
        self._rules = rules
        self._paths = paths
        self._effects = effects

    def reasons(self) -> Iterator[Reason]:
        for command in self._effects.commands:
            if reason := self._command(command):
                yield replace(reason, command=command)
        for use in self._effects.files:
            reason = self._file(use)
            is_routine = reason.effect == "allow" and not use.is_redirection
            if not is_routine and (use.needs_allow or not reason.is_unruled):
                yield reason
        yield from filter(None, map(self._guard_of_run, dict.fromkeys(self._runs())))

    def _command(self, command: Command) -> Reason | None:
        haystack = "\n".join(command.guard_texts)
        for effect in _GUARDS:
            for rule, pattern in self._rules.candidates("shell", effect, haystack):
                if rule.exclude and _is_catch_all(pattern) and not command.needs_allow:
                    continue  # It stands for "all that is not allowed", and this needs no allow.
                fits = pattern is None or any(map(pattern.fits, command.guard_texts))
                if fits and not any(self._covers(free, command) for free in rule.exclude):
                    found = Reason.of(rule, pattern, command.text)
                    # A deny that may apply is still stricter than an ask that does.
                    doubt = self._doubt(command) if effect == "ask" else None
                    return replace(found, in_doubt=bool(doubt and doubt.in_doubt))
        if doubt := self._doubt(command):
            return doubt
        return self._allow(command) if command.needs_allow else None

    def _doubt(self, command: Command) -> Reason | None:
        """A guard that could apply, depending on what is only known when the line runs."""
        if not command.unknown and all(word.literal is not None for word in command.words):
            return None
        for effect in _GUARDS:
            for rule, pattern in self._rules.candidates("shell", effect, None):
                if command.unknown or (
                    _may_fit(pattern, command)
                    and not any(self._covers(free, command) for free in rule.exclude)
                ):
                    what = command.unknown or "its arguments"
                    detail = f"it may apply, since {what} cannot be judged beforehand"
                    found = Reason.of(rule, pattern, command.text)
                    return replace(found, effect="ask", detail=detail, in_doubt=effect == "deny")
        return None

    def _allow(self, command: Command) -> Reason:
        related = [*_lineage(command), *(c for chain in self._effects.chains for c in chain)]
        joined = (" && ".join(c.exact_texts[0] for c in chain) for chain in self._effects.chains)
        haystack = "\n".join((*(text for c in related for text in c.allow_texts), *joined))
        detail = ""
        for rule, pattern in self._rules.candidates("shell", "allow", haystack):
            if not self._covers(pattern, command) or _may_be_excluded(rule, command):
                continue
            objection = self._objection((rule, pattern), command)
            if objection is None:
                return Reason.of(rule, pattern, command.text)
            detail = detail or objection
        if command.unknown:
            detail = f"{command.unknown} cannot be judged beforehand"
        return Reason("shell", command.text, "ask", detail=detail)

    def _objection(self, entry: Entry, command: Command) -> str | None:
        """Why an allow that fits does not count."""
        rule, pattern = entry
        if rule.only_reading:
            if command.reads is None or command.unknown:
                return "it is not known to only read" if pattern else ""
            for use in command.reads:
                reason = self._file(use)
                if reason.effect != "allow":
                    return str(reason)
                if use.deep and use.path and (hidden := self._paths.guard_beneath(use.path)):
                    return hidden.detail
            return None
        if not isinstance(pattern, TextPattern) or pattern.fits_everything:
            return "" if command.unknown and rule.exclude else None
        if command.unknown:
            return ""
        if command.risky and not pattern.is_exact and command.risky not in pattern.words:
            return f"{command.risky} is risky, and `{pattern.text}` does not name it"
        return None

    def _covers(self, pattern: Pattern | None, command: Command) -> bool:
        """Whether a pattern that allows fits the command, its wrapper, or its `&&` chain."""
        if not isinstance(pattern, TextPattern):
            return True
        name = _START_OF_A_NAME.fullmatch(pattern.text)
        if name and not any(c.program.startswith(name[1].lower()) for c in _lineage(command)):
            return False  # `git*` does not speak for `git=1 rm`, nor for `git/rm`.
        for outer in _lineage(command):
            # `sudo apt *` speaks for apt, but `xargs *` does not speak for whatever follows it.
            speaks_for_it = outer is command or pattern.is_exact or command.program in pattern.words
            texts = outer.exact_texts if pattern.is_exact else outer.allow_texts
            if speaks_for_it and any(map(pattern.fits, texts)):
                return True
        length = pattern.text.count("&&") + 1
        for chain in self._effects.chains if length > 1 else ():
            for run in _windows(chain, length):
                texts = [member.exact_texts[0] for member in run]
                is_clear = not any("&&" in text for text in texts)
                if command in run and is_clear and pattern.fits(" && ".join(texts)):
                    return True
        return False

    def _runs(self) -> Iterator[str]:
        """More than one command's words as one text, for patterns such as `curl * | sh`."""
        for text in self._effects.redirected:
            yield from (text, re.sub(r"(?<=[<>]) ", "", text))
        for stages in self._effects.pipelines:
            spelt = [[c.guard_texts for c in stage] or [[""]] for stage in stages]
            for length, outer, form in product(range(2, _LONGEST_RUN), (0, -1), (0, -1)):
                for run in _windows(spelt, length):
                    texts = [stage[outer][form] for stage in run]
                    yield from (" | ".join(texts), "|".join(texts))
        for chain in self._effects.chains:
            for length, form in product(range(2, _LONGEST_RUN), (0, -1)):
                for commands in _windows(chain, length):
                    yield " && ".join(command.guard_texts[form] for command in commands)

    def _guard_of_run(self, text: str) -> Reason | None:
        for effect in _GUARDS:
            for rule, pattern in self._rules.candidates("shell", effect, text):
                if pattern is None or (rule.exclude and not _OPERATOR.search(pattern.text)):
                    continue
                if " && " in text and "|" not in text and "&&" not in pattern.text:
                    continue
                singly = (t for command in self._effects.commands for t in command.guard_texts)
                if pattern.fits(text) and not any(map(pattern.fits, singly)):
                    return Reason.of(rule, pattern, text)
        return None

    def _file(self, use: FileUse) -> Reason:
        tool = TOOL_FOR[use.capability]
        if use.path:
            reason = self._paths.judge(use.capability, use.path, tool)
            removes = use.deep and use.capability == "fs_write" and reason.effect != "deny"
            return (self._paths.guard_of_removal(use.path) if removes else None) or reason
        detail = "the path cannot be known beforehand"
        guard = self._paths.any_guard(use.capability, use.source)
        if guard and use.is_redirection:
            return replace(guard, effect="ask", detail=detail, in_doubt=guard.effect == "deny")
        for rule, pattern in self._rules.candidates(use.capability, "allow", ""):
            if not (guard or pattern or rule.exclude or rule.tools):
                return Reason.of(rule, None, use.source)
        return Reason(use.capability, use.source, "ask", detail=detail)


def _is_catch_all(pattern: Pattern | None) -> bool:
    return not isinstance(pattern, TextPattern) or pattern.fits_everything


def _lineage(command: Command | None) -> Iterator[Command]:
    while command:
        yield command
        command = command.parent


def _windows(items: Sequence[T], length: int) -> Iterator[Sequence[T]]:
    return (items[start : start + length] for start in range(len(items) - length + 1))


def _may_be_excluded(rule: Rule, command: Command) -> bool:
    return any(
        any(map(pattern.fits, outer.guard_texts)) or _may_fit(pattern, outer)
        for pattern in rule.exclude
        for outer in _lineage(command)
    )


def _may_fit(pattern: Pattern | None, command: Command) -> bool:
    """Whether a pattern about this program could fit, once the arguments are expanded."""
    names = {command.program, command.program.partition(".")[0]}
    if not isinstance(pattern, TextPattern) or names.isdisjoint(map(str.lower, pattern.words)):
        return False
    for words in command.plain_forms():
        start = _known_start(words, pattern)
        for text in () if start is None else {start, re.sub(r"\s+", " ", start)}:
            if pattern.may_fit(text) or pattern.fits(text.rstrip()):
                return True
    return False


def _known_start(words: Sequence[Word], pattern: TextPattern) -> str | None:
    """The text up to the first thing that could become part of `pattern`, if there is one."""
    known = ""
    for word in words:
        if not word.is_known:
            return known + ("" if word.is_glob else word.known_start)
        if word.is_glob and (
            "[" in word.text or any(fnmatchcase(w, word.text) for w in pattern.words)
        ):
            return known
        known += f"{word.text} "
    return None
