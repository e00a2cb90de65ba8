"""Records how each call of one reply went, for the transcript and for the front end."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from hookline.agent.calls.call_context import CallEnvironment
from hookline.agent.calls.failures import failure
from hookline.agent.calls.file_editor import ChangeError
from hookline.agent.calls.validation import ValidCall, as_requested
from hookline.agent.transcript import Transcript
from hookline.core.events import ToolFinished, ToolRequested, ToolStarted
from hookline.core.files import short_path
from hookline.core.messages import ToolCall, ToolResult, ToolStatus
from hookline.core.text import Json
from hookline.core.tool import Access, Capability, ToolOutput
from hookline.sessions.records import CallStarted


class CallRecorder:
    """Announces, starts and finishes the calls of one reply.

    The front end sees every call. The transcript gets only the model's own, and not the nested
    calls that a tool makes.
    """

    def __init__(self, environment: CallEnvironment, transcript: Transcript) -> None:
        self.results: dict[str, ToolResult] = {}
        self._environment = environment
        self._show = environment.frontend.show
        self._transcript = transcript
        self._announced: dict[str, ToolRequested] = {}
        self._outer_ids: dict[str, str] = {}
        """For the id of each nested call, the id of the call that made it."""
        self._warnings: dict[str, list[str]] = {}
        """For the id of a call, the warnings of its nested calls."""

    def next_reply(self) -> None:
        self.results.clear()
        self._announced.clear()
        self._outer_ids.clear()
        self._warnings.clear()

    def nested_call(self, outer_id: str, tool_name: str, given: Json) -> ToolCall:
        call = ToolCall(f"{outer_id}.{len(self._outer_ids) + 1}", tool_name, json.dumps(given))
        self._outer_ids[call.id] = outer_id
        return call

    def announce(self, valid: ValidCall) -> None:
        call = valid.call
        capability = valid.accesses[0].capability if valid.accesses else None
        paths = tuple(Path(a.resource) for a in valid.accesses if a.capability.startswith("fs_"))
        self._announced[call.id] = ToolRequested(
            call.id, call.name, valid.title, valid.given, capability, valid.tool.name, paths
        )
        self._show(self._announced[call.id])

    def start(self, call: ToolCall) -> None:
        if call.id not in self._outer_ids:
            self._transcript.add(CallStarted(call.id))
        self._show(ToolStarted(call.id))

    def finish(
        self, call: ToolCall, status: ToolStatus, output: ToolOutput, made: Sequence[Access] = ()
    ) -> ToolResult:
        """Give a call its result. `made` holds the accesses of a call that has run."""
        if not (request := self._announced.get(call.id)):
            self._show(as_requested(call))
        outputs = self._environment.outputs
        succeeded = made if status == "ok" else ()
        changed = self._files_in(succeeded, "fs_write")
        paths = (Path(access.resource) for access in made if access.capability.startswith("fs_"))
        seen = self._environment.seen_files.digests_of(paths)
        for call_id, nested in self.results.items():
            if self._outer_ids.get(call_id) == call.id:
                changed += nested.changed
                seen |= nested.seen
        text, read = (
            outputs.bound(self._with_warnings(call, output)),
            self._files_in(succeeded, "fs_read"),
        )
        result = ToolResult(
            call.id,
            call.name,
            status,
            text,
            output.images,
            read,
            changed,
            seen,
            output.follows_a_job,
            title=request.title if request else "",
            tool=request.tool if request and request.tool != call.name else "",
        )
        self.results[call.id] = result
        if call.id not in self._outer_ids:
            self._transcript.add(result)
        change = output.change and output.change.masked(outputs.secrets)
        self._show(ToolFinished(result, change, output.is_silent))
        return result

    def fail_edits(self, batch: Sequence[ValidCall], error: Exception) -> None:
        """Finish the one edit of a batch that caused `error`."""
        at_fault = batch[error.index if isinstance(error, ChangeError) else 0]
        self.finish(at_fault.call, "failed", failure(error, self._environment))

    def interrupt(self, call: ToolCall, printed: str = "") -> None:
        text = f"{printed.rstrip()}\n[The user interrupted this call after it had started.]"
        self.finish(call, "interrupted", ToolOutput(text.lstrip("\n")))

    def skip_unfinished(self, calls: Sequence[ToolCall], why: str) -> None:
        for call in calls:
            if call.id not in self.results:
                self.finish(call, "not_run", ToolOutput(why))

    def _with_warnings(self, call: ToolCall, output: ToolOutput) -> str:
        warnings = [*self._warnings.pop(call.id, ()), *filter(None, [output.warning])]
        if outer_id := self._outer_ids.get(call.id):
            self._warnings.setdefault(outer_id, []).extend(warnings)
        return "\n".join((output.text, *(one for one in warnings if one not in output.text)))

    def _files_in(self, accesses: Sequence[Access], capability: Capability) -> tuple[str, ...]:
        root = self._environment.root
        paths = (Path(access.resource) for access in accesses if access.capability == capability)
        return tuple(short_path(path, root) for path in paths if not os.path.isdir(path))
