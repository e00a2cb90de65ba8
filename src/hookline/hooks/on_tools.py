"""The hooks around a tool call: before it, when it would ask, after it, and for its files."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, to_builtins

from hookline.core.errors import ToolError
from hookline.core.events import HookRun, Notice
from hookline.core.files import short_path
from hookline.core.messages import Todo
from hookline.core.text import Json
from hookline.hooks.answers import Answer, read_answer
from hookline.hooks.dialects.call import Call, Result
from hookline.hooks.hookset import HookSet, agent_action_context, as_model_context, named
from hookline.hooks.runner import clipped
from hookline.kiro.hooks.reader import Hook
from hookline.kiro.hooks.triggers import FILE_TRIGGERS, Trigger
from hookline.kiro.tool_names import EXPANDING_TOOLS, TASK_OUTCOME_TOOL

if TYPE_CHECKING:
    from hookline.hooks.dialects.translator import Translator

MAX_FILE_RUNS = 200
"""The most runs of file hooks for one call, since a checkout can change thousands of files."""


class GuardResults(Struct):
    """What the guards, which are the hooks that run before a call, have decided about it."""

    arguments: Json
    """The call's arguments, as the last guard left them."""
    blocks: list[str] = []
    """The message of each guard that blocks the call."""
    asks: list[str] = []
    """The reason of each guard that wants the user to be asked."""
    allowed: bool = False
    rewritten_by: str = ""
    """The last guard that changed the arguments, as it is named in a message."""
    context: list[str] = []
    """What the guards have to tell the model."""


