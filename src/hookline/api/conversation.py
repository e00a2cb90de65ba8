"""A conversation: an agent, a model and one log, and everything that they start."""

import shutil
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from hookline.agent.context.budget import room_for_context
from hookline.agent.context.context import Context
from hookline.agent.context.library import library_of
from hookline.agent.context.mentions import Mentions
from hookline.agent.context.sources import Sources, UnavailableError
from hookline.agent.gate import Gate
from hookline.agent.loop import Limits, Turn
from hookline.agent.road import ToolRoad
from hookline.agent.system_prompt import system_prompt
from hookline.agent.toolbox import toolbox
from hookline.agent.transcript import Transcript
from hookline.api.greeting import agent_notices, workspace_notices
from hookline.api.model_link import ModelLink
from hookline.api.options import Options
from hookline.api.permissions import flag_warnings, policy_for, trust_from
from hookline.api.trust import FolderTrust
from hookline.api.workspace import Workspace
from hookline.core.capture import OutputStore
from hookline.core.diagnostics import Findings
from hookline.core.errors import HooklineError
from hookline.core.events import Frontend, Notice, Outcome
from hookline.core.messages import Prompt, Reply, Usage
from hookline.core.text import well_formed
from hookline.core.tool import Access
from hookline.kiro.agent import Agent
from hookline.kiro.documents import Document
from hookline.models.choice import Model
from hookline.models.failures import ModelError
from hookline.models.wire import Request
from hookline.policy.built_in import skill_rules
from hookline.policy.policy import Policy
from hookline.sessions.log import SessionLog
from hookline.sessions.records import FORMAT_VERSION, AgentSwitched, Header, Withdrawn
from hookline.tools.builtin import builtin_tools
from hookline.tools.jobs import Jobs

LARGEST_RESULT_BYTES = 30_000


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
    agent: Agent
    context: Context
    policy: Policy

    def __init__(
        self, workspace: Workspace, options: Options, frontend: Frontend, cleanup: AsyncExitStack
    ) -> None:
        self.id = str(uuid.uuid4())
        self.workspace = workspace
        self._options = options
        self._frontend = frontend
        self._cleanup = cleanup
        self._trust = FolderTrust(workspace, options)
        self._session_trust = trust_from(options)
        self._sessions = workspace.homes.hookline / "sessions"
        self._link = ModelLink(workspace, frontend.show)
        cleanup.push_async_callback(self._link.close)
        jobs = Jobs(workspace.secrets.child_environ)
        cleanup.push_async_callback(jobs.close)
        self._builtins = builtin_tools(jobs, shutil.which("rg", path=workspace.environ.get("PATH")))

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

    @property
    def invocable(self) -> dict[str, Document]:
        """The saved prompts, skills and steering files, by their names in lower case."""
        return self._mentions.invocable()

    async def send(self, text: str, document: Document | None = None) -> Outcome:
        """Run one turn; with a `document`, `text` is its arguments. Cancel it to interrupt."""
        text, before = well_formed(text), set(self.context.sources.included)
        try:
            prompt = (
                self._mentions.invoke(document, text) if document else self._mentions.expand(text)
            )
        except UnavailableError as why:
            raise HooklineError(f"That cannot be loaded: {why}.") from None
        self._brought_in = self.context.sources.included - before
        self._show_context_warnings()
        limits = Limits(self._options.max_turns, self._options.max_tokens)
        turn = Turn(self._ask_model, self._road, self._transcript, limits, self._frontend.show)
        return await turn.run(prompt)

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
        root = self.workspace.homes.root
        header = Header(FORMAT_VERSION, self.id, str(root), agent.name, str(self.model))
        log = SessionLog(self._sessions, header, self.workspace.secrets)
        self._cleanup.callback(log.close)
        self._transcript = Transcript(log)
        self._activate(agent)

    async def _prepare(self, agent: Agent) -> None:
        """All that can fail, or needs the user's consent."""
        policy = self._policy_for(agent)
        model = self._link.choose(self._options.model, agent.file.model)
        if not self._trust.granted:
            outside = self._context_for(agent, model, policy).sources.withheld
            await self._trust.require(self._trust.needs(agent, model, outside), self._frontend)
        await self._link.connect(model)

    def _activate(self, agent: Agent) -> None:
        workspace, window = self.workspace, self.model.traits.context_window
        # As many bytes as the window has tokens is about a quarter of it.
        limit = min(LARGEST_RESULT_BYTES, window or LARGEST_RESULT_BYTES)
        outputs = OutputStore(self._sessions / self.id, limit, workspace.secrets)
        self.agent, self.policy = agent, self._policy_for(agent)
        self.context = self._context_for(agent, self.model, self.policy)
        self.policy.always_readable = [outputs.folder]
        self.policy = self.policy.with_rules(skill_rules(self.context.skill_files, workspace.homes))
        self._mentions = Mentions(self.context, self._refusal_of_mention)
        self.tools = toolbox(agent, self._builtins, self.context)
        self._road = ToolRoad(
            self.tools,
            Gate(self.policy, self._frontend),
            self.context,
            self._transcript,
            self._frontend,
            outputs,
        )
        self._specs = [replace(tool.spec(), name=name) for name, tool in self.tools.items()]
        self._system = workspace.secrets.mask(system_prompt(self.context))
        self._show_context_warnings()
        for notice in agent_notices(workspace, agent):
            self._frontend.show(notice)

    def _policy_for(self, agent: Agent) -> Policy:
        return policy_for(self.workspace, agent, self._session_trust, trusted=self._trust.granted)

    def _context_for(self, agent: Agent, model: Model, policy: Policy) -> Context:
        workspace = self.workspace
        inherits = agent.scope == "built-in" or not workspace.settings.disable_inheriting
        limit = room_for_context(model.traits.context_window)
        sources = Sources(
            workspace.homes,
            workspace.secrets,
            policy.guard_of,
            trusted=self._trust.granted,
            limit=limit,
        )
        return Context(agent, library_of(agent, workspace.folder, inherits, Findings()), sources)

    def _refusal_of_mention(self, path: Path) -> str | None:
        """At the terminal, typing a path approves it. A headless prompt may quote anybody."""
        decision = self.policy.decide("read_file", [Access("fs_read", str(path))])
        is_approved = decision.effect == "ask" and self._frontend.can_ask
        return None if decision.effect == "allow" or is_approved else decision.explanation

    def _show_context_warnings(self) -> None:
        for warning in self.context.take_warnings():
            self._frontend.show(Notice(warning))

    async def _ask_model(self) -> Reply:
        messages = self._transcript.messages
        effort = self._options.effort or self.agent.file.effort_level
        request = Request(self._system, messages, self._specs, self.id, effort)
        try:
            return await self._link.client.reply(request, self._frontend.show)
        except ModelError as error:
            last = messages[-1]
            if error.kind == "overflow" and isinstance(last, Prompt) and last.source == "user":
                self._transcript.add(Withdrawn())
                self._mentions.forget(self._brought_in)
                self._frontend.show(Notice("The message does not fit, so it was withdrawn."))
            raise
