"""Holds the agent and the model that a conversation runs now, and replaces them."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from hookline.agent.active import ActiveAgent
from hookline.agent.context.library import Adjustments
from hookline.agent.runner import AgentRunner
from hookline.agent.transcript import Transcript
from hookline.conversation.builder import AgentBuilder, Approved
from hookline.conversation.greeting import start_notices
from hookline.conversation.models import ModelChoice, model_for_agent, named_model
from hookline.conversation.state import SessionState
from hookline.conversation.subagents import Subagents
from hookline.core.diagnostics import Findings
from hookline.core.errors import HooklineError
from hookline.core.events import Notice
from hookline.core.steering import Steering
from hookline.kiro.agents.agent import Agent
from hookline.kiro.hooks.reader import Hook
from hookline.models.client import ModelClient
from hookline.models.model import Model
from hookline.sessions.history import History
from hookline.sessions.records import AgentSwitched, Checkpoint
from hookline.workspace.workspace import Workspace


class Prepared(NamedTuple):
    """An agent and a model for which everything that can fail, or needs consent, has been done."""

    approved: Approved
    model: Model
    client: ModelClient


class AgentSwitch:
    """Builds a new agent whenever the agent, the model, the context or the configuration changes.

    A change has two steps. `prepare` may fail or be refused, and then the running agent stays.
    `build` or `activate` then puts the new agent in its place.
    """

    active: ActiveAgent
    model: Model
    runner: AgentRunner

    def __init__(
        self,
        builder: AgentBuilder,
        state: SessionState,
        transcript: Transcript,
        get_steering: Callable[[], Steering],
        record_compaction: Callable[[Checkpoint], None],
    ) -> None:
        self.builder = builder
        self.state = state
        self.subagents = Subagents(lambda: self.builder, get_steering)
        self.has_started = False
        """Whether the conversation's first agent is in place."""
        self.has_worked = False
        """Whether the user has asked for any work in this session."""
        self.start_hooks: list[Hook] = []
        """The start hooks that have yet to run. They wait for a prompt, as in Kiro V3."""
        self._transcript = transcript
        self._record_compaction = record_compaction
        self._models = builder.services.models
        self._show = builder.frontend.show

    @property
    def workspace(self) -> Workspace:
        return self.builder.workspace

    @property
    def agent(self) -> Agent:
        return self.active.agent

    async def switch_agent(self, name: str) -> None:
        agent = self.workspace.agent(name)
        prepared = await self.prepare(agent, self._model_for(agent), is_users_model=False)
        self._transcript.add(AgentSwitched(agent.name, str(prepared.model)))
        await self.activate(prepared)

    async def switch_model(self, name: str) -> None:
        model = named_model(self.workspace, name, self.model)
        prepared = await self.prepare(self.agent, model)
        self._transcript.add(AgentSwitched(self.agent.name, str(model)))
        self.state.model = self.state.model.changed_to(model)
        await self.build(prepared)

    async def adjust_context(self, changes: Adjustments) -> None:
        prepared = await self.prepare(self.agent, self.model)
        self.state.context_changes = changes
        await self.build(prepared)

    async def reread_powers(self) -> None:
        """Take up the powers that are installed now."""
        self.builder = replace(self.builder, workspace=self.workspace.reread_powers())
        await self.rebuild()

    async def reread_servers(self) -> None:
        """Take up the `mcp.json` files as they are now, if the user trusts what they add."""
        findings, before = Findings(), self.active.toolbox
        try:
            builder = replace(self.builder, workspace=self.workspace.reread_servers(findings))
            await builder.approve(self.agent, self.state)
        except HooklineError as error:
            error.args = (f"{error}\nThe session goes on with the servers that it had.",)
            raise
        self.builder = builder
        await self.rebuild()
        await self.active.toolbox.take_over_from(before)
        for finding in findings:
            self._show(Notice(str(finding)))

    async def reread_language_servers(self) -> None:
        """Take up the `lsp.json` files as they are now, and ask about servers that are off."""
        findings = Findings()
        workspace = self.workspace.reread_language_servers(findings)
        self.builder = replace(self.builder, workspace=workspace)
        self.builder.trust.reconsider()
        await self.rebuild()
        for finding in findings:
            self._show(Notice(str(finding)))

    async def reread_workspace(self) -> None:
        """Go on with a new reading of the folder, if the user trusts what it adds.

        The agent that is running stays as it was read until the user swaps to it again.
        """
        builder = replace(self.builder, workspace=self.workspace.reread())
        try:
            await builder.approve(self.agent, self.state)
        except HooklineError as error:
            error.args = (f"{error}\nThe session goes on with the configuration that it had.",)
            raise
        self.builder = builder

    async def fit_to_window(self) -> None:
        """Rebuild the agent if its server, with the model loaded, reports another window."""
        client = self.runner.client
        await client.learn_window(self._show)
        if client.model.traits.context_window != self._built_window:
            await self.rebuild()

    async def rebuild(self) -> None:
        """Build the same agent again, on the same model."""
        await self.build(await self.prepare(self.agent, self.model))

    async def prepare(self, agent: Agent, model: Model, *, is_users_model: bool = True) -> Prepared:
        """Get the user's consent to the agent, and a client for the model."""
        is_agreed = is_users_model or (self.has_started and model == self.model)
        approved = await self.builder.approve(agent, self.state, None if is_agreed else model)
        return Prepared(approved, model, await self._models.connect(model))

    async def prepare_as_before(
        self, history: History, agent_name: str | None
    ) -> tuple[Prepared, ModelChoice]:
        """Prepare a stored session's agent and model, and return the choice of model with them."""
        if not (name := agent_name or history.agent):  # The default might have more rights.
            raise HooklineError("The record of this session's agent is damaged. Give --agent.")
        choice = self.state.model
        try:
            agent = self.workspace.agent(name)
            if choice.is_pinned or (agent_name and agent.file.model) or not history.model:
                model = self._model_for(agent)
                return await self.prepare(agent, model, is_users_model=False), choice
            stored = named_model(self.workspace, history.model, None)
            model = self.workspace.models.with_substitutes(stored)  # It may have retired since.
            return await self.prepare(agent, model), choice.changed_to(model)
        except HooklineError as error:
            kept = f"The session had the agent {history.agent}, on {history.model}"
            error.args = (f"{error}\n{kept}; --agent and --model choose others.",)
            raise

    async def activate(self, prepared: Prepared) -> None:
        """Build an agent that is new to this session, queue its start hooks, and greet the user."""
        await self.build(prepared)
        starting, own = self.active.hooks.on("SessionStart"), self.agent.hooks
        self.start_hooks = [hook for hook in starting if not self.has_worked or hook in own]
        for notice in start_notices(self.workspace, self.active, is_first=not self.has_started):
            self._show(notice)

    async def build(self, prepared: Prepared) -> None:
        """Put the prepared agent in the place of the running one."""
        approved, self.model, client = prepared
        traits = client.model.traits
        self._built_window = traits.context_window
        delegate = self.subagents.delegate_for(self.state, self.model)
        self.active = self.builder.build(approved, self.state, self._transcript, traits, delegate)
        self.runner = AgentRunner(
            self.active, client, self.workspace.settings, self._record_compaction
        )
        await self._models.close(keeping=client)

    async def end_session(self) -> None:
        """Run the SessionEnd hooks, if any work was done in this session."""
        if self.has_worked:
            self.has_worked = False
            with suppress(HooklineError):  # If the log is failing, that has been said.
                await self.active.session_hooks.end()

    def _model_for(self, agent: Agent) -> Model:
        current = self.model if self.has_started else None
        return model_for_agent(self.workspace, self.state.model, agent, current, self._show)
