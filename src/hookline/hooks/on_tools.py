"""The hooks around a tool call: before it, when it would ask, after it, and for its files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hookline.core.events import HookRun, Notice
from hookline.core.files import absolute_path, short_path
from hookline.core.text import Json
from hookline.hooks.answers import Answer, read_answer
from hookline.hooks.dialects import own_arguments, tool_fields, tool_response
from hookline.hooks.hookset import HookSet, for_the_model, instruction, named
from hookline.hooks.matchers import fits_path, fits_tool
from hookline.hooks.runner import clipped
from hookline.kiro.hooks import Hook
from hookline.kiro.mcp_names import is_mcp
from hookline.kiro.triggers import FILE_TRIGGERS, Trigger

MAX_FILE_RUNS = 200
"""For one call, since a checkout can change thousands of files."""


class Guarded(Struct):
    """What the guards made of a call."""

    arguments: Json
    blocks: list[str] = []
    asks: list[str] = []
    allowed: bool = False
    rewritten_by: str = ""
    context: list[str] = []


class ToolHooks:
    def __init__(self, hooks: HookSet) -> None:
        self._hooks = hooks
        self._instructions: dict[int, Literal["told", "read", "followed"]] = {}
        """How far each agent action that holds calls has come."""
        self.watches_files = any(map(hooks.on, FILE_TRIGGERS))

    def next_reply(self) -> None:
        """The model has now read what held its calls, which lets one reply's calls through."""
        waiting = (hook for hook, state in self._instructions.items() if state != "followed")
        self._instructions = dict.fromkeys(waiting, "read")

    async def guard(self, trigger: Trigger, tool: str, arguments: Json) -> Guarded:
        """Every guard runs, even after a block, and each sees the input as the last one left it."""
        hooks, guarded = self._hooks, Guarded(arguments)
        for hook in self._matching(trigger, tool):
            fields = self._fields(hook, tool, guarded.arguments)
            if hook.command:
                run = await hooks.run(hook, fields, file=self._file_in(guarded.arguments))
                self._heed(hook, run, tool, guarded)
            elif self._instructions.get(id(hook)) in ("read", "followed"):
                self._instructions[id(hook)] = "followed"
            else:
                self._instructions[id(hook)] = "told"
                lead = "This call did not run yet. Follow this, and repeat the call if it is right:"
                guarded.blocks.append("\n".join((lead, *instruction(hook, {}))))
        return guarded

    async def after(self, tool: str, arguments: Json, text: str, succeeded: bool) -> list[str]:
        """What the hooks have to tell the model."""
        context = []
        for hook in self._matching("PostToolUse", tool):
            dialect = self._hooks.dialect(hook)
            fields = self._fields(hook, tool, arguments)
            response = {"tool_response": tool_response(text, succeeded, dialect)}
            shown = fields | response if hook.command else {"tool_name": tool}
            context += await self._observe(hook, shown, self._file_in(arguments))
        return context

    async def files_changed(self, changes: Sequence[tuple[Trigger, str]]) -> list[str]:
        root, context = self._hooks.runner.root, []
        due = [
            (h, p)
            for trigger, p in changes
            for h in self._hooks.on(trigger)
            if fits_path(h, p, root)
        ]
        for hook, path in due[:MAX_FILE_RUNS]:
            context += await self._observe(hook, {"file_path": path}, path)
        if skipped := len(due[MAX_FILE_RUNS:]):
            text = (
                f"File hooks ran {MAX_FILE_RUNS} times for one call; {skipped:,} runs are left out."
            )
            self._hooks.frontend.show(Notice(text))
        return context

    def _matching(self, trigger: Trigger, tool: str) -> list[Hook]:
        return [h for h in self._hooks.on(trigger) if fits_tool(h, self._hooks.dialect(h), tool)]

    def _fields(self, hook: Hook, tool: str, arguments: Json) -> Json:
        dialect = self._hooks.dialect(hook)
        if dialect == "v3" and not is_mcp(tool) and (file := self._file_in(arguments)):
            arguments = arguments | {"path": file}  # Kiro V3's guards test for `*/tests/*`.
        return tool_fields(tool, arguments, dialect)

    def _file_in(self, arguments: Json) -> str | None:
        path = arguments.get("path")
        return str(absolute_path(path, self._hooks.runner.root)) if isinstance(path, str) else None

    async def _observe(self, hook: Hook, fields: Json, file: str | None) -> list[str]:
        if not hook.command:
            return instruction(hook, fields)
        run = await self._hooks.run(hook, fields, file=file)
        if run.exit_code != 0:
            about = f" for {short_path(Path(file), self._hooks.runner.root)}" if file else ""
            self._hooks.warn(hook, run, run.ending + about)
        return for_the_model(hook, read_answer(run.stdout).context)

    def _heed(self, hook: Hook, run: HookRun, tool: str, guarded: Guarded) -> None:
        answer = read_answer(run.stdout) if run.exit_code == 0 else Answer()
        reason = clipped(run.stderr if run.exit_code == 2 else answer.reason, hook)
        because = f": {reason}" if reason else "."
        guarded.context += for_the_model(hook, answer.context)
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
            if answer.updated_input is not None:
                dialect, before = self._hooks.dialect(hook), guarded.arguments
                guarded.arguments = own_arguments(tool, answer.updated_input, before, dialect)
                guarded.rewritten_by = named(hook)
