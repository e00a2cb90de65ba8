"""Rules from every scope, pooled so that the few that could apply are found quickly."""

from collections.abc import Iterable
from itertools import chain

from hookline.core.tool import Capability
from hookline.policy.path_patterns import PathPattern
from hookline.policy.rules import Effect, Pattern, Rule

Entry = tuple[Rule, Pattern | None]


class RuleSet:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = list(rules)
        self._entries: dict[tuple[Capability, Effect], list[tuple[str, Entry]]] = {}

    def candidates(
        self, capability: Capability, effect: Effect, haystack: str | None
    ) -> list[Entry]:
        """Those whose needle is in `haystack`, or all of them for None."""
        if (entries := self._entries.get((capability, effect))) is None:
            rules = (r for r in self.rules if r.capability == capability and r.effect == effect)
            entries = self._entries[capability, effect] = list(chain(*map(_indexed, rules)))
        if haystack is None:
            return [entry for _, entry in entries]
        return [entry for needle, entry in entries if needle in haystack]

    def first_guard(self, capability: Capability) -> Entry | None:
        """A deny or an ask that somebody wrote."""
        guards = (
            e for effect in ("deny", "ask") for e in self.candidates(capability, effect, None)
        )
        return next((entry for entry in guards if entry[0].scope != "kiro"), None)


def _indexed(rule: Rule) -> list[tuple[str, Entry]]:
    if not rule.match:
        return [("", (rule, None))]
    # `check` makes a bad path pattern an error in a guard, and says that an allow is ignored.
    usable = (p for p in rule.match if not (isinstance(p, PathPattern) and p.problem()))
    return [(pattern.needle, (rule, pattern)) for pattern in usable]
