"""Indexes the rules of every scope, so that the few that could apply are found quickly."""

from collections.abc import Iterable
from itertools import compress, repeat
from operator import contains

from hookline.core.tool import Capability
from hookline.policy.path_patterns import PathPattern
from hookline.policy.rules import RESTRICTIONS, Effect, Pattern, Rule

Entry = tuple[Rule, Pattern | None]
"""A rule with one of its patterns, or with None if the rule matches everything."""


class RuleSet:
    """A collection of rules, indexed on first use by capability and effect."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = list(rules)
        self._pools: dict[tuple[Capability, Effect], tuple[list[str], list[Entry]]] = {}

    def candidates(
        self, capability: Capability, effect: Effect, haystack: str | None
    ) -> list[Entry]:
        """Return the entries whose needle occurs in `haystack`, or all entries if it is None.

        A pattern's needle is text that each of its matches must contain.
        """
        if (capability, effect) not in self._pools:
            rules = (r for r in self.rules if r.capability == capability and r.effect == effect)
            entries = [entry for rule in rules for entry in _entries_of(rule)]
            needles = [pattern.needle if pattern else "" for _, pattern in entries]
            self._pools[capability, effect] = needles, entries
        needles, entries = self._pools[capability, effect]
        if haystack is None:
            return entries
        return list(compress(entries, map(contains, repeat(haystack), needles)))

    def first_restriction(self, capability: Capability) -> Entry | None:
        """Return the first deny or ask for `capability` that is not built in, if any."""
        for effect in RESTRICTIONS:
            for rule, pattern in self.candidates(capability, effect, None):
                if rule.scope != "kiro":
                    return rule, pattern
        return None


def _entries_of(rule: Rule) -> list[Entry]:
    if not rule.match:
        return [(rule, None)]
    # Invalid path patterns are skipped. `check` reports one in a deny or an ask as an error.
    return [(rule, p) for p in rule.match if not (isinstance(p, PathPattern) and p.problem())]
