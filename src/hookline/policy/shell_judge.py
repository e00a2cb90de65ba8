"""Applies the rules to every command and file of a command line."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import product
from typing import TypeVar

from msgspec.structs import replace

from hookline.policy.decision import Reason
from hookline.policy.file_judge import FileJudge
from hookline.policy.path_judge import PathJudge
from hookline.policy.read_only_judge import ReadOnlyJudge
from hookline.policy.rule_set import Entry, RuleSet
from hookline.policy.rules import RESTRICTIONS, Pattern, Rule
from hookline.policy.shell.effects import Command, Effects
from hookline.policy.shell.syntax import Word
from hookline.policy.text_patterns import TextPattern

_SEQUENCE_LENGTHS = range(2, 6)
_START_OF_A_NAME = re.compile(r"([\w-]+)\*")
_OPERATOR = re.compile("[|<>]|&&")

T = TypeVar("T")


class ShellJudge:
    """Matches the permission rules against the effects of one command line."""

    def __init__(self, rules: RuleSet, paths: PathJudge, effects: Effects) -> None:
        self._rules = rules
        self._effects = effects
        self._read_only = ReadOnlyJudge(paths, effects)
        self._files = FileJudge(rules, paths, effects)
        self._is_restricted = any(rules.candidates("shell", e, None) for e in RESTRICTIONS)
        # A pattern with `&&` is found by text from the commands around the one that is judged.
        chains = "\n".join(" && ".join(c.exact_texts[0] for c in chain) for chain in effects.chains)
        found = rules.candidates("shell", "allow", chains) if chains else ()
        self._chained = "\n".join(p.needle for _, p in found if p and "&&" in p.text)

    def reasons(self) -> Iterator[Reason]:
        """Yield a reason for each command, file and command sequence that affects the decision."""
        for command in self._effects.commands:
            if reason := self._command(command):
                yield replace(reason, command=command)
        yield from self._files.reasons()
        if self._is_restricted:
            sequences = dict.fromkeys(self._sequences())
            yield from filter(None, map(self._restriction_on_sequence, sequences))

    def _command(self, command: Command) -> Reason | None:
        respelt = command.respelt_texts if self._is_restricted else []
        haystack = "\n".join((*command.restriction_texts, *respelt))
        for effect in RESTRICTIONS:
            for rule, pattern in self._rules.candidates("shell", effect, haystack):
                if rule.exclude and _is_catch_all(pattern) and not command.needs_allow:
                    continue  # It stands for "all that is not allowed", and this needs no allow.
                matches = pattern is None or _restricts(pattern, command)
                if matches and not any(self._covers(each, command) for each in rule.exclude):
                    found = Reason.of(rule, pattern, command.text)
                    # A deny that may apply is still stricter than an ask that does.
                    doubt = self._possible_restriction(command) if effect == "ask" else None
                    return replace(found, in_doubt=bool(doubt and doubt.in_doubt))
        if doubt := self._possible_restriction(command):
            return doubt
        return self._allow(command) if command.needs_allow else None

    def _possible_restriction(self, command: Command) -> Reason | None:
        """Return an ask if a deny or an ask could match, depending on what is known only later."""
        if not command.unknown and all(word.literal is not None for word in command.words):
            return None
        for effect in RESTRICTIONS:
            for rule, pattern in self._rules.candidates("shell", effect, None):
                if command.unknown:
                    detail = f"{command.unknown} cannot be judged beforehand"
                    doubt = Reason("shell", command.text, "ask", rule.scope, detail=detail)
                    return replace(doubt, in_doubt=effect == "deny")
                if _may_match(pattern, command) and not any(
                    self._covers(each, command) for each in rule.exclude
                ):
                    detail = "it may apply, since its arguments cannot be judged beforehand"
                    found = Reason.of(rule, pattern, command.text)
                    return replace(found, effect="ask", detail=detail, in_doubt=effect == "deny")
        return None

    def _allow(self, command: Command) -> Reason:
        texts = (text for outer in _with_wrappers(command) for text in outer.allow_texts)
        haystack = "\n".join((*texts, self._chained))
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
        """Return why a matching allow does not count, or None if it counts.

        An empty string means that it does not count, and that there is nothing useful to say.
        """
        rule, pattern = entry
        if rule.read_only:
            if command.reads is None or command.unknown:
                return "it is not known to only read" if pattern else ""
            for use in command.reads:
                reason = self._files.judge(use)
                if reason.effect != "allow":
                    return str(reason)
            return self._read_only.objection(command)
        if not isinstance(pattern, TextPattern) or pattern.matches_everything:
            return "" if command.unknown and rule.exclude else None
        if command.unknown:
            return ""
        if rule.in_workspace and (objection := self._files.why_not_confined(command)):
            return objection
        if command.risky and not pattern.is_exact and command.risky not in pattern.words:
            return f"{command.risky} is risky, and `{pattern.text}` does not name it"
        return None

    def _covers(self, pattern: Pattern | None, command: Command) -> bool:
        """Tell whether an allowing pattern matches the command, its wrapper or its `&&` chain."""
        if not isinstance(pattern, TextPattern):
            return True
        name = _START_OF_A_NAME.fullmatch(pattern.text)
        if name and not any(c.program.startswith(name[1].lower()) for c in _with_wrappers(command)):
            return False  # `git*` covers neither `git=1 rm` nor `git/rm`.
        for outer in _with_wrappers(command):
            # `sudo apt *` covers apt, but `xargs *` does not cover whatever follows it.
            applies = outer is command or pattern.is_exact or command.program in pattern.words
            texts = outer.exact_texts if pattern.is_exact else outer.allow_texts
            if applies and any(map(pattern.matches, texts)):
                return True
        length = pattern.text.count("&&") + 1
        if length == 1:
            return False
        for chain in self._effects.chains:
            for run in _windows(chain, length):
                texts = [member.exact_texts[0] for member in run]
                is_clear = not any("&&" in text for text in texts)
                if command in run and is_clear and pattern.matches(" && ".join(texts)):
                    return True
        return False

    def _sequences(self) -> Iterator[str]:
        """Yield pipelines, chains and redirections as text, for patterns such as `curl * | sh`."""
        for text in self._effects.redirected:
            yield from (text, re.sub(r"(?<=[<>]) ", "", text))
        for stages in self._effects.pipelines:
            spelt = [[c.restriction_texts for c in stage] or [[""]] for stage in stages]
            # Each stage is tried as its first and its last command, in the first and last spelling.
            for length, outer, form in product(_SEQUENCE_LENGTHS, (0, -1), (0, -1)):
                for run in _windows(spelt, length):
                    texts = [stage[outer][form] for stage in run]
                    yield from (" | ".join(texts), "|".join(texts))
        for chain in self._effects.chains:
            for length, form in product(_SEQUENCE_LENGTHS, (0, -1)):
                for commands in _windows(chain, length):
                    yield " && ".join(command.restriction_texts[form] for command in commands)

    def _restriction_on_sequence(self, text: str) -> Reason | None:
        """Return the deny or ask that matches this sequence but none of the commands alone."""
        for effect in RESTRICTIONS:
            for rule, pattern in self._rules.candidates("shell", effect, text):
                if pattern is None or _excludes_sequence(rule, pattern, text):
                    continue
                if " && " in text and "|" not in text and "&&" not in pattern.text:
                    continue
                spelt = (t for command in self._effects.commands for t in command.restriction_texts)
                # An excluded command elsewhere in the line must not hide this sequence.
                singly = (t for t in spelt if not rule.exclude or t in text)
                if pattern.matches(text) and not any(map(pattern.matches, singly)):
                    return Reason.of(rule, pattern, text)
        return None


def _restricts(pattern: Pattern, command: Command) -> bool:
    """Tell whether a deny, an ask or an allow's exclusion matches some spelling of the command."""
    if any(map(pattern.matches, command.restriction_texts)):
        return True
    # A pattern such as `rm (?!-i).*` spares an option, which another spelling would leave out.
    return "(?!" not in pattern.text and any(map(pattern.matches, command.respelt_texts))


