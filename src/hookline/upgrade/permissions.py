"""Converts an agent's `allowedTools` and `toolsSettings` to V3 rules."""

from collections.abc import Callable, Iterable

from hookline.core.text import Json
from hookline.core.tool import Capability
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.tools_settings import (
    AwsSettings,
    PathSettings,
    Section,
    ShellSettings,
    SubagentSettings,
    WebSettings,
)
from hookline.kiro.mcp.names import is_mcp, rule_pattern
from hookline.kiro.syntax.shapes import Sourced
from hookline.kiro.tool_names import TOOLS, capability_of, granted_by, guarded_by, names_mcp
from hookline.upgrade.decisions import Baseline
from hookline.upgrade.hosts import blocked_hosts, trusted_hosts
from hookline.upgrade.narrowing import narrowed
from hookline.upgrade.paths import denied_paths, without_variable
from hookline.upgrade.proof.wording import naming_its_programs
from hookline.upgrade.report import Converted, Globs, PatternReport, Report
from hookline.upgrade.rule_list import EVERYTHING, RuleList
from hookline.upgrade.widening import widened

_IN_V3: tuple[Capability, ...] = (
    "fs_read",
    "fs_write",
    "shell",
    "web_fetch",
    "web_search",
    "subagent",
    "power",
)


