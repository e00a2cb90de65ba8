"""A conversation: an agent, a model and a session, and everything that they start."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from hookline.agent.active import ActiveAgent
from hookline.agent.compaction.carry import start_output
from hookline.agent.loop import Limits
from hookline.agent.transcript import Transcript
from hookline.conversation.agent_switch import AgentSwitch
from hookline.conversation.builder import AgentBuilder
from hookline.conversation.changes import Changes
from hookline.conversation.sandbox_switch import SandboxSwitch
from hookline.conversation.scanner import WorkspaceScanner
from hookline.conversation.services import Services
from hookline.conversation.state import SessionState
from hookline.conversation.stored_sessions import (
    session_to_resume,
    sessions_of,
)
from hookline.core.events import Notice, Outcome
from hookline.core.frontend import Frontend
from hookline.core.images import fitted_attachments
from hookline.core.messages import Image, Message, Prompt, Reply, Text, ToolResult, Usage
from hookline.core.steering import Steering
from hookline.core.text import well_formed
from hookline.core.tool import AnyTool
from hookline.kiro.agents.agent import Agent
from hookline.kiro.documents import Document
from hookline.kiro.settings.models import Effort
from hookline.models.model import Model
from hookline.sessions.history import History
from hookline.sessions.log import SessionLog
from hookline.sessions.memory import Memory
from hookline.sessions.reader import Line
from hookline.sessions.records import Checkpoint, Withdrawn
from hookline.workspace.options import Options
from hookline.workspace.permissions import flag_warnings
from hookline.workspace.trust import FolderTrust
from hookline.workspace.workspace import Workspace

if TYPE_CHECKING:
    from hookline.conversation.goal import Goal
    from hookline.conversation.session_switch import SessionSwitch


@asynccontextmanager
async def start_conversation(
    workspace: Workspace, options: Options, frontend: Frontend
) -> AsyncIterator["Conversation"]:
    """Start a conversation, or raise `HooklineError`.

    Leaving the context ends every process that the conversation started.
    """
    async with AsyncExitStack() as cleanup:
        conversation = Conversation(
            workspace.for_engine(options.engine), options, frontend, cleanup
        )
        await conversation._start()
        cleanup.push_async_callback(conversation.agent_switch.end_session)
        yield conversation


class Conversation:
    """The object that every front end talks to. It runs turns, and ties the lifetimes together.

    `agent_switch` changes the agent or the model, and `session_switch` the session. A method of
    any of the three that raises `HooklineError` leaves the conversation as it was.
    """

    def __init__(
        self, workspace: Workspace, options: Options, frontend: Frontend, cleanup: AsyncExitStack
    ) -> None:
        self.frontend = frontend
        self.buffers = options.buffers
        self.sessions = sessions_of(workspace)
        state = SessionState.at_start(options, workspace.folder.sandbox)
        self.steering = Steering()
        """What the user has typed during the turn. A front end that allows that replaces it."""
        self._options = options
        self._transcript = Transcript(self.sessions.new("", "", id=options.session_id))
        cleanup.callback(self._transcript.close)
        if options.trajectory:
            from hookline.conversation.trajectory import saving_trajectory

            path, secrets = options.trajectory.absolute(), workspace.secrets
            cleanup.enter_context(saving_trajectory(path, self._transcript, secrets, frontend.show))
        self.services = Services(workspace, options, frontend, cleanup)
        homes, jobs = workspace.homes, self.services.jobs
        scanner = WorkspaceScanner(
            homes, self._transcript, lambda: self.active.policy, lambda: self.covers_commands
        )
        self.changes = Changes(
            homes.root, self._transcript, scanner, lambda: bool(jobs.running()), frontend.show
        )
        cleanup.push_async_callback(self.changes.close)
        self._trust = FolderTrust(workspace, options, frontend)
        builder = AgentBuilder(
            workspace, self.services, self._trust, options, frontend, self.changes.recorder
        )
        self.agent_switch = AgentSwitch(
            builder, state, self._transcript, lambda: self.steering, self._record_compaction
        )

    @property
    def session_switch(self) -> "SessionSwitch":
        from hookline.conversation.session_switch import SessionSwitch

        return SessionSwitch(self.agent_switch, self._transcript, self.sessions, self.changes)

    @property
    def workspace(self) -> Workspace:
        return self.agent_switch.workspace

    @property
    def state(self) -> SessionState:
        return self.agent_switch.state

    @property
    def active(self) -> ActiveAgent:
        return self.agent_switch.active

    @property
    def model(self) -> Model:
        return self.agent_switch.model

    @property
    def id(self) -> str:
        """The id of the current session. A fork changes it."""
        return self.log.id

    @property
    def log(self) -> SessionLog:
        return self._transcript.log

    @property
    def history(self) -> History:
        return self._transcript.history

    @property
    def agent(self) -> Agent:
        return self.active.agent

    @property
    def sandbox_switch(self) -> SandboxSwitch:
        return self.agent_switch.builder.sandbox_switch(self.state)

    @property
    def covers_commands(self) -> bool:
        """Whether what commands, MCP tools and hooks change is recorded. File tools always are."""
        if self.changes.is_switched_on:
            return True
        if (chosen := self.workspace.settings.enable_checkpoint) is not None:
            return chosen
        return self._options.snapshots or self.state.trust.is_autonomous

    @property
    def usage(self) -> Usage:
        """The tokens that this run has used. Those of the whole session are in `history`."""
        return self._transcript.usage

    @property
    def context_used(self) -> float | None:
        """The percentage of the model's window that is full, if the window is known."""
        return self.active.meter.percent(self.history)

    @property
    def effort(self) -> Effort | None:
        return self.state.effort_for(self.agent, self.model, self.workspace.settings)

    @effort.setter
    def effort(self, level: Effort) -> None:
        self.state.effort = level

    @property
    def last_answer(self) -> str:
        replies = (m.text for m in reversed(self.history.messages) if isinstance(m, Reply))
        return next(filter(None, replies), "")

    async def send(
        self,
        text: str,
        document: Document | None = None,
        attached: Sequence[Text | Image] = (),
        goal: "Goal | None" = None,
    ) -> Outcome:
        """Run one turn; with a `document`, `text` is its arguments. Cancel it to interrupt."""
        attached = await asyncio.to_thread(fitted_attachments, attached) if attached else ()
        await self.agent_switch.fit_to_window()
        active, text = self.active, well_formed(text)
        self.begin(f"/{document.name} {text}" if document else text)
        async with self.changes.turn():
            await active.start(self.agent_switch.start_hooks, text)
            return await self._run(
                Prompt((*(await active.prompt_for(text, document)).parts, *attached)), goal
            )

    async def _run(self, prompt: Prompt, goal: "Goal | None") -> Outcome:
        limits = Limits(self._options.max_turns, self._options.max_tokens, self._options.max_cost)
        hooks = self.active.session_hooks.stop
        stop = goal.checked_by(hooks) if goal else hooks
        next_round = goal.next_round if goal else lambda: None
        if goal:  # Subagents have toolboxes of their own, so none of them can end the goal.
            self.active.toolbox.add([goal.tool])
        try:
            with self.services.working():
                return await self.agent_switch.runner.run(
                    prompt, limits, self.effort, stop, self.steering, next_round
                )
        finally:
            if goal:
                self.active.toolbox.remove(goal.tool)
            asked = self.agent_switch.runner.client.model
            if self.model.substitutes and asked.name != self.model.name:
                # The provider did not know the model that was chosen.
                self.agent_switch.model = asked

    def begin(self, typed: str) -> None:
        """Get ready for work that the user has asked for."""
        self.agent_switch.has_worked = True
        self.agent_switch.subagents.started = 0
        self._transcript.name_after(self.workspace.secrets.mask(typed))
        self._transcript.close_open_calls()

    async def delegate(self, prompt: str, extra_tools: Sequence[AnyTool] = ()) -> Outcome:
        """Have the agent do this in a fresh context. Raises `ToolError`."""
        self.agent_switch.subagents.started = 0
        delegate = self.agent_switch.subagents.delegate_for(
            self.state, self.model, is_task=True, extra_tools=extra_tools
        )
        with self.services.working():
            return await delegate(self.active, self.agent.name, prompt, None)

    def note(self, text: str) -> None:
        """Tell the model, at its next turn, what happened without it."""
        self._transcript.close_open_calls()
        self._transcript.add(Prompt((Text(text),), source="hookline"))

    def withdraw_turn(self) -> None:
        """Take the latest prompt, and all that followed it, out of the model's context."""
        turn = self.history.messages[self.history.turn_start :]
        self._transcript.add(Withdrawn(whole_turn=True))
        self.active.context.recall(self.history.context)
        if any(isinstance(message, ToolResult) and message.status == "ok" for message in turn):
            self.note("A turn was removed here. Its tool calls ran, and may have changed files.")

    async def compact(self, instructions: str = "") -> None:
        await self.agent_switch.fit_to_window()
        self._transcript.close_open_calls()
        await self.agent_switch.runner.compactor.compact("manual", instructions)

    async def summarise(self, messages: Sequence[Message], guidance: str) -> str:
        await self.agent_switch.fit_to_window()
        return await self.agent_switch.runner.compactor.short_summary(messages, guidance)

    def clear(self) -> None:
        """Empty the context, but for what the start hooks said. The log keeps everything."""
        history = self.history
        if history.context:
            memory = Memory(start_output=start_output(history.memory, history.messages))
            state = history.agent, history.model, history.usage
            self._transcript.add(Checkpoint("clear", *state, memory, seen=history.seen_files))
        self.active.context.recall(self.history.context)

    async def _start(self) -> None:
        options = self._options
        await self.sandbox_switch.start(is_required=options.sandbox or options.autonomous)
        session_id = await session_to_resume(self.workspace, options, self.frontend)
        if session_id is not None:
            await self.session_switch.resume(session_id, options.agent)
        else:
            await self.agent_switch.switch_agent(options.agent or self.workspace.default_agent)
        self.agent_switch.has_started = self._trust.is_mid_session = True
        for notice in map(Notice, flag_warnings(options)):
            self.frontend.show(notice)
        if options.require_mcp_startup:
            from hookline.workspace.mcp_servers import require_started

            await self.active.toolbox.settle()
            require_started(self.active.toolbox)

    def _record_compaction(self, checkpoint: Checkpoint) -> None:
        """Record a compaction, in this session or in a fork of it."""
        engine, mode = self._options.engine, self.workspace.settings.compaction_mode
        if engine in ("v1", "v2") or mode == "fork":
            log = self.sessions.fork(self.log, "compaction", checkpoint.agent, checkpoint.model)
            self._transcript.start_over(log, [Line(checkpoint, self.log.line(checkpoint))])
        else:
            self._transcript.add(checkpoint)
