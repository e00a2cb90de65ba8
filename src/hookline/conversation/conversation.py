"""A conversation: an agent, a model and a session, and everything that they start."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from hookline.agent.active import ActiveAgent
from hookline.agent.compaction.carry import start_output
from hookline.agent.context.library import Adjustments
from hookline.agent.loop import Limits
from hookline.agent.runner import AgentRunner
from hookline.agent.transcript import Transcript
from hookline.conversation.builder import AgentBuilder, Approved
from hookline.conversation.changes import Changes
from hookline.conversation.greeting import start_notices
from hookline.conversation.models import ModelChoice, model_for_agent, named_model
from hookline.conversation.sandbox_switch import SandboxSwitch
from hookline.conversation.scanner import WorkspaceScanner
from hookline.conversation.services import Services
from hookline.conversation.state import SessionState
from hookline.conversation.stored_sessions import (
    notice_of_damage,
    notices_on_resume,
    session_to_resume,
    sessions_of,
)
from hookline.conversation.subagents import Subagents
from hookline.core.diagnostics import Findings
from hookline.core.errors import HooklineError
from hookline.core.events import Frontend, Notice, Outcome, ShowsHistory
from hookline.core.images import fitted_attachments
from hookline.core.messages import Image, Message, Prompt, Reply, Text, ToolResult, Usage
from hookline.core.steering import Steering
from hookline.core.text import well_formed
from hookline.core.tool import AnyTool
from hookline.kiro.agents.agent import Agent
from hookline.kiro.documents import Document
from hookline.kiro.hooks.reader import Hook
from hookline.kiro.settings.models import Effort
from hookline.models.client import ModelClient
from hookline.models.model import Model
from hookline.sessions.history import History
from hookline.sessions.log import SessionLog
from hookline.sessions.memory import Memory
from hookline.sessions.reader import Line
from hookline.sessions.records import AgentSwitched, Checkpoint, Entry, Origin, Withdrawn
from hookline.tools.files.seen import SeenFiles
from hookline.workspace.options import Options
from hookline.workspace.permissions import flag_warnings
from hookline.workspace.trust import FolderTrust
from hookline.workspace.workspace import Workspace

if TYPE_CHECKING:
    from hookline.conversation.goal import Goal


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
        cleanup.push_async_callback(conversation._end)
        yield conversation


class _Prepared(NamedTuple):
    """An agent and a model for which everything that can fail, or needs consent, has been done."""

    approved: Approved
    model: Model
    client: ModelClient


class Conversation:
    """The object that every front end talks to. It ties the four lifetimes together.

    A method that raises `HooklineError` leaves the conversation as it was.
    """

    active: ActiveAgent
    model: Model

    def __init__(
        self, workspace: Workspace, options: Options, frontend: Frontend, cleanup: AsyncExitStack
    ) -> None:
        self.frontend = frontend
        self.buffers = options.buffers
        self.sessions = sessions_of(workspace)
        self.state = SessionState.at_start(options, workspace.folder.sandbox)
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
        self._builder = AgentBuilder(
            workspace, self.services, self._trust, options, frontend, self.changes.recorder
        )
        self._subagents = Subagents(lambda: self._builder, lambda: self.steering)
        self._has_started = False
        self._has_begun = False
        """Whether the user has asked for any work in this session."""
        self._start_hooks: list[Hook] = []
        """The start hooks that have yet to run. They wait for a prompt, as in Kiro V3."""

    @property
    def workspace(self) -> Workspace:
        return self._builder.workspace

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
        return self._builder.sandbox_switch(self.state)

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
        await self._fit_to_window()
        active, text = self.active, well_formed(text)
        self.begin(f"/{document.name} {text}" if document else text)
        async with self.changes.turn():
            await active.start(self._start_hooks, text)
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
                return await self._runner.run(
                    prompt, limits, self.effort, stop, self.steering, next_round
                )
        finally:
            if goal:
                self.active.toolbox.remove(goal.tool)
            asked = self._runner.client.model
            if self.model.substitutes and asked.name != self.model.name:
                self.model = asked  # The provider did not know the model that was chosen.

    def begin(self, typed: str) -> None:
        """Get ready for work that the user has asked for."""
        self._has_begun = True
        self._subagents.started = 0
        self._transcript.name_after(self.workspace.secrets.mask(typed))
        self._transcript.close_open_calls()

    async def delegate(self, prompt: str, extra_tools: Sequence[AnyTool] = ()) -> Outcome:
        """Have the agent do this in a fresh context. Raises `ToolError`."""
        self._subagents.started = 0
        delegate = self._subagents.delegate_for(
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

    async def switch_agent(self, name: str) -> None:
        agent = self.workspace.agent(name)
        prepared = await self._prepare(agent, self._model_for(agent), is_users_model=False)
        self._transcript.add(AgentSwitched(agent.name, str(prepared.model)))
        await self._activate(prepared)

    async def switch_model(self, name: str) -> None:
        model = named_model(self.workspace, name, self.model)
        prepared = await self._prepare(self.agent, model)
        self._transcript.add(AgentSwitched(self.agent.name, str(model)))
        self.state.model = self.state.model.changed_to(model)
        await self._build(prepared)

    async def adjust_context(self, changes: Adjustments) -> None:
        prepared = await self._prepare(self.agent, self.model)
        self.state.context_changes = changes
        await self._build(prepared)

    async def reread_powers(self) -> None:
        """Take up the powers that are installed now."""
        self._builder = replace(self._builder, workspace=self.workspace.reread_powers())
        await self._build(await self._prepare(self.agent, self.model))

    async def reread_servers(self) -> None:
        """Take up the `mcp.json` files as they are now, if the user trusts what they add."""
        findings, before = Findings(), self.active.toolbox
        try:
            builder = replace(self._builder, workspace=self.workspace.reread_servers(findings))
            await builder.approve(self.agent, self.state)
        except HooklineError as error:
            error.args = (f"{error}\nThe session goes on with the servers that it had.",)
            raise
        self._builder = builder
        await self._build(await self._prepare(self.agent, self.model))
        await self.active.toolbox.take_over_from(before)
        for finding in findings:
            self.frontend.show(Notice(str(finding)))

    async def reread_language_servers(self) -> None:
        """Take up the `lsp.json` files as they are now, and ask about servers that are off."""
        findings = Findings()
        workspace = self.workspace.reread_language_servers(findings)
        self._builder = replace(self._builder, workspace=workspace)
        self._trust.reconsider()
        await self._build(await self._prepare(self.agent, self.model))
        for finding in findings:
            self.frontend.show(Notice(str(finding)))

    async def reread_workspace(self) -> None:
        """Go on with a new reading of the folder, if the user trusts what it adds.

        The agent that is running stays as it was read until the user swaps to it again.
        """
        builder = replace(self._builder, workspace=self.workspace.reread())
        try:
            await builder.approve(self.agent, self.state)
        except HooklineError as error:
            error.args = (f"{error}\nThe session goes on with the configuration that it had.",)
            raise
        self._builder = builder

    async def compact(self, instructions: str = "") -> None:
        await self._fit_to_window()
        self._transcript.close_open_calls()
        await self._runner.compactor.compact("manual", instructions)

    async def summarise(self, messages: Sequence[Message], guidance: str) -> str:
        await self._fit_to_window()
        return await self._runner.compactor.short_summary(messages, guidance)

    def clear(self) -> None:
        """Empty the context, but for what the start hooks said. The log keeps everything."""
        history = self.history
        if history.context:
            memory = Memory(start_output=start_output(history.memory, history.messages))
            state = history.agent, history.model, history.usage
            self._transcript.add(Checkpoint("clear", *state, memory, seen=history.seen_files))
        self.active.context.recall(self.history.context)

    async def start_new(self, lines: Sequence[Line] = (), title: str = "") -> None:
        """Go on in a new session, which begins with a copy of `lines`."""
        prepared = await self._prepare(self.agent, self.model)
        log = self.sessions.new(self.agent.name, str(self.model), title, "load" if lines else None)
        await self._end()
        self._transcript.start_over(log, self._with_our_agent(lines))
        self.state = self.state.for_next_session(self._options)
        self.state.seen_files.restore(self.history.seen_files)
        await self._activate(prepared)
        if lines and isinstance(self.frontend, ShowsHistory):
            self._show_past()

    def fork(self, lines: Sequence[Line], tangent: str = "") -> None:
        """Go on in a fork that has only `lines`: a rewind, or a new tangent of the given name."""
        origin: Origin = "tangent" if tangent else "rewind"
        log = self.sessions.fork(self.log, origin, self.agent.name, str(self.model))
        if tangent:
            log.header = replace(log.header, tangent=tangent, tangent_of=self.log.header.tangent)
        else:
            log.header = replace(log.header, replaces_parent=self._options.has_fixed_id)
        self._transcript.start_over(log, self._with_our_agent(lines))
        self.active.context.recall(self.history.context)

    async def move_to_fork(self, session_id: str) -> None:
        """Go on in a stored fork of this session, with the current agent, model and trust."""
        prepared = await self._prepare(self.agent, self.model)
        log, found = self.sessions.open(session_id)
        self._transcript.move_to(log, found.history)
        self.state.seen_files = SeenFiles()  # The model there has not seen what changed here.
        self.state.seen_files.restore(self.history.seen_files)
        await self._build(prepared)
        await self.changes.recover()
        if found.damaged_lines:
            self.frontend.show(notice_of_damage(log, found.damaged_lines))
        self._record_agent()

    async def resume(self, session_id: str, agent_name: str | None = None) -> None:
        """Go on in a stored session, with its agent and model unless a flag names others."""
        if not self.sessions.has(session_id):
            from hookline.conversation.kiro_sessions import copy_from_kiro

            ours = self.agent.name if self._has_started else self.workspace.default_agent
            name = agent_name or ours
            copy_from_kiro(session_id, name, self.sessions, self.workspace, self.frontend)
        log, found = self.sessions.open(session_id)
        try:
            prepared, choice = await self._prepare_as_before(found.history, agent_name)
            await self._end()
        except BaseException:
            log.close()
            raise
        self._transcript.move_to(log, found.history)
        self.state = self.state.for_next_session(self._options)
        self.state.seen_files.restore(self.history.seen_files)
        self.state.model = choice
        await self._activate(prepared)
        await self.changes.recover()
        self._show_past()
        for event in notices_on_resume(log, found, self.workspace):
            self.frontend.show(event)
        self._record_agent()

    def _record_agent(self) -> None:
        if (self.agent.name, str(self.model)) != (self.history.agent, self.history.model):
            self._transcript.add(AgentSwitched(self.agent.name, str(self.model)))

    async def _start(self) -> None:
        options = self._options
        await self.sandbox_switch.start(is_required=options.sandbox or options.autonomous)
        session_id = await session_to_resume(self.workspace, options, self.frontend)
        if session_id is not None:
            await self.resume(session_id, options.agent)
        else:
            await self.switch_agent(options.agent or self.workspace.default_agent)
        self._has_started = self._trust.is_mid_session = True
        for notice in map(Notice, flag_warnings(options)):
            self.frontend.show(notice)
        if options.require_mcp_startup:
            from hookline.workspace.mcp_servers import require_started

            await self.active.toolbox.settle()
            require_started(self.active.toolbox)

    def _show_past(self) -> None:
        """Remind the user where a stored session stands."""
        from hookline.conversation.replay import history_of, recap_of

        if isinstance(self.frontend, ShowsHistory):
            cut_short = self.history.missing_results()
            self.frontend.show_history(history_of(self.workspace, self.log, cut_short))
        elif self.frontend.can_ask and self._options.recap:
            for event in recap_of(self.history):
                self.frontend.show(event)

    def _model_for(self, agent: Agent) -> Model:
        current = self.model if self._has_started else None
        return model_for_agent(self.workspace, self.state.model, agent, current, self.frontend.show)

    async def _prepare(
        self, agent: Agent, model: Model, *, is_users_model: bool = True
    ) -> _Prepared:
        is_agreed = is_users_model or (self._has_started and model == self.model)
        approved = await self._builder.approve(agent, self.state, None if is_agreed else model)
        return _Prepared(approved, model, await self.services.models.connect(model))

    async def _prepare_as_before(
        self, history: History, agent_name: str | None
    ) -> tuple[_Prepared, ModelChoice]:
        """Prepare a stored session's agent and model, and return the choice of model with them."""
        if not (name := agent_name or history.agent):  # The default might have more rights.
            raise HooklineError("The record of this session's agent is damaged. Give --agent.")
        choice = self.state.model
        try:
            agent = self.workspace.agent(name)
            if choice.is_pinned or (agent_name and agent.file.model) or not history.model:
                model = self._model_for(agent)
                return await self._prepare(agent, model, is_users_model=False), choice
            stored = named_model(self.workspace, history.model, None)
            model = self.workspace.models.with_substitutes(stored)  # It may have retired since.
            return await self._prepare(agent, model), choice.changed_to(model)
        except HooklineError as error:
            kept = f"The session had the agent {history.agent}, on {history.model}"
            error.args = (f"{error}\n{kept}; --agent and --model choose others.",)
            raise

    async def _activate(self, prepared: _Prepared) -> None:
        """Build an agent that is new to this session, queue its start hooks, and greet the user."""
        await self._build(prepared)
        starting, own = self.active.hooks.on("SessionStart"), self.agent.hooks
        self._start_hooks = [hook for hook in starting if not self._has_begun or hook in own]
        for notice in start_notices(self.workspace, self.active, is_first=not self._has_started):
            self.frontend.show(notice)

    async def _build(self, prepared: _Prepared) -> None:
        approved, self.model, client = prepared
        traits = client.model.traits
        self._built_window = traits.context_window
        delegate = self._subagents.delegate_for(self.state, self.model)
        self.active = self._builder.build(approved, self.state, self._transcript, traits, delegate)
        self._runner = AgentRunner(self.active, client, self.workspace.settings, self._checkpoint)
        await self.services.models.close(keeping=client)

    async def _fit_to_window(self) -> None:
        """Rebuild the agent if its server, with the model loaded, reports another window."""
        client = self._runner.client
        await client.learn_window(self.frontend.show)
        if client.model.traits.context_window != self._built_window:
            await self._build(await self._prepare(self.agent, self.model))

    async def _end(self) -> None:
        """Run the SessionEnd hooks, if any work was done in this session."""
        if self._has_begun:
            self._has_begun = False
            with suppress(HooklineError):  # If the log is failing, that has been said.
                await self.active.session_hooks.end()

    def _checkpoint(self, checkpoint: Checkpoint) -> None:
        """Record a compaction, in this session or in a fork of it."""
        engine, mode = self._options.engine, self.workspace.settings.compaction_mode
        if engine in ("v1", "v2") or mode == "fork":
            log = self.sessions.fork(self.log, "compaction", checkpoint.agent, checkpoint.model)
            self._transcript.start_over(log, [self._line(checkpoint)])
        else:
            self._transcript.add(checkpoint)

    def _with_our_agent(self, lines: Sequence[Line]) -> list[Line]:
        """Return `lines`, followed by a switch back to the current agent and model if needed.

        A file from elsewhere must not choose the agent, nor where the source is sent.
        """
        ours = self._line(AgentSwitched(self.agent.name, str(self.model)))
        names_others = any(isinstance(line.entry, AgentSwitched | Checkpoint) for line in lines)
        return [*lines, ours] if names_others else list(lines)

    def _line(self, entry: Entry) -> Line:
        return Line(entry, self.log.line(entry))
