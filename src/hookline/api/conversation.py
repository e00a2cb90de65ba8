"""A conversation: an agent, a model and one log, and everything that they start."""

import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from hookline.agent.active import ActiveAgent
from hookline.agent.loop import Limits, Turn
from hookline.agent.transcript import Transcript
from hookline.api.assembly import Assembly
from hookline.api.greeting import agent_notices, workspace_notices
from hookline.api.model_link import ModelLink
from hookline.api.options import Options
from hookline.api.permissions import flag_warnings
from hookline.api.workspace import Workspace
from hookline.core.errors import HooklineError
from hookline.core.events import Frontend, HookRun, Notice, Outcome
from hookline.core.messages import Prompt, Reply, Usage
from hookline.core.text import well_formed
from hookline.kiro.agent import Agent
from hookline.kiro.documents import Document
from hookline.kiro.hooks import Hook
from hookline.models.choice import Model
from hookline.models.failures import ModelError
from hookline.models.wire import Request
from hookline.sessions.log import SessionLog
from hookline.sessions.records import FORMAT_VERSION, AgentSwitched, Header, Withdrawn


@asynccontextmanager
async def start_conversation(
    workspace: Workspace, options: Options, frontend: Frontend
) -> AsyncIterator["Conversation"]:
    """Raises `HooklineError`. Leaving ends every process that the conversation started."""
    agent = workspace.agent(options.agent)
    async with AsyncExitStack() as cleanup:
        conversation = Conversation(workspace, options, frontend, cleanup)
        await conversation._start(agent)
        yield conversation


class Conversation:
    active: ActiveAgent

    def __init__(
        self, workspace: Workspace, options: Options, frontend: Frontend, cleanup: AsyncExitStack
    ) -> None:
        self.id = str(uuid.uuid4())
        self.workspace = workspace
        self._options = options
        self._frontend = frontend
        self._cleanup = cleanup
        self._link = ModelLink(workspace, frontend.show)
        cleanup.push_async_callback(self._link.close)
        self._assembly = Assembly(workspace, options, frontend, cleanup, self._record)
        self._has_begun = False
        self._start_hooks: list[Hook] = []
        """They wait for the first prompt, as in Kiro V3."""

    @property
    def agent(self) -> Agent:
        return self.active.agent

    @property
    def model(self) -> Model:
        return self._link.client.model

    @property
    def usage(self) -> Usage:
        return self._transcript.usage

    @property
    def context_used(self) -> float | None:
        """The percentage of the model's window that is full, if the window is known."""
        window = self.model.traits.context_window
        return round(100 * self._transcript.context_tokens / window, 2) if window else None

    async def send(self, text: str, document: Document | None = None) -> Outcome:
        """Run one turn; with a `document`, `text` is its arguments. Cancel it to interrupt."""
        active, text = self.active, well_formed(text)
        self._has_begun = True
        await active.start(self._start_hooks, text)
        before = set(active.context.sources.included)
        prompt = await active.prompt_for(text, document)
        self._brought_in = active.context.sources.included - before
        limits = Limits(self._options.max_turns, self._options.max_tokens)
        stop, emit = active.session_hooks.stop, self._frontend.show
        return await Turn(self._ask_model, active.road, stop, self._transcript, limits, emit).run(
            prompt
        )

    async def switch_agent(self, name: str) -> None:
        """Raises `HooklineError`, and then nothing has changed."""
        agent = self.workspace.agent(name)
        await self._prepare(agent)
        self._transcript.add(AgentSwitched(agent.name, str(self.model)))
        self._activate(agent)

    async def _start(self, agent: Agent) -> None:
        await self._prepare(agent)
        flags = map(Notice, flag_warnings(self._options))
        for notice in (*workspace_notices(self.workspace), *flags):
            self._frontend.show(notice)
        homes = self.workspace.homes
        header = Header(FORMAT_VERSION, self.id, str(homes.root), agent.name, str(self.model))
        log = SessionLog(homes.hookline / "sessions", header, self.workspace.secrets)
        self._cleanup.callback(log.close)
        self._transcript = Transcript(log)
        self._activate(agent)
        self._cleanup.push_async_callback(self._end)

    async def _prepare(self, agent: Agent) -> None:
        """All that can fail, or needs the user's consent."""
        model = self._link.choose(self._options.model, agent.file.model)
        await self._assembly.get_consent(agent, model)
        await self._link.connect(model)

    def _activate(self, agent: Agent) -> None:
        self.active = self._assembly.build(
            agent, self.model.traits.context_window, self._transcript
        )
        starting = self.active.hooks.on("SessionStart")
        self._start_hooks = [h for h in starting if not self._has_begun or h in agent.hooks]
        for notice in agent_notices(self.workspace, agent):
            self._frontend.show(notice)

    async def _end(self) -> None:
        if self._has_begun:
            with suppress(HooklineError):  # If the log is failing, that has been said.
                await self.active.session_hooks.end()

    def _record(self, run: HookRun) -> None:
        self._transcript.add(run)
        self._frontend.show(run)

    async def _ask_model(self) -> Reply:
        messages, active = self._transcript.messages, self.active
        effort = self._options.effort or self.agent.file.effort_level
        request = Request(active.system, messages, active.specs, self.id, effort)
        try:
            return await self._link.client.reply(request, self._frontend.show)
        except ModelError as error:
            last = messages[-1]
            if error.kind == "overflow" and isinstance(last, Prompt) and last.source == "user":
                self._transcript.add(Withdrawn())
                active.mentions.forget(self._brought_in)
                self._frontend.show(Notice("The message does not fit, so it was withdrawn."))
            raise