class ToolHooks:
    """Runs one agent's tool and file hooks, and gathers what they answer."""

    def __init__(self, hooks: HookSet, tasks: Callable[[], Sequence[Todo]]) -> None:
        self._hooks = hooks
        self._current_tasks = tasks
        self._instructions: dict[int, Literal["told", "read", "followed"]] = {}
        """For each hook that blocks with an instruction, how far the model has got with it."""
        self._translators: dict[int, Translator] = {}
        self.watches_files = any(map(hooks.on, FILE_TRIGGERS))

    def next_reply(self) -> None:
        """Note that the model has read the instructions that held its calls, so they may run."""
        waiting = (hook for hook, state in self._instructions.items() if state != "followed")
        self._instructions = dict.fromkeys(waiting, "read")

    async def guard(
        self, trigger: Trigger, tool: str, arguments: Json, validate: Callable[[Json], Json]
    ) -> GuardResults:
        """Run every guard, even after a block. Each sees the input as the last one left it.

        `validate` gives rewritten arguments their proper types, or raises `ToolError`.
        """
        guarded = GuardResults(arguments)
        for hook in self._hooks.on(trigger):
            call = self._call(tool, guarded.arguments, self._current_tasks())
            if not self._matches(hook, call):
                continue
            if hook.command:
                await self._run_guard(hook, call, guarded, validate)
            elif self._instructions.get(id(hook)) in ("read", "followed"):
                self._instructions[id(hook)] = "followed"
            else:
                self._instructions[id(hook)] = "told"
                lead = "This call did not run yet. Follow this, and repeat the call if it is right:"
                guarded.blocks.append("\n".join((lead, *agent_action_context(hook, {}))))
        return guarded

    def reads_streams_of(self, tool: str) -> bool:
        """Tell whether a hook will be sent the tool's stdout and stderr apart, unlike in V3."""
        for hook in self._hooks.on("PostToolUse"):
            from hookline.hooks.matchers import matches_tool

            dialect = self._hooks.dialect(hook)
            if hook.command and dialect != "v3" and matches_tool(hook, dialect, tool):
                return True
        return False

    async def after(
        self, tool: str, arguments: Json, result: Result, tasks_before: Sequence[Todo]
    ) -> list[str]:
        """Run the hooks that follow a call, and return what they have to tell the model."""
        call, context = self._call(tool, arguments, tasks_before), []
        for hook in self._hooks.on("PostToolUse"):
            if not self._matches(hook, call):
                continue
            fields: Json = {"tool_name": tool}
            if hook.command:
                translator = self._translator(hook)
                fields = translator.tool_fields(call)
                fields["tool_response"] = translator.tool_response(call, result)
            context += await self._observe(hook, fields, call.file)
        return context

    async def files_changed(self, changes: Sequence[tuple[Trigger, str]]) -> list[str]:
        """Run the file hooks for `changes`, and return what they have to tell the model."""
        from hookline.hooks.matchers import matches_path

        root, context = self._hooks.runner.root, []
        due = [
            (hook, path)
            for trigger, path in changes
            for hook in self._hooks.on(trigger)
            if matches_path(hook, path, root)
        ]
        for hook, path in due[:MAX_FILE_RUNS]:
            context += await self._observe(hook, {"file_path": path}, path)
        if skipped := len(due[MAX_FILE_RUNS:]):
            text = (
                f"File hooks ran {MAX_FILE_RUNS} times for one call; {skipped:,} runs are left out."
            )
            self._hooks.frontend.show(Notice(text))
        return context

    def _call(self, tool: str, arguments: Json, tasks: Sequence[Todo]) -> Call:
        return Call(tool, arguments, self._hooks.runner.root, to_builtins(tasks))

    def _matches(self, hook: Hook, call: Call) -> bool:
        from hookline.hooks.matchers import matches_subagent, matches_tool

        if call.tool == TASK_OUTCOME_TOOL:
            return False  # It only reports, and PostTaskExec hooks are told the outcome.
        if call.tool in EXPANDING_TOOLS:
            return False  # Hooks see each of the calls that it expands into.
        if call.tool == "invoke_sub_agent" and matches_subagent(hook, call.arguments["name"]):
            return True
        return matches_tool(hook, self._hooks.dialect(hook), call.tool)

    def _translator(self, hook: Hook) -> "Translator":
        from hookline.hooks.naming import translator_for

        hooks = self._hooks
        if id(hook) not in self._translators:
            self._translators[id(hook)] = translator_for(
                hook, hooks.dialect(hook), hooks.options.tool_names, hooks.runner.root
            )
        return self._translators[id(hook)]

    async def _run_guard(
        self, hook: Hook, call: Call, guarded: GuardResults, validate: Callable[[Json], Json]
    ) -> None:
        translator = self._translator(hook)
        run = await self._hooks.run(hook, translator.tool_fields(call), file=call.file)
        updated = self._record_decision(hook, run, guarded)
        if updated is None:
            return
        try:
            guarded.arguments = validate(translator.own_arguments(call, updated))
            guarded.rewritten_by = named(hook)
        except ToolError as error:
            guarded.blocks.append(f"{named(hook)} made this invalid. {error}")

    async def _observe(self, hook: Hook, fields: Json, file: str | None) -> list[str]:
        if not hook.command:
            return agent_action_context(hook, fields)
        run = await self._hooks.run(hook, fields, file=file)
        if run.exit_code != 0:
            about = f" for {short_path(Path(file), self._hooks.runner.root)}" if file else ""
            self._hooks.warn(hook, run, run.ending + about)
        return as_model_context(hook, read_answer(run.stdout).context)

    def _record_decision(self, hook: Hook, run: HookRun, guarded: GuardResults) -> Json | None:
        """Note what a guard decided, and return its `updatedInput`, if that counts."""
        answer = read_answer(run.stdout) if run.exit_code == 0 else Answer()
        reason = clipped(run.stderr if run.exit_code == 2 else answer.reason, hook)
        because = f": {reason}" if reason else "."
        guarded.context += as_model_context(hook, answer.context)
        if run.exit_code == 2 or answer.decision == "deny":
            how = " with exit code 2" if run.exit_code else ""
            guarded.blocks.append(f"{named(hook)} blocked this call{how}{because}")
        elif run.exit_code != 0 or answer.problem:
            failure = self._hooks.warn(hook, run, answer.problem)
            if self._hooks.options.fail_closed:
                guarded.blocks.append(f"Blocked, since hooks.failClosed is set. {failure}")
        else:
            guarded.allowed |= answer.decision == "allow"
            if answer.decision == "ask":
                guarded.asks.append(
                    f"the hook '{hook.name}' ({hook.place}) asks{because.rstrip('.')}"
                )
            return answer.updated_input
        return None
