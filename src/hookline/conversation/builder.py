"""Puts an agent together from a workspace's configuration, once the user has trusted it."""

from contextlib import AsyncExitStack

from hookline.agent.active import ActiveAgent, Surroundings
from hookline.agent.context.budget import room_for_context
from hookline.agent.context.context import Context
from hookline.agent.context.library import Adjustments, library_of
from hookline.agent.context.sources import Sources
from hookline.agent.transcript import Transcript
from hookline.conversation.toolset import Equipment
from hookline.core.capture import OutputStore
from hookline.core.diagnostics import ConfigError, Findings
from hookline.core.errors import HooklineError
from hookline.core.events import Frontend, Question
from hookline.core.text import Json
from hookline.hooks.hookset import HookOptions, HookSet
from hookline.hooks.inheritance import hooks_of_subagent
from hookline.hooks.runner import HookRunner
from hookline.kiro.agents.agent import Agent
from hookline.kiro.hooks.reader import Hook
from hookline.models.choice import Model
from hookline.policy.policy import Policy
from hookline.workspace.options import Options
from hookline.workspace.permissions import policy_for, trust_from
from hookline.workspace.trust import FolderTrust
from hookline.workspace.workspace import Workspace

LARGEST_RESULT_BYTES = 30_000


class AgentBuilder:
    def __init__(
        self,
        workspace: Workspace,
        options: Options,
        frontend: Frontend,
        cleanup: AsyncExitStack,
    ) -> None:
        self._workspace = workspace
        self._options = options
        self._frontend = frontend
        self._trust = FolderTrust(workspace, options)
        self._session_trust = trust_from(options)
        self._accepts_broken_hooks = False
        self.adjustments = Adjustments()
        self.equipment = Equipment(workspace, options, frontend, cleanup)
        self._runner = HookRunner(workspace.homes.root, workspace.secrets)
        cleanup.push_async_callback(self._runner.close)

    async def get_consent(self, agent: Agent, model: Model | None) -> None:
        """Raises `HooklineError` unless all that `agent` would run and grant may be used."""
        policy = self._policy(agent)
        await self._accept_broken_hooks()
        if not self._trust.granted:
            outside = self._context(agent, None, policy).sources.withheld
            await self._trust.require(
                self._trust.needs(agent, model, outside, self.equipment.servers_of(agent)),
                self._frontend,
            )

    def build(
        self,
        agent: Agent,
        window: int | None,
        transcript: Transcript,
        parent: ActiveAgent | None = None,
        frontend: Frontend | None = None,
        *,
        is_task: bool = False,
    ) -> ActiveAgent:
        workspace = self._workspace
        frontend = frontend or self._frontend
        policy = self._policy(agent)
        if parent:
            policy = policy.beneath(parent.policy, keeps_allows=agent.has_legacy_trust)
        # As many bytes as the window has tokens is about a quarter of it.
        limit = min(LARGEST_RESULT_BYTES, window or LARGEST_RESULT_BYTES)
        outputs = OutputStore(transcript.log.outputs_folder, limit, workspace.secrets)
        toolbox = self.equipment.toolbox(agent, window, frontend)
        depth = parent.depth + 1 if parent else 0
        around = Surroundings(toolbox, transcript, frontend, outputs, window, depth)
        context = self._context(agent, window, policy)
        own = workspace.folder.hooks_of(agent)
        if parent:
            own = hooks_of_subagent(agent, own, parent.hooks.hooks, self._options.engine, is_task)
        hooks = self._hooks(agent, own, around)
        self.equipment.equip(active := ActiveAgent(agent, policy, context, hooks, around))
        return active

    def _hooks(self, agent: Agent, hooks: list[Hook], around: Surroundings) -> HookSet:
        def identity() -> Json:
            fields = {"session_id": around.transcript.top.log.id, "agent_name": agent.name}
            if around.depth:
                fields["subagent_session_id"] = around.transcript.log.id
            return fields

        settings = self._workspace.settings
        return HookSet(
            hooks,
            HookOptions(
                self._options.engine,
                settings.fail_closed,
                settings.max_stop_continuations,
                settings.hook_tool_names,
            ),
            self._runner,
            around.frontend,
            identity,
            around.transcript.add,
        )

    def forget_session(self) -> None:
        """What was granted for one session is not granted for the next. What was withheld is."""
        trust, flags = self._session_trust, trust_from(self._options)
        trust.trusts_all = flags.trusts_all
        trust.trusted = flags.trusted
        trust.forget_approvals()
        self.adjustments = Adjustments()

    async def _accept_broken_hooks(self) -> None:
        errors = self._workspace.hook_errors
        if not errors or self._accepts_broken_hooks:
            return
        if not self._frontend.can_ask:
            raise HooklineError(
                f"A hook cannot be read, and it may be a guard.\n{ConfigError(*errors)}"
            )
        text = "These hooks cannot be read, and one may be a guard:"
        question = Question(text, ("Stop here", "Go on without them"), tuple(map(str, errors)))
        if await self._frontend.choose(question) != 1:
            raise HooklineError("Stopped, since a hook cannot be read.")
        self._accepts_broken_hooks = True

    def _policy(self, agent: Agent) -> Policy:
        return policy_for(self._workspace, agent, self._session_trust, trusted=self._trust.granted)

    def _context(self, agent: Agent, window: int | None, policy: Policy) -> Context:
        workspace, limit = self._workspace, room_for_context(window)
        inherits = agent.scope == "built-in" or not workspace.settings.disable_inheriting
        sources = Sources(
            workspace.homes,
            workspace.secrets,
            policy.guard_of,
            trusted=self._trust.granted,
            limit=limit,
        )
        library = library_of(agent, workspace.folder, inherits, Findings())
        return Context(agent, library, sources, self.adjustments)
