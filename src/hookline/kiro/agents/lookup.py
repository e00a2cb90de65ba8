"""Finds every agent, and settles which one a name means."""

from collections.abc import Iterator
from pathlib import Path

from hookline.core.diagnostics import Findings
from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.files import short_path
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.folder import read_agent_folder, report_hidden
from hookline.kiro.agents.shapes import AgentFile
from hookline.kiro.homes import Homes, Scope
from hookline.kiro.permissions.files import Permissions, RuleEntry
from hookline.kiro.syntax.shapes import Sourced

DEFAULT_AGENT = "kiro_default"

_PLANNER_PROMPT = """\
You are Hookline's planner. You can read and search this workspace, and cannot change anything.

Read the code that the request touches before you propose anything. If a choice is the user's to \
make, ask. Then give a plan that another engineer could follow: the goal, the steps in order with \
the files that each changes, how to verify them, and the risks."""


class UnusableAgentError(HooklineError):
    """Raised when the requested agent does not exist or cannot be used."""

    exit_code = 4


def built_in_agents() -> list[Agent]:
    denies = (RuleEntry(capability=Sourced(c), effect="deny") for c in ("fs_write", "shell", "mcp"))
    return [
        Agent(
            name=DEFAULT_AGENT,
            scope="built-in",
            file=AgentFile(description=Sourced("Has every tool"), include_mcp_json=True),
            tools=(Sourced("*"),),
        ),
        Agent(
            name="kiro_planner",
            scope="built-in",
            file=AgentFile(description=Sourced("Reads and plans; cannot change anything")),
            prompt=Sourced(_PLANNER_PROMPT),
            tools=(Sourced("read"), Sourced("web")),
            permissions=Permissions(rules=tuple(denies)),
        ),
    ]


def agent_folders(homes: Homes) -> Iterator[tuple[Scope, Path]]:
    """Yield the folders that may hold agents, from the highest precedence to the lowest."""
    if homes.agent_folder:
        yield "global", homes.agent_folder
        return
    for scope, folder in homes.folders("agents"):
        yield scope, folder
        older = homes.root / ".amazonq" if scope == "workspace" else homes.user / ".aws/amazonq"
        yield scope, older / "cli-agents"


def load_agents(homes: Homes, findings: Findings, *, v2_order: bool = False) -> dict[str, Agent]:
    """Return every agent by name. Of two with one name, the one in the earlier folder wins."""
    agents: dict[str, Agent] = {}
    for scope, folder in agent_folders(homes):
        found = read_agent_folder(folder, scope, homes, findings, v2_order=v2_order)
        for name, agent in found.items():
            winner = agents.setdefault(name, agent)
            if winner is not agent and name == agent.name:
                report_hidden(agent, winner, findings)
    for agent in built_in_agents():
        agents.setdefault(agent.name, agent)
    return agents


def find_agent(agents: dict[str, Agent], name: str) -> Agent:
    """Return the agent of this name, even if its file has errors.

    Raises `UnusableAgentError` if there is none.
    """
    if name in agents:
        return agents[name]
    by_file = next((a for a in agents.values() if a.place.file.stem == name), None)
    hint = did_you_mean(name, agents) or f" The agents are: {', '.join(sorted(agents))}."
    if by_file:
        hint = f" The agent in {short_path(by_file.place.file)} is named '{by_file.name}'."
    raise UnusableAgentError(f"There is no agent '{name}'.{hint}")
