"""Runs every check on a workspace's configuration and on the user's global configuration."""

from collections.abc import Mapping, Sequence

from hookline.check.documents import check_references
from hookline.check.layout import check_layout
from hookline.check.outer import outer_workspaces
from hookline.core.diagnostics import Findings
from hookline.core.errors import did_you_mean
from hookline.kiro.agents.agent import Agent
from hookline.kiro.folder import KiroFolder
from hookline.kiro.hooks.triggers import GUARDS
from hookline.kiro.settings.files import Settings
from hookline.policy.rules import Rule
from hookline.policy.sources import rules_of_files


def check_workspace(folder: KiroFolder, settings: Settings, environ: Mapping[str, str]) -> Findings:
    findings, homes = Findings(folder.findings), folder.homes
    agents = [agent for agent in folder.agents.values() if agent.file.written]
    stored = rules_of_files(folder)
    if agents or stored or any(folder.hooks.values()):
        _check_agents_rules_and_hooks(folder, agents, stored, findings)
        _check_guards_can_run(folder, environ, findings)
    for document in folder.steering:
        check_references(document, homes, findings)
    check_layout(homes, findings)
    findings += outer_workspaces(homes, ide_hooks=settings.ide_hooks)
    if (name := settings.default_agent) and name not in folder.agents:
        fix = did_you_mean(name, folder.agents).strip() or "Create it, or remove the setting."
        findings.warning("unknown-agent", name.place, f"There is no agent '{name}'.", fix)
    return findings


def _check_agents_rules_and_hooks(
    folder: KiroFolder, agents: Sequence[Agent], stored: Sequence[Rule], findings: Findings
) -> None:
    # A folder without any of these does not pay for importing their checks.
    from hookline.check.agents import check_agent, check_shortcuts
    from hookline.check.engines import check_engines
    from hookline.check.hooks import check_hooks
    from hookline.check.names import check_servers_matched, check_servers_named
    from hookline.check.rules import check_agent_rules, check_rules

    homes = folder.homes
    check_rules(stored, (), findings)
    for agent in agents:
        check_agent_rules(agent, homes, stored, findings)
        check_agent(agent, homes, (skill.name for skill in folder.skills), findings)
        check_servers_named(agent, folder.mcp_servers, findings)
        check_engines(agent, findings)
        _check_location(agent, findings)
    for hooks in (*(agent.hooks for agent in agents), *folder.hooks.values()):
        check_hooks(hooks, homes.root, findings)
    servers = [*folder.mcp_servers, *(name for each in agents for name in each.file.mcp_servers)]
    for hooks in folder.hooks.values():
        check_servers_matched(hooks, servers, findings)
    check_shortcuts(agents, findings)


def _check_guards_can_run(
    folder: KiroFolder, environ: Mapping[str, str], findings: Findings
) -> None:
    lists = (*(agent.hooks for agent in folder.agents.values()), *folder.hooks.values())
    if guards := [hook for hooks in lists for hook in hooks if hook.trigger in GUARDS]:
        from hookline.check.programs import check_hook_programs

        check_hook_programs(guards, folder.homes.root, environ, findings)


def _check_location(agent: Agent, findings: Findings) -> None:
    folders = [folder.name for folder in agent.place.file.parents]
    if "cli-agents" in folders:
        message = "Kiro V3 does not read Amazon Q's folders."
        findings.note("v3-skips", agent.place, message, "Move the file to .kiro/agents/.")
    elif "agents" in folders[1:] and folders[0] != "agents" and agent.has_legacy_trust:
        message = "Kiro 2.x does not look for agents in subfolders."
        findings.warning("v2-skips", agent.place, message, "Move the file up to agents/.")
