"""An agent at work: its rules, context, hooks and tools, put together for one conversation."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from hookline.agent.calls.approval import Autonomy, Gate
from hookline.agent.calls.call_context import CallEnvironment
from hookline.agent.calls.observers import standard_observers
from hookline.agent.calls.pipeline import ToolPipeline
from hookline.agent.calls.processes import ToolProcesses
from hookline.agent.changes.agent_changes import AgentChanges
from hookline.agent.changes.recorder import ChangeRecorder
from hookline.agent.compaction.carry import start_output
from hookline.agent.compaction.meter import ContextMeter
from hookline.agent.context.context import Context
from hookline.agent.context.mentions import MAX_MENTIONS, Mentions
from hookline.agent.context.resource_mentions import ResourceMentions
from hookline.agent.context.sources import UnavailableError
from hookline.agent.system_prompt import server_instructions, system_prompt
from hookline.agent.toolbox import Toolbox
from hookline.agent.transcript import Transcript
from hookline.core.buffers import Buffers
from hookline.core.capture import OutputStore
from hookline.core.errors import HooklineError
from hookline.core.events import Notice
from hookline.core.file_states import FileStates
from hookline.core.frontend import Frontend
from hookline.core.mention_syntax import mentions_in
from hookline.core.messages import Prompt, Text
from hookline.core.tool import Access
from hookline.hooks.hookset import HookSet
from hookline.hooks.on_session import SessionHooks
from hookline.hooks.on_tools import ToolHooks
from hookline.kiro.agents.agent import Agent
from hookline.kiro.documents import Document
from hookline.kiro.hooks.reader import Hook
from hookline.policy.built_in import skill_rules
from hookline.policy.policy import Policy
from hookline.tools.files.seen import SeenFiles
from hookline.tools.files.unsaved import unsaved_files

if TYPE_CHECKING:
    from hookline.tools.lsp.pool import LanguageServers


class Runtime(Struct, frozen=True):
    """What a running agent is given, beside its own configuration."""

    toolbox: Toolbox
    transcript: Transcript
    frontend: Frontend
    outputs: OutputStore
    processes: ToolProcesses
    get_file_states: Callable[[], FileStates]
    get_language_servers: Callable[[Policy], "LanguageServers | None"]
    """Returns the language servers that folder trust lets run, or None if there are none."""
    seen_files: SeenFiles
    window: int | None
    depth: int
    """How many agents are above it."""
    autonomy: Autonomy
    recorder: ChangeRecorder | None
    buffers: Buffers | None = None


class ActiveAgent:
    """An agent that is ready to run: its policy, context, hooks, tools and pipeline.

    `AgentBuilder` makes a new one whenever the model, the agent or the context changes, so it must
    hold nothing that should outlast that.
    """

    def __init__(
        self,
        agent: Agent,
        policy: Policy,
        context: Context,
        hooks: HookSet,
        runtime: Runtime,
    ) -> None:
        self.agent = agent
        self.context = context
        self.hooks = hooks
        self.outputs = runtime.outputs
        self.session_hooks = SessionHooks(hooks)
        self.policy = policy.with_rules(skill_rules(context.skill_folders, policy.homes))
        self.policy.always_readable = [runtime.outputs.folder]
        self.language_servers = runtime.get_language_servers(self.policy)
        tool_hooks = ToolHooks(hooks, lambda: runtime.transcript.history.todos)
        self.gate = Gate(self.policy, tool_hooks, runtime.frontend, runtime.autonomy)
        self._resources = ResourceMentions(context, runtime.toolbox, self._refusal_of_mention)
        self.mentions = Mentions(context, self.refusal_of_file, self._resources.removed_from)
        self.toolbox = runtime.toolbox
        self.tools = runtime.toolbox.tools
        environment = CallEnvironment(
            context.sources.homes.root,
            runtime.outputs,
            self.policy,
            runtime.frontend,
            runtime.processes,
            runtime.seen_files,
            context.sources.homes.writer,
            AgentChanges(runtime.recorder, self.policy, runtime.transcript.top_call_id),
            runtime.buffers,
        )
        observers = standard_observers(
            tool_hooks, context, runtime.transcript, environment, runtime.get_file_states
        )
        if servers := self.language_servers:
            from hookline.agent.edit_check.observer import NewErrors

            states, may_edit = runtime.get_file_states, "fs_write" in agent.tool_ids
            observers.append(
                NewErrors(servers, environment, runtime.transcript, states, may_edit=may_edit)
            )
        self.pipeline = ToolPipeline(
            self.tools, self.gate, environment, runtime.transcript, observers
        )
        system = system_prompt(context, can_approve=runtime.frontend.can_approve)
        self._system = runtime.outputs.secrets.mask(system)
        self.meter = ContextMeter(
            self._system,
            context.standing,
            lambda: self.toolbox.specs,
            runtime.window,
            self._server_instructions,
        )
        self.transcript = runtime.transcript
        self.frontend = runtime.frontend
        self._buffers = runtime.buffers
        self.depth = runtime.depth
        self.environment = environment
        self.changes = environment.changes
        context.recall(runtime.transcript.history.context)
        self._show_context_warnings()

    @property
    def system(self) -> str:
        """The system prompt. It ends with the MCP servers' instructions, once they have started."""
        return self._system + self._server_instructions()

    def _server_instructions(self) -> str:
        return server_instructions(self.toolbox.instructions, self.context)

    async def start(self, waiting: list[Hook], prompt: str) -> None:
        """Run and remove the start hooks in `waiting`.

        Their output stays in the model's context for the whole session.
        """
        self.hooks.latest_prompt.text = prompt
        history = self.transcript.history
        while waiting:  # An interruption costs only the one that is running.
            said = await self.session_hooks.gather([waiting.pop(0)], {})
            if not set(said) <= set(start_output(history.memory, history.messages)):
                self.transcript.add(Prompt(tuple(map(Text, said)), source="start"))

    async def prompt_for(self, text: str, document: Document | None) -> Prompt:
        """Return what the user typed, with the files that it mentions and the hooks' output."""
        typed = f"/{document.name} {text}".strip() if document else text
        self.hooks.latest_prompt.text = typed
        said = await self.session_hooks.prompt_submitted(typed)
        self.context.sources.unsaved = await self._unsaved_mentions(text)
        try:
            prompt = (
                self.mentions.invoke(document, text) if document else self.mentions.expand(text)
            )
        except UnavailableError as why:
            raise HooklineError(f"That cannot be loaded: {why}.") from None
        finally:
            self.context.sources.unsaved = {}
        resources = await self._resources.attachments(text)
        self._show_context_warnings()
        return Prompt((*prompt.parts, *resources, *map(Text, said)))

    async def _unsaved_mentions(self, text: str) -> dict[Path, str]:
        """Return the editor's text of each mentioned file that has unsaved changes."""
        if not self._buffers:
            return {}
        mentions = islice(mentions_in(text, self.context.sources.homes.root), MAX_MENTIONS)
        paths = [path for _, path in mentions if path and not self.refusal_of_file(path)]
        unsaved = await unsaved_files(self._buffers, paths)
        return {path: file.text for path, file in unsaved.items()}

    def refusal_of_file(self, path: Path) -> str | None:
        """Return why a path that the user has typed may not be read, or None if it may."""
        return self._refusal_of_mention("read_file", Access("fs_read", str(path)))

    def _refusal_of_mention(self, tool: str, access: Access) -> str | None:
        """Return why a mentioned file or resource may not be attached, or None if it may.

        At the terminal, typing a path approves reading it. A headless prompt may quote anybody, so
        there it needs an allow.
        """
        decision = self.policy.decide(tool, [access])
        is_approved = decision.effect == "ask" and self.frontend.can_ask
        return None if decision.effect == "allow" or is_approved else decision.explanation

    def _show_context_warnings(self) -> None:
        for warning in self.context.take_warnings():
            self.frontend.show(Notice(warning))
