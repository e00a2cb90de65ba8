"""One kind of rule, whichever generation or file it came from."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from hookline.core.diagnostics import Place
from hookline.core.tool import Capability
from hookline.kiro.homes import Homes
from hookline.kiro.permissions.files import CAPABILITIES, RuleEntry
from hookline.kiro.syntax.shapes import BUILT_IN, Sourced
from hookline.policy.path_patterns import PathPattern
from hookline.policy.text_patterns import Glob, TextPattern

Effect = Literal["deny", "ask", "allow"]
RuleScope = Literal["kiro", "administration", "user", "workspace", "agent", "session", "default"]
Pattern = TextPattern | PathPattern

STRICTEST_FIRST: tuple[Effect, ...] = ("deny", "ask", "allow")


class Rule(Struct, frozen=True, eq=False):
    capability: Capability
    effect: Effect
    scope: RuleScope
    place: Place = BUILT_IN
    match: tuple[Pattern, ...] = ()
    """With none, it applies to everything."""
    exclude: tuple[Pattern, ...] = ()
    tools: frozenset[str] | None = None
    """The tools that it is limited to, since 2.x grants to tools and not to capabilities."""
    only_reading: bool = False
    """Whether it allows a command only if that is known to do nothing but read."""
    sees_urls: bool = False
    """For `web_fetch`: a 2.x pattern sees the whole URL, and a V3 pattern only the host."""
    label: str = ""
    """What to call it where no pattern says enough."""

    @property
    def is_blanket(self) -> bool:
        everything = any(p.text in ("*", ".*") for p in self.match) and "fs_" not in self.capability
        return (everything or not self.match) and not self.exclude and not self.only_reading


def make_rule(
    capability: Capability,
    effect: Effect,
    scope: RuleScope,
    homes: Homes,
    match: Iterable[str] = (),
    exclude: Iterable[str] = (),
    place: Place = BUILT_IN,
    label: str = "",
) -> Rule:
    """A rule with V3's patterns. What takes something out of a deny is itself an allow."""

    def patterns(texts: Iterable[str], wide: bool) -> tuple[Pattern, ...]:
        sourced = (text if isinstance(text, Sourced) else Sourced(text, place) for text in texts)
        if capability.startswith("fs_"):
            return tuple(PathPattern(text, homes, wide=wide) for text in sourced)
        return tuple(Glob(text, wide=wide) for text in sourced)

    guards = effect != "allow"
    excluded = patterns(exclude, not guards) if exclude else ()
    return Rule(capability, effect, scope, place, patterns(match, guards), excluded, label=label)


def rules_of_entry(entry: RuleEntry, scope: RuleScope, homes: Homes) -> Iterator[Rule]:
    if entry.effect == "evaluate":  # It is weaker than allow, and without a classifier it asks.
        return
    for capability in CAPABILITIES.get(entry.capability, ()):
        yield make_rule(
            capability, entry.effect, scope, homes, entry.match, entry.exclude, entry.place
        )


def closed_lists(rules: Iterable[Rule]) -> dict[str, Rule]:
    """An agent's denies of all but what it allows, which is how V3 writes `denyByDefault`."""
    own = [rule for rule in rules if rule.scope == "agent"]
    allows = [(r.capability, str(p.text)) for r in own if r.effect == "allow" for p in r.match]
    allowed = {*allows, *((capability, text.removesuffix(" *")) for capability, text in allows)}
    for rule in (rule for rule in own if rule.effect == "allow" and not rule.match):
        allowed |= {(rule.capability, "*"), (rule.capability, "/**")}
    return {
        rule.capability: rule
        for rule in own
        if rule.effect == "deny"
        and rule.exclude
        and all(pattern.text == "*" for pattern in rule.match)
        and all((rule.capability, pattern.text) in allowed for pattern in rule.exclude)
    }
