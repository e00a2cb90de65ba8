"""Implements `/agent` and `/plan`."""

from pathlib import Path

from hookline.conversation.conversation import Conversation
from hookline.core.diagnostics import errors_in
from hookline.core.errors import HooklineError
from hookline.core.events import Outcome
from hookline.core.files import short_path
from hookline.core.frontend import Question, options_from
from hookline.core.text import columns, first_words, one_line
from hookline.workspace.agent_files import agent_file, create_agent
from hookline.workspace.workspace import Agent, Workspace


async def agent_command(conversation: Conversation, arguments: str) -> str:
    verb, name = first_words(arguments)
    workspace = conversation.workspace
    if verb in ("", "swap") and not name and conversation.frontend.can_ask:
        return await _pick(conversation)
    if verb in ("", "list"):
        return agent_table(workspace, conversation.agent.name)
    if verb == "create" and name:
        path = create_agent(workspace, name, None, None)
        return f"Created {short_path(path)}. {await _edit(conversation, path)}"
    if verb == "edit":
        return await _edit(conversation, agent_file(workspace, name or conversation.agent.name))
    if verb != "swap" and arguments not in workspace.folder.agents:
        raise HooklineError("Use /agent with list, swap NAME, create NAME or edit [NAME].")
    return await _swap(conversation, name if verb == "swap" else arguments)


async def _pick(conversation: Conversation) -> str:
    workspace = conversation.workspace
    rows = options_from(row.lstrip() for row in agent_table(workspace, "").split("\n"))
    names = sorted({agent.name for agent in workspace.folder.agents.values()})
    current = names.index(conversation.agent.name) if conversation.agent.name in names else None
    question = Question("Which agent?", rows, default=current or 0, current=current)
    index = await conversation.frontend.choose(question)
    return "" if index is None else await _swap(conversation, names[index])


async def _edit(conversation: Conversation, path: Path) -> str:
    if conversation.frontend.can_ask:
        await conversation.frontend.edit(path)
    await conversation.agent_switch.reread_workspace()
    findings = conversation.workspace.findings
    found = (each for each in findings if each.place.file == path and each.severity != "note")
    return "\n".join(("A change applies when you swap to the agent.", *map(str, found)))


async def plan_command(conversation: Conversation, prompt: str) -> Outcome | str:
    changed = await _swap(conversation, "kiro_planner")
    return await conversation.send(prompt) if prompt else changed


async def _swap(conversation: Conversation, name: str) -> str:
    await conversation.agent_switch.switch_agent(name)
    return f"The agent is now {conversation.agent.name}, on {conversation.model}."


def agent_table(workspace: Workspace, marked: str) -> str:
    """Return a table of the agents, with a star beside the one named `marked`."""

    def about(agent: Agent) -> str:
        errors = errors_in(workspace.findings_of(agent))
        return (
            one_line(f"error: {errors[0]}", 1000)
            if errors
            else one_line(agent.file.description or "", 80)
        )

    agents = {agent.name: agent for agent in workspace.folder.agents.values()}
    return columns(
        (
            f"{'*' if name == marked else ' '} {one_line(name)}",
            agents[name].scope,
            about(agents[name]),
        )
        for name in sorted(agents)
    )
