"""The first half of the pipeline, which takes calls from the model's text to their approval."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from hookline.agent.calls.approval import Gate, Verdict
from hookline.agent.calls.call_context import CallEnvironment
from hookline.agent.calls.failures import CALL_ERRORS, failure
from hookline.agent.calls.observers import CallObserver
from hookline.agent.calls.results import CallRecorder
from hookline.agent.calls.translation import translate
from hookline.agent.calls.validation import (
    ValidCall,
    changes_of,
    decode_arguments,
    validated,
)
from hookline.core.errors import ToolCrashError
from hookline.core.messages import ToolCall, ToolStatus
from hookline.core.tool import (
    AnyTool,
    Change,
    ToolOutput,
)


class Admission:
    """Validates calls, has them judged, and gets the user's approval where that is needed."""

    def __init__(
        self,
        tools: Mapping[str, AnyTool],
        gate: Gate,
        environment: CallEnvironment,
        observers: Sequence[CallObserver],
        record: CallRecorder,
    ) -> None:
        self._tools = tools
        self._gate = gate
        self._environment = environment
        self._observers = observers
        self._record = record

    async def approve_all(
        self, calls: Sequence[tuple[ToolCall, AnyTool | None]]
    ) -> list[ValidCall]:
        """Return all the calls, ready to run, or none. A call that is at fault gets its result.

        The user is asked about a call only when the guards and rules have refused none of them.
        """
        verdicts = [await self._judge(call, tool) for call, tool in calls]
        passed = [verdict for verdict in verdicts if verdict]
        if len(passed) < len(calls):
            return []
        batch = [verdict.valid for verdict in passed]
        previews: Sequence[Change | None] = [None] * len(batch)
        changes = changes_of(batch)
        if changes and any(verdict.is_shown for verdict in passed):
            try:
                previews = await self._environment.editor.preview(changes)
            except CALL_ERRORS as error:
                self._record.fail_edits(batch, error)
                return []
        for verdict, preview in zip(passed, previews, strict=True):
            try:
                refusal = await self._gate.confirm(verdict, preview)
            except OSError as error:
                self._record.finish(verdict.valid.call, "failed", failure(error, self._environment))
                return []
            if refusal:
                self._record.finish(verdict.valid.call, "refused", ToolOutput(refusal))
                return []
        return batch

    async def _judge(self, call: ToolCall, tool: AnyTool | None) -> Verdict | None:
        """Validate a call and put it to the guards and rules. If it may not run, finish it."""
        status: ToolStatus = "invalid"
        try:
            if tool:
                given = decode_arguments(call.arguments)
            else:
                name, tool, given = translate(call, self._tools)
                call = replace(call, name=name)
            valid = validated(call, tool, given, self._environment)
            self._record.announce(valid)
            status = "failed"
            verdict = await self._gate.verdict(valid, self._environment)
        except CALL_ERRORS as error:
            status = "failed" if isinstance(error, ToolCrashError) else status
            self._record.finish(call, status, failure(error, self._environment))
            return None
        for observer in self._observers:
            observer.judged(verdict)
        if refusal := self._gate.refusal(verdict):
            self._record.finish(call, "refused", ToolOutput(refusal))
            return None
        return verdict
