"""Checks that search by meaning works, if the agent has a knowledge base that asks for it."""

from collections.abc import AsyncIterator

from hookline.conversation.doctor.results import Result, Setup
from hookline.core.errors import HooklineError
from hookline.core.events import Event, Notice
from hookline.kiro.agents.resources import may_have_bases

_CHECK = "embeddings"
_SECONDS_TO_LOAD = 120


async def check_embeddings(setup: Setup) -> AsyncIterator[Result]:
    """Load the model as a search would. A failure only warns, since keywords still work."""
    workspace, settings = setup.workspace, setup.workspace.settings
    try:
        agent = workspace.agent(setup.options.agent)
    except HooklineError:  # The check of the model reports a broken agent.
        return
    if settings.enable_knowledge is False or not may_have_bases(agent, workspace.homes):
        return
    from hookline.tools.knowledge.embeddings.embedder import Embedder
    from hookline.tools.knowledge.store import Store

    store = Store(agent, workspace.homes, settings)
    try:
        bases = [base for base in store.bases() if store.index_type_of(base) == "best"]
    except HooklineError as error:
        yield Result(_CHECK, "warning", str(error))
        return
    if not bases:
        return

    def show_download(event: Event) -> None:
        if isinstance(event, Notice) and event.level == "info":
            setup.frontend.show(event)

    home, environ = workspace.homes.hookline, workspace.secrets.child_environ
    embedder = Embedder(home, settings.embedding_model, environ, show_download, _SECONDS_TO_LOAD)
    try:
        await embedder.rank(store.index_of(bases[0]), "")
    finally:
        await embedder.close()
    if embedder.is_ready and not embedder.problem:
        yield Result(_CHECK, "ok", "The model loads, so knowledge bases are searched by meaning.")
    else:
        fix = embedder.problem or f"The model did not load in {_SECONDS_TO_LOAD} s. Try again."
        yield Result(_CHECK, "warning", "Knowledge bases are searched by keyword only.", fix)
