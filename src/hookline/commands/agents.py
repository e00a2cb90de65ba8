"""`/agent` and `/plan`."""

from hookline.api.conversation import Conversation
from hookline.api.workspace import Agent, Workspace
from hookline.core.diagnostics import errors_in
from hookline.core.errors import HooklineError
from hookline.core.events import Outcome
from hookline.core.text import columns, one_line


async def agent_command(conversation: Conversation, arguments: str) -> str:
    verb, _, name = arguments.partition(" ")
    if verb in ("", "list"):
        return agent_table(conversation.workspace, conversation.agent.name)
    if verb != "swap" and arguments not in conversation.workspace.folder.agents:
        raise HooklineError("Use '/agent list' or '/agent swap NAME'.")
    return await _swap(conversation, name.strip() if verb == "swap" else arguments)


async def plan_command(conversation: Conversation, prompt: str) -> Outcome | str:
    changed = await _swap(conversation, "kiro_planner")
    return await conversation.send(prompt) if prompt else changed


async def _swap(conversation: Conversation, name: str) -> str:
    await conversation.switch_agent(name)
    return f"The agent is now {conversation.agent.name}, on {conversation.model}."


def agent_table(workspace: Workspace, marked: str) -> str:
    def about(agent: Agent) -> str:
        errors = errors_in(workspace.findings_of(agent))
        return f"error: {errors[0]}" if errors else one_line(agent.file.description or "", 80)

    agents = {agent.name: agent for agent in workspace.folder.agents.values()}
    return columns(
        (f"{'*' if name == marked else ' '} {name}", agents[name].scope, about(agents[name]))
        for name in sorted(agents)
    )
