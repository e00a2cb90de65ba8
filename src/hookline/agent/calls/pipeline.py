"""The one road for every tool call: validate, guard, decide, run, bound, record, post-hooks."""

import asyncio
import json
import os
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

from hookline.agent.calls.approval import Gate
from hookline.agent.calls.call_context import RunningCall
from hookline.agent.calls.file_watch import FileWatch
from hookline.agent.calls.validation import (
    ValidCall,
    as_requested,
    decode_arguments,
    find_tool,
    validated,
)
from hookline.agent.context.context import Context
from hookline.agent.transcript import Transcript
from hookline.core.capture import OutputStore
from hookline.core.errors import ToolError
from hookline.core.events import Frontend, Notice, ToolFinished, ToolRequested, ToolStarted
from hookline.core.files import short_path
from hookline.core.messages import Prompt, Text, ToolCall, ToolResult, ToolStatus
from hookline.core.text import Json
from hookline.core.tool import Access, AnyTool, Capability, InterruptedCallError, ToolOutput
from hookline.hooks.dialects.call import Result
from hookline.sessions.records import CallStarted

_APPLY_NOW = "These instructions apply to files that you have just used:"


class ToolPipeline:
    """Whatever happens on it, each call ends with exactly one result in the transcript."""

    def __init__(
        self,
        tools: Mapping[str, AnyTool],
        gate: Gate,
        context: Context,
        transcript: Transcript,
        frontend: Frontend,
        outputs: OutputStore,
    ) -> None:
        self.root = context.sources.homes.root
        self.outputs = outputs
        self._tools = tools
        self._gate = gate
        self._paths = gate.policy.paths()
        self._context = context
        self._transcript = transcript
        self._frontend = frontend
        self._results: dict[str, ToolResult] = {}
        self._announced: set[str] = set()
        self._outer_of: dict[str, str] = {}
        """For a call that a tool made, the model's call. Only the model's are in the transcript."""
        self._files_used: list[Path] = []
        self._from_hooks: list[str] = []

    async def run(self, calls: Sequence[ToolCall]) -> list[ToolResult]:
        """Calls run in order, but neighbours that only read, or only delegate, run together."""
        self._results = {}
        self._announced = set()
        self._outer_of = {}
        self._gate.hooks.next_reply()
        try:
            for together, neighbours in groupby(calls, self._runs_together):
                for batch in [list(neighbours)] if together else [[call] for call in neighbours]:
                    await self._run_batch([v for call in batch if (v := await self._clear(call))])
        except asyncio.CancelledError:
            unanswered = [call for call in calls if call.id not in self._results]
            self.skip(unanswered, "The user interrupted the turn, so this call did not run.")
            raise
        self._add_context()
        return [self._results[call.id] for call in calls]

    def skip(self, calls: Sequence[ToolCall], why: str) -> list[ToolResult]:
        return [self._finish(call, "not_run", ToolOutput(why)) for call in calls]

    def hidden_in(self, folder: str, names: Sequence[str]) -> set[str]:
        if not self._paths.may_guard_reading(folder, names):
            return set()
        paths = (os.path.join(folder, name) for name in names)
        return {path for path in paths if self._gate.policy.hiding(path, self._paths)}

    def _runs_together(self, call: ToolCall) -> bool:
        return call.name in self._tools and self._tools[call.name].runs_together

    async def _call_within(self, outer: str, tool: AnyTool, given: Json) -> ToolResult:
        call = ToolCall(f"{outer}.{len(self._outer_of) + 1}", tool.name, json.dumps(given))
        self._outer_of[call.id] = outer
        if valid := await self._clear(call, tool):
            await self._run_batch([valid])
        return self._results[call.id]

    async def _clear(self, call: ToolCall, tool: AnyTool | None = None) -> ValidCall | None:
        """The call as it may run, or else None, and then it has its result."""
        status: ToolStatus = "invalid"
        try:
            tool = tool or find_tool(call.name, self._tools)
            valid = validated(call, tool, decode_arguments(call.arguments), self)
            self._announce(call, valid)
            status = "failed"
            verdict = await self._gate.verdict(valid, self)
            self._from_hooks += verdict.context
            if not (refusal := await self._gate.refusal(verdict, self)):
                return verdict.valid
            self._finish(call, "refused", ToolOutput(refusal))
        except (ToolError, OSError) as error:
            self._finish(call, status, self._failure(error))
        return None

    async def _run_batch(self, batch: Sequence[ValidCall]) -> None:
        hooks, self._paths = self._gate.hooks, self._gate.policy.paths()
        watches = [FileWatch(valid, hooks, self.root) for valid in batch]
        for watch in watches:
            await watch.start()
        outputs = []
        for ending in await asyncio.gather(*map(self._execute, batch), return_exceptions=True):
            if isinstance(ending, BaseException):
                raise ending
            outputs.append(ending)
        for valid, watch, output in zip(batch, watches, outputs, strict=True):
            result, changes = self._results[valid.call.id], await watch.changes()
            told = Result(result.text, result.status == "ok", output.data)
            self._from_hooks += await hooks.after(valid.tool.name, valid.given, told)
            self._from_hooks += await hooks.files_changed(changes)

    async def _execute(self, valid: ValidCall) -> ToolOutput:
        call = valid.call
        if call.id not in self._outer_of:
            self._transcript.add(CallStarted(call.id))
        self._frontend.show(ToolStarted(call.id))
        running = RunningCall(
            call.id,
            self,
            self._frontend,
            self._gate.policy,
            self._call_within,
            separates_streams=self._gate.hooks.reads_streams_of(valid.tool.name),
        )
        try:
            output = await valid.tool.run(valid.args, running)
        except (ToolError, OSError) as error:
            output = self._failure(error)
        except asyncio.CancelledError as cancellation:
            printed = cancellation.output if isinstance(cancellation, InterruptedCallError) else ""
            text = f"{printed.rstrip()}\n[The user interrupted this call after it had started.]"
            self._finish(call, "interrupted", ToolOutput(text.lstrip("\n")))
            raise
        paths = (Path(a.resource) for a in valid.accesses if a.capability.startswith("fs_"))
        self._files_used += filter(os.path.isfile, paths)
        if output.failed:
            self._finish(call, "refused" if output.refused else "failed", output)
        else:
            self._finish(call, "ok", output, valid.accesses)
        return output

    def _add_context(self) -> None:
        """It follows the last result, since nothing may come between a call and its result."""
        files = self._files_used
        said = self._from_hooks
        self._files_used = []
        self._from_hooks = []
        if text := self._context.for_files(files):
            self._transcript.add(Prompt((Text(_APPLY_NOW), Text(text)), source="context"))
        if said:
            text = self.outputs.bound("\n\n".join(dict.fromkeys(said)))
            self._transcript.add(Prompt((Text(text),), source="hook"))
        for warning in self._context.take_warnings():
            self._frontend.show(Notice(warning))

    def _failure(self, error: ToolError | OSError) -> ToolOutput:
        if isinstance(error, OSError) and isinstance(error.filename, str | Path):
            name = short_path(Path(error.filename), self.root)
            return ToolOutput(f"{name}: {error.strerror}.", failed=True)
        return ToolOutput(str(error), failed=True)

    def _announce(self, call: ToolCall, valid: ValidCall) -> None:
        self._announced.add(call.id)
        capability = valid.accesses[0].capability if valid.accesses else None
        self._frontend.show(ToolRequested(call.id, call.name, valid.title, valid.given, capability))

    def _finish(
        self, call: ToolCall, status: ToolStatus, output: ToolOutput, made: Sequence[Access] = ()
    ) -> ToolResult:
        if call.id not in self._announced:
            self._frontend.show(as_requested(call))
        text = self.outputs.bound(output.text)
        inner = (r for id, r in self._results.items() if self._outer_of.get(id) == call.id)
        changed = (*self._files_in(made, "fs_write"), *(path for r in inner for path in r.changed))
        files = self._files_in(made, "fs_read"), changed
        result = ToolResult(call.id, call.name, status, text, output.images, *files)
        self._results[call.id] = result
        if call.id not in self._outer_of:
            self._transcript.add(result)
        change = output.change and output.change.masked(self.outputs.secrets)
        self._frontend.show(ToolFinished(result, change, output.is_silent))
        return result

    def _files_in(self, accesses: Sequence[Access], capability: Capability) -> tuple[str, ...]:
        paths = (Path(access.resource) for access in accesses if access.capability == capability)
        return tuple(short_path(path, self.root) for path in paths if not os.path.isdir(path))
