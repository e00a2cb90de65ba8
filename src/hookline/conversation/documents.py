"""Lists the documents that can be run as slash commands, without starting a conversation."""

from hookline.agent.context.library import library_of
from hookline.kiro.agents.agent import Agent
from hookline.kiro.documents import Document
from hookline.workspace.workspace import Workspace

__all__ = ["Document", "invocable_documents"]


def invocable_documents(workspace: Workspace, agent: Agent) -> dict[str, Document]:
    """Return the skills, saved prompts and steering that `/NAME` brings in for `agent`."""
    return library_of(agent, workspace.folder, workspace.settings).invocable()
