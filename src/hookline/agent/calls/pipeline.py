"""The pipeline of every tool call: validate, judge, ask, run, record, and tell the observers."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from itertools import groupby, product

from hookline.agent.calls.admission import Admission
from hookline.agent.calls.approval import Gate
from hookline.agent.calls.call_context import CallEnvironment, RunningCall
from hookline.agent.calls.failures import CALL_ERRORS, failure, tool_code
from hookline.agent.calls.observers import CallObserver, FinishedCall
from hookline.agent.calls.results import CallRecorder
from hookline.agent.calls.translation import tool_meant
from hookline.agent.calls.validation import (
    ValidCall,
    changes_of,
)
from hookline.agent.transcript import Transcript
from hookline.core.messages import ToolCall, ToolResult
from hookline.core.text import Json
from hookline.core.tool import (
    AnyTool,
    EditCall,
    InterruptedCallError,
    ToolOutput,
)

_INTERRUPTED = "The user interrupted the turn, so this call did not run."
_MESSAGE_WAITING = "The user sent a message before this call started, so it did not run."
_ANOTHER_FAILED = "It was not made, since another change of the same call could not be."


class ToolPipeline:
    """Runs an agent's tool calls. Whatever happens, each call ends with exactly one result."""

    def __init__(
        self,
        tools: Mapping[str, AnyTool],
        gate: Gate,
        environment: CallEnvironment,
        transcript: Transcript,
        observers: Sequence[CallObserver],
    ) -> None:
        self.environment = environment
        self.tool_names = tools.keys()
        self._tools = tools
        self._gate = gate
        self._observers = observers
        self._record = CallRecorder(environment, transcript)
        self._admission = Admission(tools, gate, environment, observers, self._record)

    async def run(
        self, calls: Sequence[ToolCall], has_message: Callable[[], bool]
    ) -> list[ToolResult]:
        """Run a reply's calls in order. Neighbours that only read or delegate run together.

        No call starts once `has_message` says that the user has written, so the model reads first.
        """
        self._record.next_reply()
        for observer in self._observers:
            observer.before_reply()
        try:
            await self._run_in_order(calls, has_message)
        except asyncio.CancelledError:
            self._record.skip_unfinished(calls, _INTERRUPTED)
            raise
        for observer in self._observers:
            await observer.after_reply()
        return [self._record.results[call.id] for call in calls]

    def skip(self, calls: Sequence[ToolCall], why: str) -> list[ToolResult]:
        """Give each of a reply's calls a result that says why it did not run."""
        self._record.next_reply()
        return [self._record.finish(call, "not_run", ToolOutput(why)) for call in calls]

    async def run_nested(self, outer_id: str, tool: AnyTool, given: Json) -> ToolResult:
        """Run a call that the tool of the call `outer_id` makes."""
        call = self._record.nested_call(outer_id, tool.name, given)
        await self._observed(await self._admission.approve_all([(call, tool)]), self._execute_each)
        return self._record.results[call.id]

    async def run_edits(self, outer_id: str, edits: Sequence[EditCall]) -> list[ToolResult]:
        """Run the edits that the call `outer_id` expands into, all of them or none."""
        calls = [self._record.nested_call(outer_id, tool.name, given) for tool, given in edits]
        tools = (tool for tool, _ in edits)
        try:
            approved = await self._admission.approve_all(list(zip(calls, tools, strict=True)))
            await self._observed(approved, self._apply_as_one)
        except asyncio.CancelledError:
            for call in calls:
                if call.id not in self._record.results:
                    self._record.interrupt(call)
            raise
        self._record.skip_unfinished(calls, _ANOTHER_FAILED)
        return [self._record.results[call.id] for call in calls]

    async def _run_in_order(
        self, calls: Sequence[ToolCall], has_message: Callable[[], bool]
    ) -> None:
        for together, neighbours in groupby(calls, self._runs_together):
            for batch in [list(neighbours)] if together else [[call] for call in neighbours]:
                approved = []
                for call in batch:
                    if not has_message():
                        approved += await self._admission.approve_all([(call, None)])
                if has_message():
                    self._record.skip_unfinished(calls, _MESSAGE_WAITING)
                    return
                await self._observed(approved, self._execute_each)

    def _runs_together(self, call: ToolCall) -> bool:
        tool = tool_meant(call.name, self._tools)
        return tool is not None and tool.runs_together

    async def _observed(
        self,
        batch: Sequence[ValidCall],
        execute: Callable[[Sequence[ValidCall]], Awaitable[list[ToolOutput]]],
    ) -> None:
        if not batch:
            return
        self.environment.refresh_rules()
        for valid, observer in product(batch, self._observers):
            await observer.before_call(valid)
        finished = [
            FinishedCall(valid, output, self._record.results[valid.call.id], valid is batch[-1])
            for valid, output in zip(batch, await execute(batch), strict=True)
        ]
        for call, observer in product(finished, self._observers):
            await observer.inspect(call)
        for call, observer in product(finished, self._observers):
            await observer.after_call(call)

    async def _execute_each(self, batch: Sequence[ValidCall]) -> list[ToolOutput]:
        outputs = []
        for ending in await asyncio.gather(*map(self._execute, batch), return_exceptions=True):
            if isinstance(ending, BaseException):
                raise ending
            outputs.append(ending)
        return outputs

    async def _execute(self, valid: ValidCall) -> ToolOutput:
        self._record.start(valid.call)
        separates = self._gate.hooks.reads_streams_of(valid.tool.name)
        changes = self.environment.changes
        running = RunningCall(valid.call.id, self.environment, self, separates_streams=separates)
        try:
            async with changes.calling(valid.call.id, valid.accesses), aclosing(running):
                with tool_code():
                    output = await valid.tool.run(valid.args, running)
            output = await running.with_sandbox_notes(output)
        except CALL_ERRORS as error:
            output = failure(error, self.environment)
        except asyncio.CancelledError as cancellation:
            printed = cancellation.output if isinstance(cancellation, InterruptedCallError) else ""
            self._record.interrupt(valid.call, printed)
            raise
        self._record.finish(valid.call, output.status, output, valid.accesses)
        return output

    async def _apply_as_one(self, batch: Sequence[ValidCall]) -> list[ToolOutput]:
        for valid in batch:
            self._record.start(valid.call)
        try:
            outputs = await self.environment.editor.apply(changes_of(batch))
        except CALL_ERRORS as error:
            self._record.fail_edits(batch, error)
            self._record.skip_unfinished([valid.call for valid in batch], _ANOTHER_FAILED)
            return [ToolOutput(str(error), failed=True)] * len(batch)
        for valid, output in zip(batch, outputs, strict=True):
            self._record.finish(valid.call, "ok", output, valid.accesses)
        return outputs
