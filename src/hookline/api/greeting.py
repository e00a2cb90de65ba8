"""What the user is told about the configuration when a conversation starts."""

from collections.abc import Iterator

from hookline.api.workspace import Workspace
from hookline.core.events import Notice
from hookline.core.text import plural
from hookline.kiro.agent import Agent

_CHANGE_THE_AGENT = ("missing-prompt", "no-tools", "knowledge-base", "tool-not-provided")


def workspace_notices(workspace: Workspace) -> Iterator[Notice]:
    findings = workspace.findings
    yield from (Notice(str(found), "error") for found in findings if found.severity == "error")
    yield from (Notice(str(found)) for found in findings if found.code == "outer-workspace")
    if warnings := sum(found.severity == "warning" for found in findings):
        count = plural(warnings, "warning")
        yield Notice(f"The configuration has {count}; see 'hookline check'.", "info")


def agent_notices(workspace: Workspace, agent: Agent) -> Iterator[Notice]:
    for found in workspace.findings_of(agent):
        if found.code in _CHANGE_THE_AGENT:
            yield Notice(f"{found.place}: {found.message}")
    if agent.file.welcome_message:
        yield Notice(str(agent.file.welcome_message), "info")
