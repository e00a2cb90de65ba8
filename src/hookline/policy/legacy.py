"""Compiles a 2.x agent's `allowedTools` and `toolsSettings` into rules."""

from collections.abc import Iterable, Iterator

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
from hookline.kiro.homes import Homes
from hookline.kiro.mcp.names import is_mcp, rule_pattern
from hookline.kiro.syntax.shapes import Sourced
from hookline.kiro.tool_names import capability_of, granted_by, names_mcp
from hookline.policy.path_patterns import PathPattern
from hookline.policy.rules import Effect, Rule, make_rule
from hookline.policy.text_patterns import legacy_patterns

_AWS_READS = tuple(
    f"* {verb}*" for verb in ("get", "describe", "list", "ls", "search", "batch-get")
)
_AWS_SECRETS = (
    "configure *",
    "* *token*",
    "* *password*",
    "* *credential*",
    "* *secret-value*",
    "* get-login*",
)


def legacy_allows_count(agent: Agent) -> bool:
    """Tell whether the agent's 2.x allows take effect.

    They do not in a Markdown agent, or beside V3's `permissions`. Its 2.x denies always do.
    """
    return agent.permissions is None and not agent.is_markdown


def legacy_rules(agent: Agent, homes: Homes) -> list[Rule]:
    """Return the agent's 2.x rules that take effect."""
    rules = written_legacy_rules(agent, homes)
    return [rule for rule in rules if rule.effect != "allow" or legacy_allows_count(agent)]


def written_legacy_rules(agent: Agent, homes: Homes) -> list[Rule]:
    """Return all of the agent's 2.x rules, including allows that do not count."""
    rules = [rule for section in agent.tool_settings for rule in _of_section(section, homes)]
    for name in agent.allowed_tools:
        if names_mcp(name) and is_mcp(name):
            pattern = rule_pattern(name)
            rules.append(make_rule("mcp", "allow", "agent", homes, [pattern], place=name.place))
    # These rules let a read-only command read whatever the allowed tool may read.
    for name in agent.allowed_tools:
        tools = granted_by(name)
        if "read_file" in tools:
            label = f"allowedTools: {name}"
            rules.append(Rule("fs_read", "allow", "agent", name.place, tools=tools, label=label))
    return rules


def _of_section(section: Section, homes: Homes) -> Iterator[Rule]:
    match settings := section.settings:
        case ShellSettings():
            yield from _regexes("shell", "allow", settings.allowed_commands)
            yield from _regexes("shell", "deny", settings.denied_commands)
            if settings.auto_allow_readonly:
                place = settings.written["auto_allow_readonly"].place
                yield Rule(
                    "shell", "allow", "agent", place, read_only=True, label="autoAllowReadonly"
                )
        case PathSettings():
            yield from _of_paths(section.tool, settings, homes)
        case WebSettings():
            yield from _regexes("web_fetch", "allow", settings.trusted)
            yield from _regexes("web_fetch", "deny", settings.blocked)
        case AwsSettings():
            allowed = [Sourced(f"{name} *", name.place) for name in settings.allowed_services]
            denied = [Sourced(f"{name} *", name.place) for name in settings.denied_services]
            if allowed:
                yield make_rule("aws", "allow", "agent", homes, allowed, (), settings.place)
            if settings.auto_allow_readonly:
                yield make_rule(
                    "aws", "allow", "agent", homes, _AWS_READS, _AWS_SECRETS, settings.place
                )
            if denied:
                yield make_rule("aws", "deny", "agent", homes, denied, (), settings.place)
        case SubagentSettings(available_agents=available, trusted_agents=trusted):
            if trusted:
                yield make_rule("subagent", "allow", "agent", homes, trusted, (), settings.place)
            if available:
                place = settings.written["available_agents"].place
                yield make_rule(
                    "subagent", "deny", "agent", homes, (), available, place, "availableAgents"
                )


def _regexes(capability: Capability, effect: Effect, texts: Iterable[Sourced]) -> Iterator[Rule]:
    for text in texts:
        if patterns := legacy_patterns(text, wide=effect == "deny"):
            yield Rule(
                capability, effect, "agent", text.place, tuple(patterns), matches_whole_url=True
            )


def _of_paths(tool: str, settings: PathSettings, homes: Homes) -> Iterator[Rule]:
    tools = granted_by(tool)
    capability = capability_of(tool)
    assert capability
    for text in settings.allowed_paths:
        pattern = PathPattern(text, homes, wide=False, legacy=True)
        if not pattern.problem():
            yield Rule(capability, "allow", "agent", text.place, (pattern,), tools=tools)
    for text in settings.denied_paths:
        pattern = PathPattern(text, homes, wide=True, legacy=True)
        yield Rule(capability, "deny", "agent", text.place, (pattern,))
    if settings.allow_read_only and capability == "fs_read":
        place = settings.written["allow_read_only"].place
        yield Rule(capability, "allow", "agent", place, tools=tools, label="allowReadOnly")
