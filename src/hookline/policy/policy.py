"""The one evaluator: deny beats ask beats allow, in every scope, and no match asks."""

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
from hookline.policy.decision import Decision, Reason
from hookline.policy.legacy import legacy_allows_count
from hookline.policy.path_judge import PathJudge
from hookline.policy.rule_set import RuleSet
from hookline.policy.rules import STRICTEST_FIRST, Effect, Rule, RuleScope, closed_lists
from hookline.policy.session import SessionTrust

_REWRITE_IT = "write the command out plainly"

T = TypeVar("T")


class Policy:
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
        self._closed_lists = closed_lists(self._own_rules)

    @property
    def rules(self) -> RuleSet:
        if self._session_rules != self.session.rules:
            self._session_rules = list(self.session.rules)
            self._rules = RuleSet(self._own_rules + self._session_rules)
        return self._rules

    def with_rules(self, rules: Iterable[Rule]) -> "Policy":
        other = copy(self)
        other._own_rules = [*self._own_rules, *rules]
        other._rules = RuleSet(other._own_rules)
        other._session_rules = []
        return other

    def beneath(self, parent: "Policy", *, keeps_allows: bool) -> "Policy":
        """This policy for a subagent: its parent's denies and asks bind it too."""
        granting, other = (self, parent) if keeps_allows else (parent, self)
        guards = (r for r in other._own_rules if r.scope == "agent" and r.effect != "allow")
        child = copy(self)
        child._own_rules = granting._own_rules
        child.allowed_tools = granting.allowed_tools
        child._closed_lists = granting._closed_lists | self._closed_lists
        return child.with_rules(guards)

    def denies_by_default(self, tool: str) -> bool:
        return bool(_first(self._denied_by_default, [tool, "*"]))

    def paths(self) -> PathJudge:
        return PathJudge(self.rules, self.homes, self.always_readable)

    def decide(self, tool: str, accesses: Sequence[Access]) -> Decision:
        reasons = (reason for access in accesses for reason in self._by_rules(tool, access))
        return Decision([self._settled(reason, tool) for reason in reasons])

    def hiding(self, path: str, paths: PathJudge) -> Reason | None:
        """Why nobody can be shown this path without being asked. Its links must be resolved."""
        guard = paths.guard("fs_read", path)
        return guard if guard and self._settled(guard, "read_file").effect != "allow" else None

    def names_host_of(self, url: str) -> bool:
        """Whether an allow fits `url` and spells out its host, which no wildcard or flag does."""
        host = urlsplit(url).hostname or ""
        return any(
            pattern
            and host in pattern.text.replace("\\", "")
            and pattern.fits(url if rule.sees_urls else host)
            for rule, pattern in self.rules.candidates("web_fetch", "allow", None)
        )

    def guard_of(self, path: Path) -> str | None:
        """Why a file that configuration names may not enter the context."""
        decision = self.decide("read_file", [Access("fs_read", str(path), needs_allow=False)])
        return None if decision.effect == "allow" else decision.explanation

    def _by_rules(self, tool: str, access: Access) -> Iterator[Reason]:
        if access.capability == "shell":
            yield from self._of_command(access)
        elif access.capability.startswith("fs_"):
            path, paths = Path(access.resource), self.paths()
            reason = paths.judge(access.capability, path, tool, access.follows_links)
            if access.is_deep and reason.effect != "deny":
                reads = access.capability == "fs_read"
                reason = (paths.guard_beneath if reads else paths.guard_of_removal)(path) or reason
            if access.needs_allow or (reason.effect != "allow" and not reason.is_unruled):
                yield reason
        elif not (reason := self._of_name(access)).is_unruled or access.needs_allow:
            yield reason

    def _of_command(self, access: Access) -> list[Reason]:
        from hookline.policy.shell.analysis import effects_of
        from hookline.policy.shell_judge import ShellJudge

        cwd = access.cwd or self.homes.root
        effects = effects_of(access.resource, cwd, self.homes.user, self._environ)
        reasons = list(ShellJudge(self.rules, self.paths(), effects).reasons())
        return reasons or [Reason("shell", access.resource, "allow")]

    def _of_name(self, access: Access) -> Reason:
        name = short = access.resource
        if access.capability == "web_fetch":
            try:
                short = (urlsplit(name if "://" in name else f"//{name}").hostname or "").rstrip(
                    "."
                )
            except ValueError:
                return Reason("web_fetch", name, "deny", "kiro", "a valid address")
        for effect in STRICTEST_FIRST:
            for rule, pattern in self.rules.candidates(access.capability, effect, None):
                subject = name if rule.sees_urls else short
                fits = pattern is None or pattern.fits(subject)
                if fits and not any(excluded.fits(subject) for excluded in rule.exclude):
                    return Reason.of(rule, pattern, name)
        return Reason(access.capability, name, "ask")

    def _settled(self, reason: Reason, tool: str) -> Reason:
        """What is left of a rule's answer after the trust that is given to whole tools."""
        session, tools = self.session, [tool]
        if tool == "execute_bash" and reason.capability != "shell":
            tools.append("read_file" if reason.capability == "fs_read" else "fs_write")
        if reason.is_unruled and (name := _first(self.allowed_tools, tools)):
            label = f"allowedTools: {name}"
            reason = _as(reason, effect="allow", scope="agent", pattern=label, place=name.place)
        if reason.effect == "ask" and (place := _first(self._denied_by_default, [*tools, "*"])):
            return _as(reason, effect="deny", scope="agent", pattern="denyByDefault", place=place)
        is_open = reason.effect == "ask" and (reason.scope in (None, "kiro") or reason.in_doubt)
        lists = [reason.capability, *(["shell"] if tool == "execute_bash" else [])]
        if is_open and (closing := _first(self._closed_lists, lists)):
            return _as(reason, effect="deny", scope="agent", pattern="*", place=closing.place)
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
    return next((table[tool] for tool in tools if tool in table), None)


def _as(
    reason: Reason, *, effect: Effect, scope: RuleScope, pattern: str, place: Place | None = None
) -> Reason:
    detail = reason.detail if effect == "deny" else ""
    return replace(reason, effect=effect, scope=scope, pattern=pattern, place=place, detail=detail)
