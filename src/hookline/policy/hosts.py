"""Decides which hosts sandboxed commands may reach, by the `sandbox_network` rules.

Within one file the first rule that matches decides. Between files the strictest answer holds, so
that an agent cannot open what the user has closed.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hookline.core.frontend import Keep, Tier
from hookline.core.hosts import HostRuling, canonical_host
from hookline.policy.decision import Reason
from hookline.policy.rules import STRICTEST_FIRST, Rule
from hookline.policy.tiers import remember

if TYPE_CHECKING:
    from hookline.policy.policy import Policy


class HostJudge:
    """An agent's rules about hosts, together with the user's answers in this session."""

    def __init__(self, policy: "Policy") -> None:
        self._policy = policy

    @property
    def restricts(self) -> bool:
        return self._policy.rules.first_restriction("sandbox_network") is not None

    def reason(self, text: str) -> Reason:
        """Decide on a host. Trust in tools plays no part, since it is not a tool that connects."""
        host = canonical_host(text)
        if host is None:
            detail = "give a host alone, without a scheme, a port or a path"
            return Reason("sandbox_network", text, "deny", "kiro", "a valid host", detail=detail)
        reason = self._by_rules(host)
        answer = self._policy.session.hosts.get(host)
        if answer is None or reason.effect != "ask":
            return reason
        return Reason("sandbox_network", host, "allow" if answer else "deny", "session", host)

    def ruling(self, host: str) -> HostRuling | None:
        reason = self.reason(host)
        if reason.is_default_ask:
            return None
        return HostRuling(reason.effect, str(reason), _names_host(reason))

    def keeps(self, host: str) -> Sequence[Keep]:
        # A saved allow would not outweigh the rule that asks.
        return (
            ("session", "workspace", "user") if self.reason(host).is_default_ask else ("session",)
        )

    def remember(self, host: str, keep: Keep | None) -> None:
        self._policy.session.hosts[host] = keep is not None
        if keep and keep != "session":
            remember(self._policy, Tier(host, (("sandbox_network", (host,)),), ()), keep)
            del self._policy.session.hosts[host]  # The saved rule stands in its place.

    def _by_rules(self, host: str) -> Reason:
        reasons = [
            Reason.of(rule, pattern, host)
            for effect in STRICTEST_FIRST
            for rule, pattern in self._policy.rules.candidates("sandbox_network", effect, None)
            if (pattern is None or pattern.matches(host)) and _is_first_match(rule, host)
        ]
        reasons.sort(key=lambda each: (STRICTEST_FIRST.index(each.effect), not _names_host(each)))
        return reasons[0] if reasons else Reason("sandbox_network", host, "ask")


def matches_host(rule: Rule, host: str) -> bool:
    is_selected = not rule.match or any(pattern.matches(host) for pattern in rule.match)
    return is_selected and not any(pattern.matches(host) for pattern in rule.exclude)


def _is_first_match(rule: Rule, host: str) -> bool:
    return matches_host(rule, host) and not any(matches_host(each, host) for each in rule.earlier)


def _names_host(reason: Reason) -> bool:
    return canonical_host(reason.pattern or "") == reason.resource
