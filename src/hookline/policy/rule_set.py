"""Rules from every scope, pooled so that the few that could apply are found quickly."""

from collections.abc import Iterable
from itertools import compress, repeat
from operator import contains

from hookline.core.tool import Capability
from hookline.policy.path_patterns import PathPattern
from hookline.policy.rules import Effect, Pattern, Rule

Entry = tuple[Rule, Pattern | None]


class RuleSet:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = list(rules)
        self._pools: dict[tuple[Capability, Effect], tuple[list[str], list[Entry]]] = {}

    def candidates(
        self, capability: Capability, effect: Effect, haystack: str | None
    ) -> list[Entry]:
        """Those whose needle is in `haystack`, or all of them for None."""
        if (capability, effect) not in self._pools:
            rules = (r for r in self.rules if r.capability == capability and r.effect == effect)
            entries = [entry for rule in rules for entry in _entries_of(rule)]
            needles = [pattern.needle if pattern else "" for _, pattern in entries]
            self._pools[capability, effect] = needles, entries
        needles, entries = self._pools[capability, effect]
        if haystack is None:
            return entries
        return list(compress(entries, map(contains, repeat(haystack), needles)))

    def first_guard(self, capability: Capability) -> Entry | None:
        """A deny or an ask that somebody wrote."""
        guards = (
            e for effect in ("deny", "ask") for e in self.candidates(capability, effect, None)
        )
        return next((entry for entry in guards if entry[0].scope != "kiro"), None)


def _entries_of(rule: Rule) -> list[Entry]:
    if not rule.match:
        return [(rule, None)]
    # `check` makes a bad path pattern an error in a guard, and says that an allow is ignored.
    return [(rule, p) for p in rule.match if not (isinstance(p, PathPattern) and p.problem())]
