"""Gives an agent its knowledge bases, and the form of the `knowledge` tool that fits it."""

from hookline.agent.active import ActiveAgent
from hookline.conversation.services import Services
from hookline.core.events import Notice
from hookline.core.tool import AnyTool
from hookline.tools.knowledge.bases import KnowledgeBases, Query
from hookline.tools.knowledge.sources import KnowledgeError
from hookline.tools.knowledge.store import Base, Store
from hookline.tools.knowledge.tool import Knowledge, SearchKnowledge
from hookline.workspace.workspace import Workspace

__all__ = ["Base", "KnowledgeBases", "Query", "bases_of", "knowledge_tools"]


def bases_of(active: ActiveAgent, workspace: Workspace, services: Services) -> KnowledgeBases:
    store = Store(active.agent, workspace.homes, workspace.settings)
    return KnowledgeBases(
        store, services.indexer, active.environment.hidden_in, active.frontend.show
    )


def knowledge_tools(
    active: ActiveAgent, workspace: Workspace, services: Services, *, is_asked_for: bool
) -> list[AnyTool]:
    """Return the tool, unless the agent neither has a base nor is configured to have the tool."""
    bases = bases_of(active, workspace, services)
    try:
        bases.store.take_over_from_kiro()
    except KnowledgeError as error:
        active.frontend.show(Notice(str(error)))
    try:
        listed = bases.store.bases()
    except KnowledgeError:  # Each call of the tool gives the reason.
        listed, is_asked_for = bases.store.declared, True
    if not listed and not is_asked_for:
        return []
    form = Knowledge if "knowledge" in active.agent.tool_ids else SearchKnowledge
    return [form(bases, listed)]
