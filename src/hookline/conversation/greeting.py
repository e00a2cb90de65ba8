"""What the user is told about the configuration when an agent starts.

Whatever costs the agent or its subagents a tool, a prompt, a deny or a guard is named. All other
findings are only counted, so that the few that matter are not buried.
"""

from collections.abc import Iterable, Iterator

from hookline.agent.active import ActiveAgent
from hookline.agent.subagent_catalog import SubagentCatalog
from hookline.core.diagnostics import Diagnostic
from hookline.core.events import Notice
from hookline.core.text import plural
from hookline.workspace.workspace import Workspace


def start_notices(workspace: Workspace, active: ActiveAgent, *, is_first: bool) -> Iterator[Notice]:
    """Yield the notices for an agent. Those on the folder as a whole come with the first only."""
    agents = workspace.folder.agents
    of_agents = {each.place.file for agent in agents.values() for each in agent.definitions}
    team = _team_of(active, workspace)
    of_team = {each.place.file for name in team for each in agents[name].definitions}
    named: list[Diagnostic] = []
    rest: list[Diagnostic] = []
    for found in workspace.findings:
        file = found.place.file
        applies = file in of_team or (is_first and file not in of_agents)
        matters = found.is_loss or found.severity == "error"
        (named if applies and matters else rest).append(found)
    yield from _grouped(named)
    if is_first and (counts := _counted(rest)):
        yield Notice(f"The configuration has {counts}; see 'hookline check'.", "info")
    if active.agent.file.welcome_message:
        yield Notice(str(active.agent.file.welcome_message), "info")


def _team_of(active: ActiveAgent, workspace: Workspace) -> set[str]:
    """Return the names of the agent and of all that it, or they in turn, may delegate to."""
    agents = workspace.folder.agents
    team = latest = {active.agent.name}
    for _ in range(workspace.settings.subagent_depth):
        reached = set[str]()
        for name in latest:
            reached.update(SubagentCatalog(agents[name], agents, active.policy).permitted)
        latest = reached - team
        team = team | reached
        if team == agents.keys():
            break
    return team


def _grouped(findings: Iterable[Diagnostic]) -> Iterator[Notice]:
    """Say each thing once, however many agents share it."""
    groups: dict[tuple[str, str], list[Diagnostic]] = {}
    for found in findings:
        groups.setdefault((found.code, found.message), []).append(found)
    for first, *others in groups.values():
        if first.severity == "error":
            yield from (Notice(str(found), "error") for found in (first, *others))
        else:
            elsewhere = f" (and {plural(len(others), 'other place')})" if others else ""
            yield Notice(f"{first.place}{elsewhere}: {first.message} {first.fix}")


def _counted(findings: list[Diagnostic]) -> str:
    counts = []
    for severity in ("error", "warning"):
        if count := sum(found.severity == severity for found in findings):
            counts.append(plural(count, severity))
    return " and ".join(counts)