def _excludes_sequence(rule: Rule, pattern: Pattern, text: str) -> bool:
    """Tell whether an exclusion spares a sequence. None does if the pattern names an operator."""
    if not rule.exclude or _OPERATOR.search(pattern.text):
        return False
    return _is_catch_all(pattern) or any(each.matches(text) for each in rule.exclude)


def _is_catch_all(pattern: Pattern | None) -> bool:
    return not isinstance(pattern, TextPattern) or pattern.matches_everything


def _with_wrappers(command: Command | None) -> Iterator[Command]:
    """Yield the command and then each wrapper around it, from the inside out."""
    while command:
        yield command
        command = command.parent


def _windows(items: Sequence[T], length: int) -> Iterator[Sequence[T]]:
    return (items[start : start + length] for start in range(len(items) - length + 1))


def _may_be_excluded(rule: Rule, command: Command) -> bool:
    return any(
        _restricts(pattern, outer) or _may_match(pattern, outer)
        for pattern in rule.exclude
        for outer in _with_wrappers(command)
    )


def _may_match(pattern: Pattern | None, command: Command) -> bool:
    """Tell whether a pattern that names this program could match once the words are expanded."""
    names = {command.program, command.program.partition(".")[0]}
    if not isinstance(pattern, TextPattern) or names.isdisjoint(map(str.lower, pattern.words)):
        return False
    for words in (*command.plain_forms(), *command.spellings.forms()):
        start = _known_start(words, pattern)
        if start is None:
            continue
        if "/" not in pattern.text and words[0].text.endswith(f"/{command.program}"):
            continue  # A pattern without a folder is about the bare name, which is another form.
        for text in {start, re.sub(r"\s+", " ", start)}:
            if pattern.may_match(text) or pattern.matches(text.rstrip()):
                return True
    return False


def _known_start(words: Sequence[Word], pattern: TextPattern) -> str | None:
    """Return the text before the first expansion that could help `pattern` match, or None."""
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
