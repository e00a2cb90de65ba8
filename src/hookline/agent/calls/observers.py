"""The work that is done before and after tool calls. A new feature adds an observer here."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from hookline.agent.calls.approval import Verdict
from hookline.agent.calls.call_context import CallEnvironment
from hookline.agent.calls.file_watch import FileWatch, start_watch
from hookline.agent.calls.validation import ValidCall
from hookline.agent.changes.agent_changes import AgentChanges
from hookline.agent.context.context import Context
from hookline.agent.transcript import Transcript
from hookline.core.capture import OutputStore
from hookline.core.events import Emit, Notice
from hookline.core.file_states import FileStates
from hookline.core.messages import Prompt, Text, Todo, ToolResult
from hookline.core.tool import ToolOutput
from hookline.hooks.dialects.call import Result
from hookline.hooks.on_tools import ToolHooks
from hookline.kiro.hooks.triggers import Trigger
from hookline.policy.policy import Policy

_APPLY_NOW = "These instructions apply to files that you have just used:"


class FinishedCall(Struct, frozen=True):
    """A call that has run, whether it succeeded or failed."""

    valid: ValidCall
    output: ToolOutput
    result: ToolResult
    is_last: bool
    """Whether it is the last of the calls that ran together."""


class CallObserver:
    """Follows calls through the pipeline, nested ones included. The methods are in time order."""

    def before_reply(self) -> None:
        """The calls of a new reply are about to be judged."""

    def judged(self, verdict: Verdict) -> None:
        """The guards and the rules have judged a call."""

    async def before_call(self, valid: ValidCall) -> None:
        """A call is approved and about to run."""

    async def inspect(self, finished: FinishedCall) -> None:
        """A call has run, and no observer has acted on it yet. This must change no file."""

    async def after_call(self, finished: FinishedCall) -> None:
        """A call has run, and every observer has inspected what it did."""

    async def after_reply(self) -> None:
        """Every call has its result, so a message may now be added to the transcript."""


def standard_observers(
    hooks: ToolHooks,
    context: Context,
    transcript: Transcript,
    environment: CallEnvironment,
    get_file_states: Callable[[], FileStates],
) -> list[CallObserver]:
    """Return the observers that every agent has, in the order in which they act."""
    messages = HookMessages(hooks, transcript, environment.outputs)
    observers = [
        SteeringForFiles(context, transcript, environment.frontend.show),
        messages,
        PostToolHooks(hooks, transcript, messages),
        ApprovalWaits(environment.changes),
    ]
    if hooks.watches_files:
        observers.append(FileHooks(hooks, environment.policy, get_file_states, messages))
    return observers


class ApprovalWaits(CallObserver):
    """Tells the record of changes when a call waits for the user, who may edit files meanwhile."""

    def __init__(self, changes: AgentChanges) -> None:
        self._changes = changes

    def judged(self, verdict: Verdict) -> None:
        self._changes.was_asked = verdict.outcome == "asked"


class SteeringForFiles(CallObserver):
    """Adds the steering that applies to the files which a reply's calls have used."""

    def __init__(self, context: Context, transcript: Transcript, emit: Emit) -> None:
        self._context = context
        self._transcript = transcript
        self._emit = emit
        self._files: list[Path] = []

    async def inspect(self, finished: FinishedCall) -> None:
        for access in finished.valid.accesses:
            if access.capability.startswith("fs_") and os.path.isfile(access.resource):
                self._files.append(Path(access.resource))

    async def after_reply(self) -> None:
        files, self._files = self._files, []
        if text := self._context.for_files(files):
            self._transcript.add(Prompt((Text(_APPLY_NOW), Text(text)), source="context"))
        for warning in self._context.take_warnings():
            self._emit(Notice(warning))


class HookMessages(CallObserver):
    """Collects what hooks have to tell the model, and adds it to the transcript as one message."""

    def __init__(self, hooks: ToolHooks, transcript: Transcript, outputs: OutputStore) -> None:
        self._hooks = hooks
        self._transcript = transcript
        self._outputs = outputs
        self._texts: list[str] = []

    def add(self, texts: Sequence[str]) -> None:
        self._texts += texts

    def before_reply(self) -> None:
        self._hooks.next_reply()

    def judged(self, verdict: Verdict) -> None:
        self.add(verdict.context)

    async def after_reply(self) -> None:
        texts, self._texts = self._texts, []
        if texts:
            text = self._outputs.bound("\n\n".join(dict.fromkeys(texts)))
            self._transcript.add(Prompt((Text(text),), source="hook"))


class PostToolHooks(CallObserver):
    """Runs the `PostToolUse` hooks."""

    def __init__(self, hooks: ToolHooks, transcript: Transcript, messages: HookMessages) -> None:
        self._hooks = hooks
        self._transcript = transcript
        self._messages = messages
        self._tasks_before: tuple[Todo, ...] = ()

    async def before_call(self, valid: ValidCall) -> None:
        self._tasks_before = self._transcript.history.todos

    async def after_call(self, finished: FinishedCall) -> None:
        valid, result = finished.valid, finished.result
        told = Result(result.text, result.status == "ok", finished.output.data)
        texts = await self._hooks.after(valid.tool.name, valid.given, told, self._tasks_before)
        self._messages.add(texts)


class FileHooks(CallObserver):
    """Runs the file hooks for what a call changed. What a hook itself writes is never seen."""

    def __init__(
        self,
        hooks: ToolHooks,
        policy: Policy,
        get_states: Callable[[], FileStates],
        messages: HookMessages,
    ) -> None:
        self._hooks = hooks
        self._policy = policy
        self._get_states = get_states
        self._messages = messages
        self._watches: dict[str, FileWatch] = {}
        self._changes: dict[tuple[Trigger, str], None] = {}
        """An ordered set, since several edits that are applied together may change one file."""

    def before_reply(self) -> None:
        self._watches.clear()  # An interrupted call leaves these behind.
        self._changes.clear()

    async def before_call(self, valid: ValidCall) -> None:
        watch = await start_watch(valid.accesses, self._policy, self._get_states)
        self._watches[valid.call.id] = watch

    async def inspect(self, finished: FinishedCall) -> None:
        self._changes |= dict.fromkeys(await self._watches.pop(finished.valid.call.id).changes())

    async def after_call(self, finished: FinishedCall) -> None:
        if not finished.is_last:
            return
        changes, self._changes = list(self._changes), {}
        self._messages.add(await self._hooks.files_changed(changes))
