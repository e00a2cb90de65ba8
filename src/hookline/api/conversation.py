"""A conversation: one agent, one model and one log, and everything that they start."""

import shutil
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from hookline.agent.loop import Limits, Turn
from hookline.agent.road import ToolRoad
from hookline.agent.system_prompt import BASE_PROMPT, workspace_facts
from hookline.agent.transcript import Transcript
from hookline.api.options import Options
from hookline.api.workspace import Workspace
from hookline.core.capture import OutputStore
from hookline.core.errors import did_you_mean
from hookline.core.events import Frontend, Notice, Outcome
from hookline.core.messages import Prompt, Reply, Text, Usage
from hookline.core.text import well_formed
from hookline.kiro.tool_names import TOOLS, granted_by, known_names
from hookline.models.choice import Model, NoModelError
from hookline.models.client import ModelClient
from hookline.models.failures import ModelError
from hookline.models.local.launcher import serving
from hookline.models.wire import Request
from hookline.policy.policy import Policy
from hookline.sessions.log import SessionLog
from hookline.sessions.records import FORMAT_VERSION, Header, Withdrawn
from hookline.tools.builtin import builtin_tools
from hookline.tools.jobs import Jobs

LARGEST_RESULT_BYTES = 30_000


@asynccontextmanager
async def start_conversation(
    workspace: Workspace, options: Options, frontend: Frontend
) -> AsyncIterator["Conversation"]:
    """Raises `HooklineError`. Leaving ends every process that the conversation started."""
    for finding in workspace.findings:
        frontend.show(Notice(str(finding)))
    try:
        model, notice = workspace.models.choose(options.model)
    except NoModelError:
        if options.model:
            frontend.show(Notice(f"'{options.model}' names no provider; write PROVIDER:NAME."))
        raise
    if notice:
        frontend.show(Notice(notice))
    async with AsyncExitStack() as stack:
        if model.provider == "local":
            home, environ = workspace.homes.hookline, workspace.secrets.child_environ
            model = await stack.enter_async_context(serving(model, home, environ, frontend.show))
        yield Conversation(workspace, options, frontend, model, stack)


class Conversation:
    def __init__(
        self,
        workspace: Workspace,
        options: Options,
        frontend: Frontend,
        model: Model,
        cleanup: AsyncExitStack,
    ) -> None:
        self.id = str(uuid.uuid4())
        self.model = model
        self._options = options
        self._frontend = frontend
        root, secrets = workspace.homes.root, workspace.secrets
        sessions = workspace.homes.hookline / "sessions"

        header = Header(FORMAT_VERSION, self.id, str(root), "kiro_default", str(model))
        log = SessionLog(sessions, header, secrets)
        cleanup.callback(log.close)
        self._transcript = Transcript(log)
        self._client = ModelClient(model, workspace.settings)
        cleanup.push_async_callback(self._client.close)
        jobs = Jobs(secrets.child_environ)
        cleanup.push_async_callback(jobs.close)

        # As many bytes as the window has tokens is about a quarter of it.
        limit = min(LARGEST_RESULT_BYTES, model.traits.context_window or LARGEST_RESULT_BYTES)
        outputs = OutputStore(sessions / self.id, limit, secrets)
        ripgrep = shutil.which("rg", path=workspace.environ.get("PATH"))
        tools = {tool.name: tool for tool in builtin_tools(jobs, ripgrep)}
        policy = Policy((root, outputs.folder), self._trusted_tools())
        self._road = ToolRoad(tools, policy, self._transcript, frontend, root, outputs)
        self._specs = [tool.spec() for tool in tools.values()]
        self._system = f"{BASE_PROMPT}\n\n{workspace_facts(root)}"

    @property
    def usage(self) -> Usage:
        return self._transcript.usage

    @property
    def context_used(self) -> float | None:
        """The percentage of the model's window that is full, if the window is known."""
        window = self.model.traits.context_window
        return round(100 * self._transcript.context_tokens / window, 2) if window else None

    async def send(self, text: str) -> Outcome:
        """Run one turn. Raises `HooklineError`; cancel it to interrupt."""
        limits = Limits(self._options.max_turns, self._options.max_tokens)
        turn = Turn(self._ask_model, self._road, self._transcript, limits, self._frontend.show)
        return await turn.run(Prompt((Text(well_formed(text)),)))

    async def _ask_model(self) -> Reply:
        messages, effort = self._transcript.messages, self._options.effort
        request = Request(self._system, messages, self._specs, self.id, effort)
        try:
            return await self._client.reply(request, self._frontend.show)
        except ModelError as error:
            if error.kind == "overflow" and isinstance(messages[-1], Prompt):
                self._transcript.add(Withdrawn())
                self._frontend.show(Notice("The message does not fit, so it was withdrawn."))
            raise

    def _trusted_tools(self) -> set[str]:
        trusted = set(TOOLS) if self._options.trust_all_tools else set()
        for name in self._options.trust_tools:
            if not granted_by(name):
                hint = did_you_mean(name, known_names())
                self._frontend.show(Notice(f"--trust-tools: no tool is called '{name}'.{hint}"))
            trusted |= granted_by(name)
        return trusted
