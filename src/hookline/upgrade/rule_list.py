"""Collects converted patterns into as few rules as keep their meaning."""

import re
from collections.abc import Iterable
from contextlib import suppress

from hookline.core.text import Json
from hookline.core.tool import Capability
from hookline.kiro.permissions.files import CAPABILITIES, Permissions, RuleEntry
from hookline.kiro.syntax.shapes import Sourced
from hookline.policy.text_patterns import Glob, TextPattern, legacy_patterns
from hookline.upgrade.paths import covered_by, missed_by
from hookline.upgrade.proof.automata import Language, Union
from hookline.upgrade.proof.languages import (
    any_text,
    as_restriction,
    denied_by,
    language_of,
    matching,
)
from hookline.upgrade.proof.syntax import UndecidedError
from hookline.upgrade.proof.wording import names_in
from hookline.upgrade.report import Globs

EVERYTHING = Globs(())


def rules_for(permissions: Permissions | None, capability: str, effect: str) -> list[RuleEntry]:
    return [
        rule
        for rule in (permissions.rules if permissions else ())
        if rule.effect == effect and capability in CAPABILITIES.get(rule.capability, ())
    ]


class RuleList:
    """Collects the rules to add to an agent, skipping denies that it already has."""

    def __init__(self, existing: Permissions | None) -> None:
        self._existing = existing
        self._added: dict[tuple[Capability, str], list[Globs]] = {}

    def add(self, capability: Capability, effect: str, globs: Globs) -> bool:
        """Add a rule and return True, unless it is a deny that the existing rules already cover."""
        is_new = effect != "deny" or not self._already_denies(capability, globs)
        if is_new:
            self._added.setdefault((capability, effect), []).append(globs)
        return is_new

    def allows_all(self, capability: Capability) -> bool:
        # Among paths, `*` allows only the workspace.
        blankets = [EVERYTHING] if capability.startswith("fs_") else [EVERYTHING, Globs(("*",))]
        return any(globs in blankets for globs in self._allows(capability))

    def covers_denied_command(self, text: Sourced) -> bool:
        """Tell whether the existing rules stop all that this 2.x deny of commands stops.

        They may do so more closely than its conversion would, and that must not be undone.
        """
        if rules := rules_for(self._existing, "shell", "deny"):
            with suppress(UndecidedError):
                patterns = legacy_patterns(text, wide=True)
                before = as_restriction(Union(map(language_of, patterns)))
                return _stop_all(rules, before) and _name_programs(rules, before, patterns)
        return False

    def deny_the_rest(self, capability: Capability) -> None:
        """Add rules that deny whatever is not allowed, as `denyByDefault` did."""
        allows, is_path = self._allows(capability), capability.startswith("fs_")
        allowed = tuple(dict.fromkeys(text for globs in allows for text in globs.match))
        if self.allows_all(capability):  # The rule still turns a protection's ask into a deny.
            allows, allowed = [], ("/**" if is_path else "*",)
        self.add(capability, "deny", Globs(() if is_path else ("*",), allowed))
        # `ls *` is excluded from that deny, and with it the bare `ls`, which nothing allows.
        bare = (text for globs in allows for text in globs.exclude if "*" not in text)
        for text in bare if capability == "shell" else ():
            if not any(
                _matches(globs.match, text) and not _matches(globs.exclude, text)
                for globs in allows
            ):
                self.add(capability, "deny", Globs((text,)))

    def written(self) -> list[Json]:
        """Return the added rules as JSON, merged where that keeps their meaning."""
        return [
            {"capability": capability, "effect": effect}
            | ({"match": list(globs.match)} if globs.match else {})
            | ({"exclude": list(globs.exclude)} if globs.exclude else {})
            for (capability, effect), added in self._added.items()
            for globs in _grouped(added, effect)
        ]

    def _allows(self, capability: Capability) -> list[Globs]:
        written = (
            Globs(tuple(map(str, rule.match)), tuple(map(str, rule.exclude)))
            for rule in rules_for(self._existing, capability, "allow")
        )
        return [*written, *self._added.get((capability, "allow"), ())]

    def _already_denies(self, capability: Capability, globs: Globs) -> bool:
        if not (rules := rules_for(self._existing, capability, "deny")):
            return False
        if any(
            set(r.match) >= set(globs.match)
            and bool(r.match) <= bool(globs.match)
            and set(r.exclude) <= set(globs.exclude)
            for r in rules
        ):
            return True
        if not globs.match or "*" in globs.match:
            return False  # Only a deny of this form also turns an ask into a deny.
        with suppress(UndecidedError, ValueError):
            if capability.startswith("fs_"):
                patterns = [text for rule in rules if not rule.exclude for text in rule.match]
                return missed_by(patterns, covered_by(globs.match)) is None
            if not _stop_all(rules, denied_by(globs.match, globs.exclude)):
                return False
            return capability != "shell" or all(
                _name_programs(rules, denied_by([text], globs.exclude), [_as_deny(text)])
                for text in globs.match
            )
        return False


def _stop_all(rules: list[RuleEntry], texts: Language, naming: str | None = None) -> bool:
    """Tell whether the denies match all of `texts`, if need be with only globs naming a word."""

    def counts(glob: Glob) -> bool:
        return not naming or glob.matches_everything or naming.lower() in names_in(glob)

    kept = ((rule, [t for t in rule.match or ["*"] if counts(_as_deny(t))]) for rule in rules)
    denied = Union(denied_by(match, rule.exclude) for rule, match in kept if match)
    return ((texts & any_text()) - denied).example() is None


def _name_programs(rules: list[RuleEntry], texts: Language, by: Iterable[TextPattern]) -> bool:
    """Tell whether the denies stop `texts` by name, for each program that the patterns `by` name.

    `*--force` matches all that `git *--force` does, but only the second makes `git $X` ask.
    """
    words = {word for pattern in by for word in pattern.words | names_in(pattern)}
    return all(
        _stop_all(rules, texts & matching(f"{re.escape(word)}[ .].*"), word)
        for word in sorted(words)
    )


def _as_deny(text: str) -> Glob:
    return Glob(Sourced(text), wide=True)


def _grouped(added: list[Globs], effect: str) -> list[Globs]:
    if EVERYTHING in added:
        return [EVERYTHING]
    groups: list[Globs] = []
    for globs in dict.fromkeys(added):
        index = next(
            (i for i, group in enumerate(groups) if _can_share(group, globs, effect)), None
        )
        if index is None:
            groups.append(globs)
        else:
            match = groups[index].match + globs.match
            exclude = groups[index].exclude + globs.exclude
            groups[index] = Globs(tuple(dict.fromkeys(match)), tuple(dict.fromkeys(exclude)))
    return groups


def _can_share(one: Globs, other: Globs, effect: str) -> bool:
    """Tell whether two rules can merge without either's exclusions affecting the other."""
    if not one.match or not other.match:
        return False
    if one.exclude == other.exclude:
        return True
    return effect == "allow" and not any(
        "*" in text or _matches(b.match, text)
        for a, b in ((one, other), (other, one))
        for text in a.exclude
    )


def _matches(patterns: tuple[str, ...], text: str) -> bool:
    return any(Glob(Sourced(pattern), wide=False).matches(text) for pattern in patterns)
