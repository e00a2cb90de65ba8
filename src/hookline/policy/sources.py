"""Gathers the rules that apply to one agent in one workspace."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec.structs import replace

from hookline.kiro.agents.agent import Agent
from hookline.kiro.folder import KiroFolder
from hookline.kiro.homes import Homes
from hookline.kiro.mcp.selection import servers_of
from hookline.kiro.permissions.files import Permissions
from hookline.policy.built_in import defaults, preset_rules, protections
from hookline.policy.legacy import legacy_rules
from hookline.policy.rules import Rule, RuleScope, make_rule, rules_of_entry
from hookline.policy.text_patterns import LITERAL_STAR


def rules_of_permissions(
    permissions: Permissions, scope: RuleScope, homes: Homes
) -> Iterator[Rule]:
    host_rules: list[Rule] = []
    for entry in permissions.rules:
        for rule in rules_of_entry(entry, scope, homes):
            if rule.capability == "sandbox_network":
                host_rules.append(replace(rule, earlier=tuple(host_rules)))
            else:
                yield rule
    yield from host_rules
    for preset in permissions.policies:
        yield from preset_rules(preset, scope, homes)


def rules_of_agent(agent: Agent, homes: Homes) -> list[Rule]:
    """Return the agent's own rules, and the denies and asks of the definitions that it hides."""
    written = rules_of_permissions(agent.permissions or Permissions(), "agent", homes)
    of_hidden = (rule for hidden in agent.hidden for rule in rules_of_agent(hidden, homes))
    restrictions = (rule for rule in of_hidden if rule.effect != "allow")
    return [*written, *legacy_rules(agent, homes), *restrictions]


@lru_cache(maxsize=1)  # The checks and each agent's policy need the same rules.
def rules_of_files(folder: KiroFolder) -> Sequence[Rule]:
    """Return the rules of the permission files in every scope."""
    stored = folder.permissions.items()
    return [
        rule for scope, found in stored for rule in rules_of_permissions(found, scope, folder.homes)
    ]


def all_rules(agent: Agent, folder: KiroFolder, *, trusted: bool) -> list[Rule]:
    """Return every rule for the agent, from the built-in protections to the default allows."""
    homes, stored = folder.homes, rules_of_files(folder)
    # As in Kiro, a user who allows every write has no need of the folder's being trusted.
    trusted |= any(
        (rule.scope, rule.capability, rule.effect) == ("user", "fs_write", "allow")
        and not (rule.match or rule.exclude)
        for rule in stored
    )
    states_trust = agent.permissions is not None or agent.has_legacy_trust
    return [
        *protections(homes, trusted=trusted),
        *stored,
        *rules_of_agent(agent, homes),
        *_auto_approved(agent, folder),
        *defaults(homes, with_commands=not states_trust),
    ]


def _auto_approved(agent: Agent, folder: KiroFolder) -> Iterator[Rule]:
    servers = {each.name: each.server for each in servers_of(agent, folder.mcp_servers)}
    for power in folder.powers.values():
        servers |= power.servers
    for name, server in servers.items():
        for tool in server.auto_approve:
            pattern = f"{name.replace('*', LITERAL_STAR)}/{tool}"
            yield make_rule("mcp", "allow", "agent", folder.homes, [pattern], place=tool.place)
