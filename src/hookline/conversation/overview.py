"""Lists the loaded configuration for the `introspect` tool. It names things, and has no values."""

from hookline.agent.active import ActiveAgent
from hookline.core.text import one_line
from hookline.policy.rules import Rule
from hookline.workspace.workspace import Workspace

_MOST = 50


def overview(workspace: Workspace, active: ActiveAgent) -> str:
    from hookline.workspace.mcp_servers import state_of

    folder, agent = workspace.folder, active.agent
    rules = (rule for rule in active.policy.rules.rules if rule.scope not in ("kiro", "default"))
    sections = {
        "Agent and model": [f"{agent.name} ({agent.scope}), on {active.transcript.history.model}"],
        "Agents": list(folder.agents),
        "Tools": [spec.name for spec in active.toolbox.specs],
        "Permission rules": list(map(_described, rules)),
        "Hooks": [f"{h.trigger} {h.name} ({h.place})" for h in active.hooks.hooks if h.enabled],
        "Steering and skills": [
            f"{d.name} ({d.inclusion})" for d in (*folder.steering, *folder.skills)
        ],
        "MCP servers": [f"{name}: {state_of(c)}" for name, c in active.toolbox.connections.items()],
        "Powers": list(folder.powers),
        "Problems": [f"{f.place}: {f.message}" for f in workspace.findings if f.severity != "note"],
    }
    lists = (
        "".join(f"\n- {one_line(item)}" for item in items[:_MOST]) for items in sections.values()
    )
    return "\n\n".join(
        f"## {title}{items or ': none'}" for title, items in zip(sections, lists, strict=True)
    )


def _described(rule: Rule) -> str:
    patterns = ", ".join(pattern.text for pattern in rule.match) or rule.label or "*"
    return f"{rule.effect} {rule.capability} {patterns} ({rule.place})"
