"""Checks the MCP servers and the subagents that an agent names against those that exist.

A name may be defined in a global file that a CI runner lacks. So an unknown name is a note, and it
is a warning only if it is close to a known one.
"""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from hookline.core.diagnostics import Findings
from hookline.core.errors import closest, did_you_mean
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.resources import is_glob
from hookline.kiro.agents.tools_settings import SubagentSettings
from hookline.kiro.hooks.reader import Hook
from hookline.kiro.mcp.names import is_mcp
from hookline.kiro.syntax.shapes import Sourced
from hookline.kiro.tool_names import granted_by

_NOT_SERVERS = ("python", "mcp")  # A program supplies the first, and the second means all.


def check_servers_named(agent: Agent, shared: Collection[str], findings: Findings) -> None:
    """Report each `@server` that the agent names but does not get. `shared` are mcp.json's."""
    includes = agent.file.include_mcp_json or agent.file.use_legacy_mcp_json
    known = [*agent.file.mcp_servers, *(shared if includes or not agent.has_legacy_trust else ())]
    listed = _servers_in(agent.tools)
    for server in listed:
        if server not in known:
            message = (
                f"No MCP server '{server}' is configured for this agent, so it lacks its tools."
            )
            hint = "" if server in shared else did_you_mean(server, [*known, *shared]).strip()
            fix = hint or "Add it to 'mcpServers', or remove it."
            fix = 'Write "includeMcpJson": true.' if server in shared else fix
            report = findings.warning if hint else findings.note
            report("unknown-server", server.place, message, fix, is_loss=True)
    known += [*listed, *shared]
    rules = agent.permissions.rules if agent.permissions else ()
    allows, restrictions = list(agent.allowed_tools), list(agent.excluded_tools)
    for rule in (rule for rule in rules if rule.capability == "mcp"):
        selectors = [Sourced(f"@{text.lstrip('@')}", text.place) for text in rule.match or ()]
        (allows if rule.effect == "allow" else restrictions).extend(selectors)
    _check_selectors(allows, known, findings, is_loss=False)
    _check_selectors(restrictions, known, findings, is_loss=True)
    check_servers_matched(agent.hooks, known, findings)


def check_servers_matched(
    hooks: Iterable[Hook], known: Collection[str], findings: Findings
) -> None:
    """Report each hook's matcher that misspells one of the `known` servers."""
    matchers = (matcher for hook in hooks for matcher in hook.matchers)
    plain = [matcher for matcher in matchers if re.fullmatch(r"@[\w-]+(/.*)?", matcher)]
    _check_selectors(plain, known, findings, is_loss=True)


def _check_selectors(
    selectors: Iterable[Sourced], known: Collection[str], findings: Findings, *, is_loss: bool
) -> None:
    for server in _servers_in(selectors):
        if server not in known and (meant := closest(server, known)):
            message = f"No MCP server '{server}' is configured, so this has no effect."
            fix = f"Did you mean '{meant}'?"
            findings.warning("unknown-server", server.place, message, fix, is_loss=is_loss)


def _servers_in(selectors: Iterable[Sourced]) -> list[Sourced]:
    """Return the servers that the selectors spell out, each with the place of its first use."""
    servers = (
        Sourced(name[1:].partition("/")[0], name.place)
        for name in selectors
        if is_mcp(name) and not granted_by(name)
    )
    return [each for each in dict.fromkeys(servers) if not (is_glob(each) or each in _NOT_SERVERS)]


def check_subagents_named(agent: Agent, known: Collection[str], findings: Findings) -> None:
    """Report each subagent that the agent lists or trusts, and that is not among `known`."""
    names = [
        Sourced(name.removeprefix("subagent/"), name.place)
        for name in (*agent.tools, *agent.allowed_tools, *agent.excluded_tools)
        if name.startswith("subagent/")
    ]
    for section in agent.tool_settings:
        if isinstance(section.settings, SubagentSettings):
            names += [*section.settings.available_agents, *section.settings.trusted_agents]
    for rule in agent.permissions.rules if agent.permissions else ():
        if rule.capability == "subagent":
            names += [*(rule.match or ()), *rule.exclude]
    for name in names:
        if any(fnmatchcase(each, name) for each in known):
            continue
        hint = did_you_mean(name, known).strip()
        report = findings.warning if hint else findings.note
        message = f"There is no agent '{name}', so this entry matches nothing."
        report("unknown-agent", name.place, message, hint or "Create it, or remove the entry.")
