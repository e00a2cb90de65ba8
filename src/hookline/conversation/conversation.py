"""A conversation: an agent, a model and a session, and everything that they start."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from hookline.agent.active import ActiveAgent
from hookline.agent.compaction.carry import start_output
from hookline.agent.context.library import Adjustments
from hookline.agent.loop import Limits
from hookline.agent.runner import AgentRunner
from hookline.agent.transcript import Transcript
from hookline.conversation.builder import AgentBuilder
from hookline.conversation.greeting import start_notices
from hookline.conversation.models import ModelLink
from hookline.conversation.replay import recap_of
from hookline.conversation.stored_sessions import notices_on_resume, session_to_resume, sessions_of
from hookline.conversation.subagents import Subagents
from hookline.core.diagnostics import Findings
from hookline.core.errors import HooklineError
from hookline.core.events import Frontend, Notice, Outcome
from hookline.core.messages import Image, Prompt, Reply, Text, Usage
from hookline.core.text import well_formed
from hookline.kiro.agents.agent import Agent
from hookline.kiro.documents import Document
from hookline.kiro.hooks.reader import Hook
from hookline.kiro.powers import load_powers
from hookline.kiro.settings.models import Effort
from hookline.models.choice import Model
from hookline.models.effort_defaults import default_effort
from hookline.sessions.history import History
from hookline.sessions.log import SessionLog
from hookline.sessions.memory import Memory
from hookline.sessions.reader import Line
from hookline.sessions.records import AgentSwitched, Checkpoint, Entry
from hookline.workspace.mcp_servers import require_started
from hookline.workspace.options import Options
from hookline.workspace.permissions import flag_warnings
from hookline.workspace.workspace import Workspace


@asynccontextmanager
async def start_conversation(
    workspace: Workspace, options: Options, frontend: Frontend
) -> AsyncIterator["Conversation"]:
    """Raises `HooklineError`. Leaving ends every process that the conversation started."""
    async with AsyncExitStack() as cleanup:
        conversation = Conversation(
            workspace.for_engine(options.engine), options, frontend, cleanup
        )
        await conversation._start()
        cleanup.push_async_callback(conversation._end)
        yield conversation


class Conversation:
    """Its methods raise `HooklineError`, and then it is as it was."""

    active: ActiveAgent

    def __init__(
        self, workspace: Workspace, options: Options, frontend: Frontend, cleanup: AsyncExitStack
    ) -> None:
        self.workspace = workspace
        self.frontend = frontend
        self.sessions = sessions_of(workspace)
        self.steering: Callable[[], list[str]] = list
        """Asked at each tool boundary for what the user has typed meanwhile."""
        self._options = options
        self._effort = options.effort
        self._transcript = Transcript(self.sessions.new("", "", id=options.session_id))
        cleanup.callback(self._transcript.close)
        self._link = ModelLink(workspace, frontend.show)
        cleanup.push_async_callback(self._link.close)
        self._builder = AgentBuilder(workspace, options, frontend, cleanup)
        self._subagents = Subagents(
            workspace, options, self._builder, self._link, cleanup, lambda: self._effort
        )
        self._builder.equipment.delegate = self._subagents.run
        self._has_begun = False
        self._has_greeted = False
        self._start_hooks: list[Hook] = []
        """They wait for the first prompt, as in Kiro V3."""

    @property
    def id(self) -> str:
        """The session's. A fork changes it."""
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
    def model(self) -> Model:
        return self._link.client.model

    @property
    def usage(self) -> Usage:
        """Of this run. That of the whole session is in `history`."""
        return self._transcript.usage

    @property
    def context_used(self) -> float | None:
        """The percentage of the model's window that is full, if the window is known."""
        return self.active.meter.percent(self.history)

    @property
    def effort(self) -> Effort | None:
        chosen = self._effort or self.agent.file.effort_level
        return chosen or default_effort(self.workspace.settings, self.model)

    @effort.setter
    def effort(self, level: Effort) -> None:
        self._effort = level

    @property
    def last_answer(self) -> str:
        replies = (m.text for m in reversed(self.history.messages) if isinstance(m, Reply))
        return next(filter(None, replies), "")

    @property
    def adjustments(self) -> Adjustments:
        return self._builder.adjustments

    async def send(
        self, text: str, document: Document | None = None, attached: Sequence[Text | Image] = ()
    ) -> Outcome:
        """Run one turn; with a `document`, `text` is its arguments. Cancel it to interrupt."""
        active, text = self.active, well_formed(text)
        self.begin(f"/{document.name} {text}" if document else text)
        await active.start(self._start_hooks, text)
        prompt = Prompt((*(await active.prompt_for(text, document)).parts, *attached))
        limits = Limits(self._options.max_turns, self._options.max_tokens)
        stop = active.session_hooks.stop
        return await self._runner.run(prompt, limits, self.effort, stop, self.steering)

    def begin(self, typed: str) -> None:
        """Get ready for work that the user has asked for."""
        self._has_begun = True
        self._subagents.started = 0
        self._transcript.name_after(self.workspace.secrets.mask(typed))
        self._transcript.close_open_calls()

    async def delegate(self, prompt: str) -> Outcome:
        """Have the agent do this in a fresh context. Raises `ToolError`."""
        self._subagents.started = 0
        return await self._subagents.run(self.active, self.agent.name, prompt, is_task=True)

    def note(self, text: str) -> None:
        """Tell the model, at its next turn, what happened without it."""
        self._transcript.add(Prompt((Text(text),), source="hookline"))

    async def switch_agent(self, name: str) -> None:
        agent = self.workspace.agent(name)
        await self._prepare(agent)
        self._transcript.add(AgentSwitched(agent.name, str(self.model)))
        self._activate(agent)

    async def switch_model(self, name: str) -> None:
        await self._link.connect(self._link.named(name))
        self._transcript.add(AgentSwitched(self.agent.name, str(self.model)))
        self._build(self.agent)

    def reload_powers(self) -> None:
        """Take up the powers that are installed now."""
        self.workspace.folder.powers = load_powers(self.workspace.homes, Findings())
        self._build(self.agent)

    def adjust_context(self, adjustments: Adjustments) -> None:
        self._builder.adjustments = adjustments
        self._build(self.agent)

    async def compact(self, instructions: str = "") -> None:
        self._transcript.close_open_calls()
        await self._runner.compactor.compact("manual", instructions)

    def clear(self) -> None:
        """Empty the context, but for what the start hooks said. The log keeps everything."""
        history = self.history
        if history.context:
            memory = Memory(start_output=start_output(history.memory, history.messages))
            state = history.agent, history.model, history.usage
            self._transcript.add(Checkpoint("clear", *state, memory))
        self.active.context.recall(self.history.context)

    async def start_new(self, lines: Sequence[Line] = (), title: str = "") -> None:
        """Go on in a new session, which begins with a copy of `lines`."""
        log = self.sessions.new(self.agent.name, str(self.model), title, "load" if lines else None)
        await self._end()
        self._transcript.start_over(log, self._with_our_agent(lines))
        self._builder.forget_session()
        self._activate(self.agent)

    def fork(self, lines: Sequence[Line]) -> None:
        """Go on in a fork that has only `lines`."""
        log = self.sessions.fork(self.log, "rewind", self.agent.name, str(self.model))
        self._transcript.start_over(log, self._with_our_agent(lines))
        self.active.context.recall(self.history.context)

    async def resume(self, session_id: str, agent_name: str | None = None) -> None:
        """The session keeps its agent and its model, unless a flag names another."""
        log, found = self.sessions.open(session_id)
        try:
            agent = await self._prepare_as_before(found.history, agent_name)
            await self._end()
        except BaseException:
            log.close()
            raise
        self._transcript.move_to(log, found.history)
        self._builder.forget_session()
        self._activate(agent)
        recap = recap_of(found.history) if self.frontend.can_ask and self._options.recap else ()
        for event in (*recap, *notices_on_resume(log, found, self.workspace)):
            self.frontend.show(event)
        if (agent.name, str(self.model)) != (self.history.agent, self.history.model):
            self._transcript.add(AgentSwitched(agent.name, str(self.model)))

    async def _start(self) -> None:
        options, workspace = self._options, self.workspace
        if (
            session_id := await session_to_resume(self.sessions, options, self.frontend)
        ) is not None:
            await self.resume(session_id, options.agent)
        else:
            await self._prepare(agent := workspace.agent(options.agent))
            self._transcript.add(AgentSwitched(agent.name, str(self.model)))
            self._activate(agent)
        for notice in map(Notice, flag_warnings(options)):
            self.frontend.show(notice)
        if options.require_mcp_startup:
            await self.active.toolbox.settle()
            require_started(self.active.toolbox)

    async def _prepare(self, agent: Agent, kept_model: str | None = None) -> None:
        """All that can fail, or needs the user's consent."""
        link = self._link
        model = (
            link.named(kept_model)
            if kept_model
            else link.choose(self._options.model, agent.file.model)
        )
        await self._builder.get_consent(agent, None if kept_model else model)
        await link.connect(model)

    async def _prepare_as_before(self, history: History, agent_name: str | None) -> Agent:
        if not (name := agent_name or history.agent):  # The default might have more rights.
            raise HooklineError("The record of this session's agent is damaged. Give --agent.")
        try:
            agent = self.workspace.agent(name)
            is_replaced = self._options.model or (agent_name and agent.file.model)
            await self._prepare(agent, None if is_replaced else history.model)
        except HooklineError as error:
            kept = f"The session had the agent {history.agent}, on {history.model}"
            error.args = (f"{error}\n{kept}; --agent and --model choose others.",)
            raise
        return agent

    def _activate(self, agent: Agent) -> None:
        self._build(agent)
        starting = self.active.hooks.on("SessionStart")
        self._start_hooks = [h for h in starting if not self._has_begun or h in agent.hooks]
        for notice in start_notices(self.workspace, self.active, is_first=not self._has_greeted):
            self.frontend.show(notice)
        self._has_greeted = True

    def _build(self, agent: Agent) -> None:
        self.active = self._builder.build(agent, self.model.traits.context_window, self._transcript)
        self._runner = AgentRunner(
            self.active, self._link.client, self.workspace.settings, self._checkpoint
        )

    async def _end(self) -> None:
        if self._has_begun:
            self._has_begun = False
            with suppress(HooklineError):  # If the log is failing, that has been said.
                await self.active.session_hooks.end()

    def _checkpoint(self, checkpoint: Checkpoint) -> None:
        engine, mode = self._options.engine, self.workspace.settings.compaction_mode
        if engine in ("v1", "v2") or mode == "fork":
            log = self.sessions.fork(self.log, "compaction", checkpoint.agent, checkpoint.model)
            self._transcript.start_over(log, [self._line(checkpoint)])
        else:
            self._transcript.add(checkpoint)

    def _with_our_agent(self, lines: Sequence[Line]) -> list[Line]:
        """A file from elsewhere must not choose the agent, nor where the source is sent."""
        ours = self._line(AgentSwitched(self.agent.name, str(self.model)))
        names_others = any(isinstance(line.entry, AgentSwitched | Checkpoint) for line in lines)
        return [*lines, ours] if names_others else list(lines)

    def _line(self, entry: Entry) -> Line:
        return Line(entry, self.log.line(entry))
