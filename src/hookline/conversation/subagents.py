"""Runs subagents: each in a session of its own, bound by its parent's rules and hooks."""

import asyncio
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from hookline.agent.active import ActiveAgent
from hookline.agent.loop import Limits
from hookline.agent.runner import AgentRunner
from hookline.agent.transcript import Transcript
from hookline.conversation.builder import AgentBuilder, Parent
from hookline.conversation.models import model_for_subagent
from hookline.conversation.state import SessionState
from hookline.conversation.stored_sessions import sessions_of
from hookline.conversation.toolset import Delegate
from hookline.core.errors import HooklineError, ToolError
from hookline.core.events import Outcome
from hookline.core.messages import Prompt, Text
from hookline.core.steering import Steering
from hookline.core.tool import AnyTool
from hookline.kiro.agents.agent import Agent
from hookline.kiro.settings.models import Effort
from hookline.models.model import Model


class Subagents:
    """Starts the subagents of one conversation, within the limits on their number."""

    def __init__(
        self, builder: Callable[[], AgentBuilder], steering: Callable[[], Steering]
    ) -> None:
        """`builder` returns the builder for the conversation's current reading of the folder."""
        self.started = 0
        """How many have started since the user's latest message."""
        self._builder = builder
        self._steering = steering
        self._preparing = asyncio.Lock()

    def delegate_for(
        self,
        state: SessionState,
        model: Model,
        *,
        is_task: bool = False,
        extra_tools: Sequence[AnyTool] = (),
    ) -> Delegate:
        """Return the function with which an agent that has `state` and `model` delegates.

        With `is_task`, the subagent works on a task of a spec. It gets `extra_tools` whatever its
        own `tools` say, and does not pass them on. The function raises `ToolError`. Cancelling
        it ends the subagent, with its log complete.
        """
        settings = self._builder().workspace.settings
        # Each parent has its own, since parents that wait for a child could use up a shared one.
        slots = asyncio.Semaphore(settings.parallel_subagents)

        async def delegate(
            parent: ActiveAgent, name: str, text: str, call_id: str | None
        ) -> Outcome:
            self.started += 1
            if self.started > settings.max_subagents:
                limit = (
                    f"{settings.max_subagents} subagents for one message (subagents.maxPerPrompt)"
                )
                raise ToolError(f"The limit of {limit} is reached. Do the rest yourself.")
            try:
                async with slots:
                    agent = self._builder().workspace.agent(name)
                    return await self._run(
                        parent,
                        agent,
                        text,
                        call_id,
                        state.for_subagent(),
                        model,
                        is_task,
                        extra_tools,
                    )
            except HooklineError as error:
                raise ToolError(str(error)) from None

        return delegate

    async def _run(
        self,
        parent: ActiveAgent,
        agent: Agent,
        text: str,
        call_id: str | None,
        state: SessionState,
        parents_model: Model,
        is_task: bool,
        extra_tools: Sequence[AnyTool],
    ) -> Outcome:
        from hookline.agent.subagent_frontend import SubagentFrontend

        builder = self._builder()
        workspace, options = builder.workspace, builder.options
        async with self._preparing:  # Only one question about trust is open at a time.
            model = model_for_subagent(workspace, state.model, agent, parents_model)
            is_another = str(model) != str(parents_model)
            approved = await builder.approve(agent, state, model if is_another else None)
            client = await builder.services.models.connect(model)
        await client.learn_window(parent.frontend.show)
        log = sessions_of(workspace).fork(parent.transcript.log, "subagent", agent.name, str(model))
        log.header = replace(log.header, call_id=call_id)
        transcript = Transcript(log, parent.transcript)
        transcript.name_after(workspace.secrets.mask(text))
        try:
            active = builder.build(
                approved,
                state,
                transcript,
                client.model.traits,
                self.delegate_for(state, model),
                Parent(parent, SubagentFrontend(parent.frontend, agent.name, log.id), is_task),
            )
            active.toolbox.add(extra_tools)
            active.toolbox.refresh()
            runner = AgentRunner(active, client, workspace.settings, transcript.add)
            effort = state.effort_for(agent, model, workspace.settings)
            limits = Limits(options.max_turns, options.max_tokens, options.max_cost)
            # A message waits through all the tasks of a spec, and is not meant for each of them.
            steering = self._steering().for_subagent(only_new=is_task)
            return await _turn(runner, text, effort, limits, steering)
        finally:
            transcript.close()


async def _turn(
    runner: AgentRunner, text: str, effort: Effort | None, limits: Limits, steering: Steering
) -> Outcome:
    active = runner.active
    hooks = active.session_hooks
    await active.start(list(active.hooks.on("SessionStart")), text)
    said = await hooks.prompt_submitted(text)

    async def stop(answer: str, continuations: int) -> list[str]:
        reasons = await hooks.stop(answer, continuations)
        return reasons or await hooks.stop(answer, continuations, "SubagentStop")

    # The parent wrote the text, so an `@path` in it must not pass for the user's approval.
    prompt = Prompt(tuple(map(Text, (text, *said))))
    outcome = await runner.run(prompt, limits, effort, stop, steering)
    return replace(outcome, explanation=outcome.explanation or hooks.objection)
