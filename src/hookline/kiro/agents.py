"""Finds every agent, and settles which one a name means."""

from collections.abc import Iterator
from pathlib import Path

from hookline.core.diagnostics import Findings
from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.files import short_path
from hookline.kiro.agent import Agent, read_agent
from hookline.kiro.agent_shape import AgentFile
from hookline.kiro.discovery import files_under
from hookline.kiro.homes import Homes, Scope
from hookline.kiro.permission_files import Permissions, RuleEntry
from hookline.kiro.shapes import Sourced

DEFAULT_AGENT = "kiro_default"

_PLANNER_PROMPT = """\
You are Hookline's planner. You can read and search this workspace, and cannot change anything.

Read the code that the request touches before you propose anything. If a choice is the user's to \
make, ask. Then give a plan that another engineer could follow: the goal, the steps in order with \
the files that each changes, how to verify them, and the risks."""


class UnusableAgentError(HooklineError):
    exit_code = 4


def built_in_agents() -> list[Agent]:
    cannot = (RuleEntry(capability=Sourced(c), effect="deny") for c in ("fs_write", "shell", "mcp"))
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
            permissions=Permissions(rules=tuple(cannot)),
        ),
    ]


def agent_folders(homes: Homes) -> Iterator[tuple[Scope, Path]]:
    """The strongest first."""
    if homes.agent_folder:
        yield "global", homes.agent_folder
        return
    for scope, folder in homes.folders("agents"):
        yield scope, folder
        older = homes.root / ".amazonq" if scope == "workspace" else homes.user / ".aws/amazonq"
        yield scope, older / "cli-agents"


def load_agents(homes: Homes, findings: Findings) -> dict[str, Agent]:
    agents: dict[str, Agent] = {}
    for scope, folder in agent_folders(homes):
        found = []
        for path in files_under(folder, (".json", ".md"), findings):
            if agent := read_agent(path, _path_name(path, folder), scope, findings):
                found.append(agent)
        for agent in reversed(found):  # As in V3, the last of a folder wins.
            _add(agents, agent, findings)
        for agent in found:
            # A broken file's real name is in doubt, so nothing weaker may answer to its path.
            if agent.errors and not agent.file.name:
                agents.setdefault(_path_name(agent.place.file, folder), agent)
    for agent in built_in_agents():
        agents.setdefault(agent.name, agent)
    return agents


def _path_name(path: Path, folder: Path) -> str:
    return str(path.relative_to(folder).with_suffix(""))


def _add(agents: dict[str, Agent], agent: Agent, findings: Findings) -> None:
    if (winner := agents.setdefault(agent.name, agent)) is not agent:
        message = f"'{agent.name}' is hidden by {short_path(winner.place.file)}, of the same name."
        findings.warning("shadowed", agent.place, message, "Rename or remove one of them.")


def find_agent(agents: dict[str, Agent], name: str) -> Agent:
    """Raises `UnusableAgentError` if there is none. It may be broken."""
    if name in agents:
        return agents[name]
    by_file = next((a for a in agents.values() if a.place.file.stem == name), None)
    hint = did_you_mean(name, agents) or f" The agents are: {', '.join(sorted(agents))}."
    if by_file:
        hint = f" The agent in {short_path(by_file.place.file)} is named '{by_file.name}'."
    raise UnusableAgentError(f"There is no agent '{name}'.{hint}")