class PermissionsUpgrade:
    """Builds the V3 rules for one agent's 2.x trust settings.

    If the agent already has `permissions`, those give its allows, and only denies are added.
    """

    def __init__(self, agent: Agent, report: Report, baseline: Baseline, *, v3_only: bool) -> None:
        self.excluded_tools: list[str] = []
        """The tools to exclude, because V3 has no other way to keep them restricted."""
        self._agent = agent
        self._report = report
        self._baseline = baseline
        self._v3_only = v3_only
        self._rules = RuleList(agent.permissions)
        self._policies: list[str] = []
        self._gives_allows = agent.permissions is None
        self._denied_by_default = _denied_by_default(agent)
        if self._gives_allows:
            self._rules.add("fs_read", "allow", Globs(("./**",)))
            self._rules.add("skill", "allow", EVERYTHING)
            self._allowed_tools()
        for section in agent.tool_settings:
            self._section(section)
        for capability in self._denied_by_default:
            self._deny_by_default(capability)
        if v3_only:
            self._restrict_knowledge()

    @property
    def new_rules(self) -> list[Json]:
        return self._rules.written()

    @property
    def whole(self) -> Json:
        """Return the complete `permissions` value for an agent that has none yet."""
        return {"rules": self.new_rules} | ({"policies": self._policies} if self._policies else {})

    def _allowed_tools(self) -> None:
        names = self._agent.allowed_tools
        granted = frozenset[str]().union(*map(granted_by, names))
        for name in names:
            capabilities = {TOOLS[id].capability for id in granted_by(name)}
            if names_mcp(name) and is_mcp(name):
                self._rules.add("mcp", "allow", Globs((rule_pattern(name),)))
            elif capabilities.isdisjoint((*_IN_V3, "skill")) and granted_by(name) != {"knowledge"}:
                message = f"V3 has no capability for '{name}', so it gets no rule."
                self._report.warn("unmapped-allowed-tool", name.place.line, message)
            # `code` is in two groups, but gives neither its capability.
            own = {TOOLS[id].capability for id in granted_by(name) - {"code"}}
            for capability in (capability for capability in _IN_V3 if capability in own):
                if self._can_allow(capability, granted, name):
                    self._rules.add(capability, "allow", EVERYTHING)
        if "knowledge" in granted and "knowledge" in self._agent.tool_ids:
            self._rules.add("context", "allow", Globs(("knowledge",)))

    def _can_allow(self, capability: Capability, tools: frozenset[str], what: Sourced) -> bool:
        """Tell whether a rule for `capability` can replace a 2.x grant to `tools`.

        A V3 rule grants to every tool with the capability, so this may exclude a tool or warn.
        """
        able = [tool.id for tool in TOOLS.values() if tool.capability == capability]
        others = [id for id in able if id not in tools and id in (able[0], *self._agent.tool_ids)]
        if others == ["delete_file"]:
            self._exclude(
                "delete_file", what.place.line, "a V3 rule for writing would allow it too"
            )
        elif others and capability.startswith("fs_"):
            where = " outside the workspace" if capability == "fs_read" else ""
            message = (
                f"'{what}' is not allowed{where} any more, "
                f"since a V3 rule would also allow {', '.join(others)}."
            )
            self._report.warn("narrower-than-capability", what.place.line, message)
            return False
        return True

    def _exclude(self, tool: str, line: int, why: str) -> None:
        if tool in self._agent.tool_ids and tool not in self.excluded_tools:
            self.excluded_tools.append(tool)
            self._report.warn("tool-excluded", line, f"{tool} is excluded, since {why}.")

    def _section(self, section: Section) -> None:
        match settings := section.settings:
            case ShellSettings():
                self._patterns("shell", "allow", settings.allowed_commands, self._narrowed)
                self._patterns("shell", "deny", settings.denied_commands, self._widened)
                if settings.auto_allow_readonly and self._gives_allows:
                    self._read_only_shell(settings.written["auto_allow_readonly"].place.line)
            case PathSettings():
                self._paths(section.tool, settings)
            case WebSettings():
                self._patterns("web_fetch", "allow", settings.trusted, trusted_hosts)
                self._patterns("web_fetch", "deny", settings.blocked, blocked_hosts)
            case SubagentSettings(available_agents=available, trusted_agents=trusted):
                if trusted and self._gives_allows:
                    self._rules.add("subagent", "allow", Globs(tuple(map(str, trusted))))
                if available:
                    self._rules.add("subagent", "deny", Globs(("*",), tuple(map(str, available))))
            case AwsSettings():
                line = settings.place.line
                self._report.warn("deprecated-aws-tool", line, "V3 has no rules for AWS services.")
                if self._v3_only and settings.denied_services:
                    self._exclude("use_aws", line, "nothing else would keep its denies")

    def _narrowed(self, text: str) -> Converted:
        return narrowed(text, self._baseline.allowed_by(text))

    def _widened(self, text: str) -> Converted:
        return widened(text, self._baseline.commands)

    def _read_only_shell(self, line: int) -> None:
        if "shell" not in self._denied_by_default or self._rules.allows_all("shell"):
            self._policies = ["read-only-shell"]
        else:
            message = "denyByDefault wins over autoAllowReadonly. List the commands that you need."
            self._report.warn("deny-by-default-readonly", line, message)

    def _paths(self, tool: str, settings: PathSettings) -> None:
        capability = capability_of(tool)
        assert capability

        def allowed(text: Sourced) -> Converted:
            path = without_variable(text)
            is_implied = capability == "fs_read" and not path.startswith(("/", "~", "{"))
            if is_implied or self._can_allow(capability, granted_by(tool), text):
                return Converted("exact", (Globs((path,)),))
            return Converted("stricter", reason="a V3 rule would allow it to other tools too")

        self._patterns(capability, "allow", settings.allowed_paths, allowed)
        self._patterns(capability, "deny", settings.denied_paths, lambda t: denied_paths(str(t)))
        if settings.allow_read_only and capability == "fs_read" and self._gives_allows:
            what = Sourced(tool, settings.written["allow_read_only"].place)
            if self._can_allow(capability, granted_by(tool), what):
                self._rules.add(capability, "allow", EVERYTHING)

    def _patterns(
        self,
        capability: Capability,
        effect: str,
        texts: Iterable[Sourced],
        convert: Callable[[Sourced], Converted],
    ) -> None:
        if effect != "deny" and not self._gives_allows:
            return
        is_denied_command = (capability, effect) == ("shell", "deny")
        for text in texts:
            if is_denied_command and self._rules.covers_denied_command(text):
                continue
            converted = convert(text)
            if is_denied_command:
                converted = naming_its_programs(text, converted)
            added = [self._rules.add(capability, effect, globs) for globs in converted.globs]
            if self._gives_allows or any(added):
                is_redundant = effect == "allow" and self._rules.allows_all(capability)
                entry = PatternReport(
                    capability, effect, str(text), text.place.line, converted, is_redundant
                )
                self._report.patterns.append(entry)
                self._warn_of(entry)

    def _warn_of(self, entry: PatternReport) -> None:
        converted, line, about = entry.converted, entry.line, f"'{entry.pattern}'"
        if entry.effect == "deny" and "*" in converted.match and converted.status != "exact":
            message = f"{about} now denies all of {entry.capability}. Write a closer rule by hand."
            self._report.warn("unconvertible-pattern", line, message)
        elif not converted.globs:
            self._report.warn("unconvertible-pattern", line, f"{about} is left out.")
        elif converted.status == "stricter":
            kind = {"shell": "regex-shell-pattern", "web_fetch": "regex-web-pattern"}
            message = f"{about} has no exact form in V3."
            self._report.warn(kind.get(entry.capability, "unconvertible-pattern"), line, message)
        is_outside = entry.capability.startswith("fs_") and any(
            text.startswith(("/", "~", "../")) for text in converted.match
        )
        if is_outside and self._agent.scope == "workspace":
            message = (
                f"Kiro V3 may drop {about}, since it is outside the workspace. To keep it, "
                "add it to ~/.kiro/settings/permissions.yaml, where it applies to every agent."
            )
            self._report.warn("outside-workspace", line, message)

    def _deny_by_default(self, capability: Capability) -> None:
        if capability in _IN_V3 or capability == "mcp":
            self._rules.deny_the_rest(capability)
        elif capability == "aws" and self._v3_only:
            self._exclude("use_aws", self._agent.place.line, "nothing else would keep its denies")

    def _restrict_knowledge(self) -> None:
        """Keep `denyByDefault` for changes to bases, which no rule can tell from searches."""
        agent = self._agent
        if self._gives_allows and any("knowledge" in granted_by(n) for n in agent.allowed_tools):
            return
        for section in agent.tool_settings:
            if section.settings.deny_by_default and "knowledge" in guarded_by(section.tool):
                line = section.settings.written["deny_by_default"].place.line
                self._exclude("knowledge", line, "nothing else would keep it from changing bases")


def _denied_by_default(agent: Agent) -> list[Capability]:
    tools = [s.tool for s in agent.tool_settings if s.settings.deny_by_default]
    ids = set[str]().union(*(guarded_by(tool) - {"code"} for tool in tools))
    capabilities = [
        tool.capability for tool in TOOLS.values() if tool.id in ids and tool.capability
    ]
    if "*" in tools:
        capabilities.append("mcp")
    return list(dict.fromkeys(capabilities))
