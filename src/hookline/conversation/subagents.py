"""Starts subagents: each in a session of its own, bound by its parent's rules and hooks."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from hookline.agent.active import ActiveAgent
from hookline.agent.loop import Limits
from hookline.agent.relay import Relay
from hookline.agent.runner import AgentRunner
from hookline.agent.transcript import Transcript
from hookline.conversation.builder import AgentBuilder
from hookline.conversation.models import ModelLink
from hookline.conversation.stored_sessions import sessions_of
from hookline.core.errors import HooklineError, ToolError
from hookline.core.events import Outcome
from hookline.core.messages import Prompt, Text
from hookline.kiro.agents.agent import Agent
from hookline.kiro.settings.models import Effort
from hookline.models.client import ModelClient
from hookline.models.effort_defaults import default_effort
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace


class Subagents:
    def __init__(
        self,
        workspace: Workspace,
        options: Options,
        builder: AgentBuilder,
        link: ModelLink,
        cleanup: AsyncExitStack,
        chosen_effort: Callable[[], Effort | None],
    ) -> None:
        self.started = 0
        """Since the user's latest message."""
        self._chosen_effort = chosen_effort
        self._workspace = workspace
        self._options = options
        self._builder = builder
        self._link = link
        self._cleanup = cleanup
        self._other_links: dict[str, ModelLink] = {}
        self._clients = WeakKeyDictionary[ActiveAgent, ModelClient]()
        # One for each parent, since a shared one could be used up by those that wait for a child.
        self._places = WeakKeyDictionary[ActiveAgent, asyncio.Semaphore]()
        self._preparing = asyncio.Lock()

    async def run(
        self, parent: ActiveAgent, name: str, text: str, *, is_task: bool = False
    ) -> Outcome:
        """Have the agent `name` work on `text`, which with `is_task` is a task of a spec.

        Raises `ToolError`. Cancelling it ends the subagent, with its log complete.
        """
        settings = self._workspace.settings
        self.started += 1
        if self.started > settings.max_subagents:
            limit = f"{settings.max_subagents} subagents for one message (subagents.maxPerPrompt)"
            raise ToolError(f"The limit of {limit} is reached. Do the rest yourself.")
        places = self._places.setdefault(parent, asyncio.Semaphore(settings.parallel_subagents))
        try:
            async with places:
                return await self._run(parent, self._workspace.agent(name), text, is_task)
        except HooklineError as error:
            raise ToolError(str(error)) from None

    async def _run(self, parent: ActiveAgent, agent: Agent, text: str, is_task: bool) -> Outcome:
        async with self._preparing:
            client = await self._client_for(agent, parent)
        store, model = sessions_of(self._workspace), client.model
        log = store.fork(parent.transcript.log, "subagent", agent.name, str(model))
        transcript = Transcript(log, parent.transcript)
        transcript.name_after(self._workspace.secrets.mask(text))
        relay = Relay(parent.frontend, agent.name, log.id)
        try:
            active = self._builder.build(
                agent, model.traits.context_window, transcript, parent, relay, is_task=is_task
            )
            self._clients[active] = client
            return await self._turn(
                AgentRunner(active, client, self._workspace.settings, transcript.add), text
            )
        finally:
            transcript.close()

    async def _turn(self, runner: AgentRunner, text: str) -> Outcome:
        active, options = runner.active, self._options
        hooks = active.session_hooks
        await active.start(list(active.hooks.on("SessionStart")), text)
        said = await hooks.prompt_submitted(text)

        async def stop(answer: str, continuations: int) -> list[str]:
            reasons = await hooks.stop(answer, continuations)
            return reasons or await hooks.stop(answer, continuations, "SubagentStop")

        # The parent wrote it, so an `@path` in it must not pass for the user's approval.
        prompt = Prompt(tuple(map(Text, (text, *said))))
        effort = self._chosen_effort() or active.agent.file.effort_level
        effort = effort or default_effort(self._workspace.settings, self._clients[active].model)
        outcome = await runner.run(
            prompt, Limits(options.max_turns, options.max_tokens), effort, stop
        )
        return replace(outcome, explanation=outcome.explanation or hooks.objection)

    async def _client_for(self, agent: Agent, parent: ActiveAgent) -> ModelClient:
        """The parent's, unless the agent names a model. Either way the user must have agreed."""
        client = self._clients.get(parent, self._link.client)
        model = client.model
        if agent.file.model:
            model, _ = self._workspace.models.choose(
                self._options.model, agent.file.model, str(model)
            )
        is_the_parents = str(model) == str(client.model)
        await self._builder.get_consent(agent, None if is_the_parents else model)
        if is_the_parents:
            return client
        if (link := self._other_links.get(str(model))) is None:
            link = self._other_links[str(model)] = ModelLink(self._workspace, parent.frontend.show)
            self._cleanup.push_async_callback(link.close)
        await link.connect(model)
        return link.client
