"""Puts an agent together from one reading of the workspace, once the user has trusted it."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from hookline.agent.active import ActiveAgent, Runtime
from hookline.agent.changes.recorder import ChangeRecorder
from hookline.agent.context.budget import room_for_context
from hookline.agent.context.context import Context
from hookline.agent.context.library import library_of
from hookline.agent.context.sources import Sources
from hookline.agent.transcript import Transcript
from hookline.conversation.models import is_workspaces_choice, model_for_agent
from hookline.conversation.sandbox_switch import SandboxSwitch
from hookline.conversation.services import Services
from hookline.conversation.state import SessionState
from hookline.conversation.toolset import Delegate, Toolset
from hookline.core.capture import OutputStore
from hookline.core.errors import HooklineError
from hookline.core.frontend import Frontend
from hookline.core.text import Json
from hookline.hooks.hookset import HookOptions, HookSet
from hookline.kiro.agents.agent import Agent
from hookline.kiro.hooks.reader import Hook
from hookline.kiro.settings.models import Traits
from hookline.models.model import Model
from hookline.policy.policy import Policy
from hookline.workspace import grants
from hookline.workspace.grants import Grant
from hookline.workspace.options import Options
from hookline.workspace.permissions import policy_for
from hookline.workspace.trust import FolderTrust
from hookline.workspace.workspace import Workspace

if TYPE_CHECKING:
    from hookline.tools.lsp.pool import LanguageServers

LARGEST_RESULT_BYTES = 30_000


class Approved(NamedTuple):
    """An agent that has passed folder trust. Only `AgentBuilder.approve` makes one."""

    agent: Agent


class Parent(NamedTuple):
    """The agent that starts a subagent, and the front end through which the subagent is seen."""

    active: ActiveAgent
    frontend: Frontend
    is_task: bool = False
    """Whether the subagent works on a task of a spec."""


class AgentBuilder(Struct, frozen=True):
    """Builds agents, and keeps nothing: what must last is in `Services` or `SessionState`."""

    workspace: Workspace
    services: Services
    trust: FolderTrust
    options: Options
    frontend: Frontend
    recorder: ChangeRecorder | None = None
    """It is None outside a conversation, where no tool runs."""

    async def approve(
        self, agent: Agent, state: SessionState, model: Model | None = None
    ) -> Approved:
        """Get the user's consent to all that `agent` would run and grant, or raise `HooklineError`.

        Give `model` unless the user chose it or has already agreed to it.
        """
        self._policy(agent, state)  # A broken permissions file stops the start before a question.
        await self.trust.require_readable_hooks(self.workspace)
        await self.trust.require(
            lambda: list(self._grants(agent, state, model)),
            lambda: self._grants_of_every_agent(state),
            optional=self._language_server_grants(),
        )
        return Approved(agent)

    def build(
        self,
        approved: Approved,
        state: SessionState,
        transcript: Transcript,
        traits: Traits,
        delegate: Delegate,
        parent: Parent | None = None,
    ) -> ActiveAgent:
        """Build the agent for a model with these `traits`. `delegate` runs its subagents."""
        agent, workspace, window = approved.agent, self.workspace, traits.context_window
        policy, hooks = self._policy(agent, state), workspace.folder.hooks_of(agent)
        frontend, depth = self.frontend, 0
        if parent:
            from hookline.hooks.inheritance import hooks_of_subagent

            above, engine = parent.active, self.options.engine
            policy = policy.for_subagent(above.policy, keeps_allows=agent.has_legacy_trust)
            hooks = hooks_of_subagent(agent, hooks, above.hooks.hooks, engine, parent.is_task)
            frontend, depth = parent.frontend, above.depth + 1
        # As many bytes as the window has tokens is about a quarter of it.
        limit = min(LARGEST_RESULT_BYTES, window or LARGEST_RESULT_BYTES)
        outputs = OutputStore(transcript.log.outputs_folder, limit, workspace.secrets)
        toolset = Toolset(workspace, self.services, self.options)
        toolbox = toolset.empty_toolbox(agent, state, window, frontend)
        runtime = Runtime(
            toolbox,
            transcript,
            frontend,
            outputs,
            self.services.processes,
            self.services.file_states,
            self._language_servers,
            state.seen_files,
            window,
            depth,
            self.sandbox_switch(state),
            self.recorder,
            self.options.buffers,
        )
        context = self._context(agent, policy, window, state, self.trust.is_granted)
        hook_set = self._hook_set(agent, hooks, state, runtime)
        active = ActiveAgent(agent, policy, context, hook_set, runtime)
        toolset.fill(active, state, delegate, offers_patch=traits.apply_patch)
        return active

    def sandbox_switch(self, state: SessionState) -> SandboxSwitch:
        return SandboxSwitch(
            state.trust, self.workspace.homes, self.services, self.trust, self.frontend.show
        )

    def _grants(self, agent: Agent, state: SessionState, model: Model | None) -> Iterator[Grant]:
        """Yield what the workspace would run or grant while `agent` runs."""
        workspace = self.workspace
        is_workspaces = grants.is_workspaces_agent(agent, workspace, self.options)
        named = agent.file.model
        if model and is_workspaces_choice(workspace, state.model, model, named, not is_workspaces):
            yield Grant(f"use the model {model}")
        if is_workspaces:
            yield from grants.agent_grants(agent, workspace)
        yield from grants.standalone_hook_grants(workspace)
        servers = Toolset(workspace, self.services, self.options).servers_of(agent)
        yield from grants.server_grants(servers, workspace)
        unused = SessionState.at_start(self.options)  # The model never sees this context.
        untrusted = self._context(agent, self._policy(agent, state), None, unused, False)
        yield from grants.outside_file_grants(untrusted.sources.withheld)

    def _language_server_grants(self) -> list[Grant]:
        if not self.workspace.folder.language_servers:
            return []
        from hookline.workspace.language_servers import language_server_grants

        return language_server_grants(self.workspace, self.trust)

    def _language_servers(self, policy: Policy) -> "LanguageServers | None":
        if not self.workspace.folder.language_servers:
            return None
        from hookline.workspace.language_servers import trusted_servers

        trusted = trusted_servers(self.workspace, self.trust)
        return self.services.language_servers(trusted, policy) if trusted else None

    def _grants_of_every_agent(self, state: SessionState) -> Iterator[Grant]:
        for agent in self.workspace.folder.agents.values():
            model = None
            with suppress(HooklineError):
                model = model_for_agent(self.workspace, state.model, agent, None, lambda _: None)
            yield from self._grants(agent, state, model)

    def _policy(self, agent: Agent, state: SessionState) -> Policy:
        return policy_for(self.workspace, agent, state.trust, trusted=self.trust.is_granted)

    def _context(
        self,
        agent: Agent,
        policy: Policy,
        window: int | None,
        state: SessionState,
        is_trusted: bool,
    ) -> Context:
        workspace = self.workspace
        sources = Sources(
            workspace.homes,
            workspace.secrets,
            policy.why_unreadable,
            trusted=is_trusted,
            limit=room_for_context(window),
            on_read=state.seen_files.remember,
        )
        library = library_of(agent, workspace.folder, workspace.settings)
        return Context(agent, library, sources, state.context_changes)

    def _hook_set(
        self, agent: Agent, hooks: list[Hook], state: SessionState, runtime: Runtime
    ) -> HookSet:
        transcript = runtime.transcript

        def identity() -> Json:
            fields = {"session_id": transcript.top.log.id, "agent_name": agent.name}
            if runtime.depth:
                fields["subagent_session_id"] = transcript.log.id
            return fields

        settings = self.workspace.settings
        return HookSet(
            hooks,
            HookOptions(
                self.options.engine,
                settings.fail_closed,
                settings.max_stop_continuations,
                settings.hook_tool_names,
            ),
            self.services.hook_runner,
            runtime.frontend,
            identity,
            transcript.add,
            state.latest_prompt,
            self.recorder.running if self.recorder else nullcontext,
        )
