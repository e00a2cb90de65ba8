"""Evaluates the permission rules for a tool call.

A deny beats an ask and an ask beats an allow, whatever their scopes. With no match, a call asks.
"""

import os
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from msgspec.structs import replace

from hookline.core.diagnostics import Place
from hookline.core.tool import Access
from hookline.kiro.agents.agent import Agent
from hookline.kiro.homes import Homes
from hookline.kiro.tool_names import granted_by, guarded_by
from hookline.policy.autonomy import asks_to_leave, runs_autonomously, with_autonomy
from hookline.policy.decision import Decision, Reason
from hookline.policy.legacy import legacy_allows_count
from hookline.policy.path_judge import PathJudge
from hookline.policy.rule_set import RuleSet
from hookline.policy.rules import (
    FILE_TOOLS,
    STRICTEST_FIRST,
    Effect,
    Rule,
    RuleScope,
    default_deny_rules,
)
from hookline.policy.session import SessionTrust
from hookline.policy.writes import may_write, written_paths

_REWRITE_IT = "write the command out plainly"

T = TypeVar("T")


class Policy:
    """Decides on one agent's tool calls, from its rules and from the session's trust."""

    def __init__(
        self,
        agent: Agent,
        rules: Iterable[Rule],
        session: SessionTrust,
        homes: Homes,
        environ: Container[str],
    ) -> None:
        self.homes = homes
        self.session = session
        self.always_readable: list[Path] = []
        self._environ = environ
        self._own_rules = list(rules)
        self._rules = RuleSet(self._own_rules)
        self._session_rules = list[Rule]()
        allowed = agent.allowed_tools if legacy_allows_count(agent) else ()
        self.allowed_tools = {id: name for name in allowed for id in granted_by(name)}
        self._denied_by_default: dict[str, Place] = {
            id: section.settings.written["deny_by_default"].place
            for definition in agent.definitions
            for section in definition.tool_settings
            if section.settings.deny_by_default
            for id in ({"*"} if section.tool == "*" else guarded_by(section.tool))
        }
        self._default_deny_rules = default_deny_rules(self._own_rules)

    @property
    def rules(self) -> RuleSet:
        """Return the agent's rules together with those approved in this session."""
        if self._session_rules != self.session.rules:
            self._session_rules = list(self.session.rules)
            self._rules = RuleSet(self._own_rules + self._session_rules)
        return self._rules

    def with_rules(self, rules: Iterable[Rule]) -> "Policy":
        """Return a copy of this policy that also has `rules`."""
        other = copy(self)
        other._own_rules = [*self._own_rules, *rules]
        other._rules = RuleSet(other._own_rules)
        other._session_rules = []
        return other

    def for_subagent(self, parent: "Policy", *, keeps_allows: bool) -> "Policy":
        """Return this policy for use by a subagent, which its parent's denies and asks also bind.

        With `keeps_allows` the subagent keeps its own allows. Otherwise it gets its parent's.
        """
        granting, other = (self, parent) if keeps_allows else (parent, self)
        restrictions = (r for r in other._own_rules if r.scope == "agent" and r.effect != "allow")
        child = copy(self)
        child._own_rules = granting._own_rules
        child.allowed_tools = granting.allowed_tools
        child._default_deny_rules = granting._default_deny_rules | self._default_deny_rules
        return child.with_rules(restrictions)

    def denies_by_default(self, tool: str) -> bool:
        return bool(_first(self._denied_by_default, [tool, "*"]))

    def paths(self) -> PathJudge:
        return PathJudge(self.rules, self.homes, self.always_readable)

    def decide(self, tool: str, accesses: Sequence[Access]) -> Decision:
        """Decide whether `tool` may make all of these accesses."""
        reasons = [
            with_autonomy(
                self._with_tool_trust(reason, tool), access, self.session, self.homes.root
            )
            for access in accesses
            for reason in self._by_rules(tool, access)
        ]
        if leaving := list(asks_to_leave(accesses, self.session)):
            # No allow would spare this question, so the lack of one is no reason for it.
            reasons = [r for r in reasons if not (r.is_default_ask and r.capability == "shell")]
        return Decision([*reasons, *leaving])

    def may_write(self, accesses: Iterable[Access]) -> bool:
        """Tell whether a call may change files. A command that is known only to read does not."""
        return may_write(accesses, self.homes, self._environ)

    def written_paths(self, accesses: Iterable[Access]) -> list[Path]:
        """Return the paths that a call's command lines are known to write."""
        return written_paths(accesses, self.homes, self._environ)

    def why_hidden(self, path: str, paths: PathJudge) -> Reason | None:
        """Return why `path` must be left out of listings and searches, or None if it may be shown.

        The path's links must already be resolved.
        """
        restriction = paths.restriction("fs_read", path)
        if restriction and self.still_restricts(restriction, "read_file"):
            return restriction
        return None

    def hidden_in(self, paths: PathJudge, folder: str, names: Sequence[str]) -> set[str]:
        """Return the paths of those `names` in `folder` that listings and searches leave out."""
        if not paths.may_restrict_reading(folder, names):
            return set()
        named = (os.path.join(folder, name) for name in names)
        return {path for path in named if self.why_hidden(path, paths)}

    def still_restricts(self, restriction: Reason, tool: str) -> bool:
        """Tell whether a deny or an ask stands, given what the user has trusted `tool` with."""
        return self._with_tool_trust(restriction, tool).effect != "allow"

    def names_host_of(self, url: str) -> bool:
        """Tell whether an allow matches `url` and names its host literally, not by a wildcard."""
        host = urlsplit(url).hostname or ""
        return any(
            pattern
            and host in pattern.text.replace("\\", "")
            and pattern.matches(url if rule.matches_whole_url else host)
            for rule, pattern in self.rules.candidates("web_fetch", "allow", None)
        )

    def why_unreadable(self, path: Path) -> str | None:
        """Return why a file that the configuration names may not enter the context, or None."""
        decision = self.decide("read_file", [Access("fs_read", str(path), needs_allow=False)])
        return None if decision.effect == "allow" else decision.explanation

    def _by_rules(self, tool: str, access: Access) -> Iterator[Reason]:
        if access.capability == "shell":
            yield from self._of_command(access)
        elif access.capability.startswith("fs_"):
            path, paths = Path(access.resource), self.paths()
            reason = paths.judge(access.capability, path, tool, access.follows_links)
            if access.is_deep and reason.effect != "deny":
                if access.capability == "fs_read":
                    reason = paths.restriction_under(path) or reason
                else:
                    reason = paths.restriction_on_removal(path) or reason
            if access.needs_allow or (reason.effect != "allow" and not reason.is_default_ask):
                yield reason
        else:
            reason = self._of_name(access)
            if access.needs_allow or not reason.is_default_ask:
                yield reason

    def _of_command(self, access: Access) -> list[Reason]:
        from hookline.policy.shell.analysis import effects_of
        from hookline.policy.shell_judge import ShellJudge

        cwd = access.cwd or self.homes.root
        effects = effects_of(
            access.resource, cwd, self.homes.user, self._environ, is_new_shell=not access.typed_into
        )
        if runs_autonomously(access, self.session):  # The sandbox enforces the unknown paths.
            effects.files = [use for use in effects.files if use.path]
        reasons = list(ShellJudge(self.rules, self.paths(), effects).reasons())
        if access.typed_into or access.opens_a_shell:
            return self._of_input(access, reasons)
        return reasons or [Reason("shell", access.resource, "allow")]

    def _of_input(self, access: Access, as_a_command: Sequence[Reason]) -> list[Reason]:
        """Judge input to a job. Restrictions hold, but only an allow of every command counts."""
        if access.typed_into == "shell":
            kept = [r for r in as_a_command if r.capability != "shell" or not r.is_default_ask]
        else:  # This text is Python, an answer or a bare `bash`, so only a real match counts.
            kept = [r for r in as_a_command if not r.is_default_ask and not r.in_doubt]
        detail = "input to a job needs the whole tool to be trusted"
        whole = Reason("shell", access.resource, "ask", detail=detail, is_input=True)
        for rule, pattern in self.rules.candidates("shell", "allow", None):
            if rule.is_blanket:
                whole = Reason.of(rule, pattern, access.resource)
        return [*(reason for reason in kept if reason.effect != "allow"), whole]

    def _of_name(self, access: Access) -> Reason:
        """Judge a resource that is neither a path nor a command, such as a URL or an MCP tool."""
        name = whole = short = access.resource
        if access.capability == "web_fetch":
            url = name if "://" in name else f"//{name}"
            try:
                parts = urlsplit(url)
            except ValueError:
                return Reason("web_fetch", name, "deny", "kiro", "a valid address")
            if " " in parts.netloc:
                return Reason("web_fetch", name, "deny", "kiro", "a valid address")
            if "@" in parts.netloc:
                return Reason("web_fetch", name, "deny", "kiro", "an address without a user")
            short = (parts.hostname or "").rstrip(".")
            # A URL is judged as it is fetched, with its scheme and host in lower case.
            whole = re.sub(r"^(\w+://)?[^/?#]*", lambda origin: origin[0].lower(), name)
        for effect in STRICTEST_FIRST:
            for rule, pattern in self.rules.candidates(access.capability, effect, None):
                subject = whole if rule.matches_whole_url else short
                matches = pattern is None or pattern.matches(subject)
                if matches and not any(excluded.matches(subject) for excluded in rule.exclude):
                    return Reason.of(rule, pattern, name)
        return Reason(access.capability, name, "ask")

    def _with_tool_trust(self, reason: Reason, tool: str) -> Reason:
        """Adjust a rule's answer for the settings and session trust that apply to whole tools."""
        session, tools = self.session, [tool]
        if tool == "execute_bash" and reason.capability != "shell":
            tools.append(FILE_TOOLS.get(reason.capability, "fs_write"))
        if reason.is_default_ask and (name := _first(self.allowed_tools, tools)):
            label = f"allowedTools: {name}"
            reason = _as(reason, effect="allow", scope="agent", pattern=label, place=name.place)
        if reason.effect == "ask" and (place := _first(self._denied_by_default, [*tools, "*"])):
            return _as(reason, effect="deny", scope="agent", pattern="denyByDefault", place=place)
        lacks_allow = reason.effect == "ask" and (reason.scope in (None, "kiro") or reason.in_doubt)
        capabilities = [reason.capability, *(["shell"] if tool == "execute_bash" else [])]
        if lacks_allow and (rule := _first(self._default_deny_rules, capabilities)):
            return _as(reason, effect="deny", scope="agent", pattern="*", place=rule.place)
        if reason.effect == "deny":
            return reason
        if untrusted := next(filter(session.distrusts, tools), None):
            return _as(reason, effect="ask", scope="session", pattern=f"/tools untrust {untrusted}")
        if reason.effect == "allow" or reason.scope == "administration":
            return reason
        if reason.scope == "kiro":
            is_granted = reason.resource in session.protected_files
            return replace(reason, effect="allow") if is_granted else reason
        if not any(map(session.trusts, tools)):
            return reason
        if reason.in_doubt:
            return replace(reason, effect="deny", detail=f"{reason.detail}; {_REWRITE_IT}")
        trust = "trust all tools" if session.trusts_all else f"trust {tool}"
        return _as(reason, effect="allow", scope="session", pattern=trust)


def _first(table: Mapping[str, T], tools: Iterable[str]) -> T | None:
    """Return the value for the first of `tools` that is in `table`."""
    return next((table[tool] for tool in tools if tool in table), None)


def _as(
    reason: Reason, *, effect: Effect, scope: RuleScope, pattern: str, place: Place | None = None
) -> Reason:
    """Return `reason` with another effect and rule. Only a deny keeps the detail."""
    detail = reason.detail if effect == "deny" else ""
    return replace(reason, effect=effect, scope=scope, pattern=pattern, place=place, detail=detail)
