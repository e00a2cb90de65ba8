"""Builds an agent's policy and a session's first trust, and answers `hookline why`."""

from collections.abc import Iterator

from msgspec.structs import replace

from hookline.core.diagnostics import ConfigError, Place, errors_in
from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.files import absolute_path
from hookline.core.text import caseless
from hookline.core.tool import Access, Capability
from hookline.kiro.agents.agent import Agent
from hookline.kiro.hooks.reader import Hook
from hookline.kiro.hooks.triggers import GUARDS
from hookline.kiro.permissions.files import CAPABILITIES
from hookline.kiro.settings.sandbox import NO_SANDBOX, SandboxSettings
from hookline.kiro.syntax.keywords import keyword
from hookline.kiro.tool_names import TOOLS, granted_by, known_names, names_mcp
from hookline.policy.decision import Decision, Reason
from hookline.policy.policy import Policy
from hookline.policy.session import SessionTrust
from hookline.policy.sources import all_rules
from hookline.policy.summary import session_trust, status_of
from hookline.workspace.options import Options
from hookline.workspace.sandbox_view import SandboxView, sandbox_view
from hookline.workspace.workspace import Workspace

__all__ = ["Decision", "Reason", "session_trust", "status_of", "unknown_tool", "why"]


def why(workspace: Workspace, capability: str, resource: str, options: Options) -> Decision:
    """Decide one call as if the folder were trusted. A tool's name stands for its capability."""
    from hookline.check.left_out import rules_left_out

    agent = workspace.agent(options.agent)
    tool, known = _tool_for(keyword(capability, CAPABILITIES))
    if "\0" in resource or not resource.strip():
        raise HooklineError("Give a command, a path or a name to decide on.")
    if known.startswith("fs_"):
        resource = str(absolute_path(resource, workspace.homes.root))
    trust = trust_from(options, workspace.folder.sandbox)
    policy = policy_for(workspace, agent, trust, trusted=True)
    lost: set[Place | None] = set()
    if known == "mcp":
        tool = "@" + (resource := resource.removeprefix("@"))
    if known == "sandbox_network":
        from hookline.workspace.hosts import why_host

        decision = Decision([why_host(workspace, policy, resource)])
    else:
        decision = policy.decide(tool, [Access(known, resource)])
        in_v2 = policy_for(workspace, replace(agent, permissions=None), trust, trusted=True)
        lost = _lost_allows(in_v2.decide(tool, [Access(known, resource)]), decision)
    decision.left_out = rules_left_out(agent, workspace.folder, workspace.findings, known, lost)
    return decision


def _lost_allows(before: Decision, after: Decision) -> set[Place | None]:
    """Return the places of the rules that allow something in `before`, but not in `after`."""
    stopped = {reason.resource for reason in after.reasons if reason.effect != "allow"}
    return {r.place for r in before.reasons if r.effect == "allow" and r.resource in stopped}


def guards_for(
    workspace: Workspace, capability: str, resource: str, options: Options
) -> list[Hook]:
    """Return the guards that would see the call, in the order in which they run."""
    from hookline.hooks.matchers import matches_subagent, matches_tool

    agent, name = workspace.agent(options.agent), keyword(capability, CAPABILITIES)
    tool, known = _tool_for(name)
    tools = {tool}
    if known == "mcp":
        tools = {"@" + resource.removeprefix("@")}
    elif name in CAPABILITIES:
        tools |= {id for id in agent.tool_ids if TOOLS[id].capability == known} - {"shell_job"}

    def sees_it(hook: Hook) -> bool:
        if known == "subagent" and matches_subagent(hook, resource):
            return True
        return any(matches_tool(hook, hook.dialect, each) for each in tools)

    hooks = [] if known == "sandbox_network" else workspace.folder.hooks_of(agent)
    return [
        h for trigger in GUARDS for h in hooks if h.trigger == trigger and h.enabled and sees_it(h)
    ]


def sandbox_for(workspace: Workspace, options: Options) -> SandboxView | None:
    """Return the sandbox in which the agent's commands would run, or None if it is off."""
    session = trust_from(options, workspace.folder.sandbox)
    if not session.is_sandboxed:
        return None
    return sandbox_view(
        policy_for(workspace, workspace.agent(options.agent), session, trusted=True)
    )


def _tool_for(name: str) -> tuple[str, Capability]:
    single = {key: members[0] for key, members in CAPABILITIES.items() if len(members) == 1}
    for tool in TOOLS.values():
        is_named = tool.capability == name if name in single else tool.id in granted_by(name)
        if tool.capability and is_named and "*" not in caseless(name):
            return tool.id, tool.capability
    if name in single:
        return name, single[name]
    hint = did_you_mean(name, single) or f" Use one of: {', '.join(single)}."
    raise HooklineError(f"There is no capability '{name}'.{hint}")


def policy_for(
    workspace: Workspace, agent: Agent, session: SessionTrust, *, trusted: bool
) -> Policy:
    """Return an agent's policy.

    Raises `ConfigError` if a permissions file is malformed, since its denies would be lost.
    """
    files = workspace.folder.permission_files
    if errors := errors_in(found for found in workspace.findings if found.place.file in files):
        raise ConfigError(*errors)
    rules = all_rules(agent, workspace.folder, trusted=trusted)
    return Policy(agent, rules, session, workspace.homes, workspace.environ)


def trust_from(options: Options, sandbox: SandboxSettings = NO_SANDBOX) -> SessionTrust:
    """Return the session trust that the flags give, with the `sandbox` that is set up."""
    session = SessionTrust(
        trusts_all=options.trust_all_tools,
        sandbox=replace(sandbox, enabled=sandbox.enabled or options.sandbox),
        is_autonomous=options.autonomous,
    )
    for name in options.trust_tools:
        session.trust(name)
    return session


def unknown_tool(name: str) -> str | None:
    """Return an error message if `name` names no tool, and otherwise None."""
    if granted_by(name) or names_mcp(name):
        return None
    return f"No tool is called '{name}'.{did_you_mean(name, known_names())}"


def flag_warnings(options: Options) -> Iterator[str]:
    problems = filter(None, map(unknown_tool, options.trust_tools))
    return (f"--trust-tools: {problem}" for problem in problems)
