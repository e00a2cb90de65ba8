"""Defines the one rule type into which both Kiro 2.x and V3 permissions are compiled."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from hookline.core.diagnostics import Place
from hookline.core.tool import Capability
from hookline.kiro.homes import Homes
from hookline.kiro.permissions.files import CAPABILITIES, RuleEntry
from hookline.kiro.syntax.shapes import BUILT_IN, Sourced
from hookline.policy.path_patterns import PathPattern
from hookline.policy.text_patterns import Glob, HostGlob, TextPattern

Effect = Literal["deny", "ask", "allow"]
RuleScope = Literal["kiro", "administration", "user", "workspace", "agent", "session", "default"]
Pattern = TextPattern | PathPattern

STRICTEST_FIRST: tuple[Effect, ...] = ("deny", "ask", "allow")
RESTRICTIONS: tuple[Effect, ...] = ("deny", "ask")

FILE_TOOLS: dict[Capability, str] = {"fs_read": "read_file", "fs_write": "fs_write"}
"""The tool whose rules and trust apply to a file that a command reads or writes."""


class Rule(Struct, frozen=True, eq=False):
    """Allows, asks about or denies the resources of one capability that its patterns match."""

    capability: Capability
    effect: Effect
    scope: RuleScope
    place: Place = BUILT_IN
    match: tuple[Pattern, ...] = ()
    """The patterns that select resources. With none, the rule applies to everything."""
    exclude: tuple[Pattern, ...] = ()
    tools: frozenset[str] | None = None
    """The tools that the rule is limited to, since 2.x grants to tools and not to capabilities."""
    read_only: bool = False
    """Whether the rule allows a command only if the command is known to be read-only."""
    in_workspace: bool = False
    """Whether the rule allows a command only if the files that it changes are in the workspace."""
    matches_whole_url: bool = False
    """Whether `web_fetch` patterns match the whole URL, as in 2.x, and not only the host."""
    label: str = ""
    """A description to show where the patterns alone do not explain the rule."""
    earlier: tuple["Rule", ...] = ()
    """The `sandbox_network` rules above this one in its file, any of which decides before it."""

    @property
    def is_blanket(self) -> bool:
        """Tell whether the rule applies to every use of its capability."""
        everything = any(p.text in ("*", ".*") for p in self.match) and "fs_" not in self.capability
        return (everything or not self.match) and not self.exclude and not self.read_only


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
    """Build a rule from patterns in V3's syntax.

    An exclusion is read the opposite way from its rule: excluding from a deny is like allowing, so
    it is read narrowly.
    """

    def patterns(texts: Iterable[str], wide: bool) -> tuple[Pattern, ...]:
        sourced = (text if isinstance(text, Sourced) else Sourced(text, place) for text in texts)
        if capability.startswith("fs_"):
            return tuple(PathPattern(text, homes, wide=wide) for text in sourced)
        kind = HostGlob if capability == "sandbox_network" else Glob
        return tuple(kind(text, wide=wide) for text in sourced)

    restricts = effect != "allow"
    excluded = patterns(exclude, not restricts) if exclude else ()
    return Rule(capability, effect, scope, place, patterns(match, restricts), excluded, label=label)


def rules_of_entry(entry: RuleEntry, scope: RuleScope, homes: Homes) -> Iterator[Rule]:
    """Yield one rule for each capability that an entry of a permissions file names."""
    if entry.effect == "evaluate":  # It is weaker than allow, and without a classifier it asks.
        return
    for capability in CAPABILITIES.get(entry.capability, ()):
        yield make_rule(
            capability, entry.effect, scope, homes, entry.match, entry.exclude, entry.place
        )


def default_deny_rules(rules: Iterable[Rule]) -> dict[str, Rule]:
    """Return, by capability, the agent's rules that deny everything that it does not allow.

    This is how V3 expresses `denyByDefault`.
    """
    own = [rule for rule in rules if rule.scope == "agent"]
    allows = [(r.capability, str(p.text)) for r in own if r.effect == "allow" for p in r.match]
    allowed = {*allows, *((capability, text.removesuffix(" *")) for capability, text in allows)}
    for rule in own:
        if rule.effect == "allow" and not rule.match:
            allowed |= {(rule.capability, "*"), (rule.capability, "/**")}
    return {
        rule.capability: rule
        for rule in own
        if rule.effect == "deny"
        and (not rule.match or any(pattern.text == "*" for pattern in rule.match))
        and all((rule.capability, pattern.text) in allowed for pattern in rule.exclude)
    }
