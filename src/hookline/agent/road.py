"""The one road for every tool call: validate, decide, ask, run, bound the output, record."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

from hookline.agent.arguments import decode_arguments, find_tool, typed_arguments
from hookline.agent.context.context import Context
from hookline.agent.gate import Gate, ValidCall
from hookline.agent.transcript import Transcript
from hookline.core.capture import OutputStore
from hookline.core.errors import ToolError
from hookline.core.events import (
    Frontend,
    Notice,
    ToolFinished,
    ToolRequested,
    ToolStarted,
)
from hookline.core.files import short_path
from hookline.core.messages import Prompt, Text, ToolCall, ToolResult, ToolStatus
from hookline.core.text import Json
from hookline.core.tool import Access, AnyTool, InterruptedCallError, ToolOutput
from hookline.sessions.records import CallStarted


class ToolRoad:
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
        self._files: list[Path] = []
        self._transcript = transcript
        self._frontend = frontend
        self._results: dict[str, ToolResult] = {}
        self._announced: set[str] = set()

    async def run(self, calls: Sequence[ToolCall]) -> list[ToolResult]:
        """Calls run in order, but neighbours that only read run together."""
        self._results, self._announced = {}, set()
        try:
            for together, batch in groupby(calls, self._only_reads):
                if together:
                    await self._run_together([await self._clear(call) for call in batch])
                else:
                    for call in batch:
                        await self._execute(await self._clear(call))
        except asyncio.CancelledError:
            unanswered = [call for call in calls if call.id not in self._results]
            self.skip(unanswered, "The user interrupted the turn, so this call did not run.")
            raise
        self._add_instructions()
        return [self._results[call.id] for call in calls]

    def skip(self, calls: Sequence[ToolCall], why: str) -> list[ToolResult]:
        return [self._finish(call, "not_run", ToolOutput(why)) for call in calls]

    def hides(self, path: str) -> bool:
        return self._gate.policy.hiding(path, self._paths) is not None

    def _add_instructions(self) -> None:
        files, self._files = self._files, []
        if text := self._context.for_files(files):
            lead = Text("These instructions apply to files that you have just used:")
            self._transcript.add(Prompt((lead, Text(text)), source="context"))
        for warning in self._context.take_warnings():
            self._frontend.show(Notice(warning))

    def _only_reads(self, call: ToolCall) -> bool:
        return call.name in self._tools and self._tools[call.name].read_only

    async def _clear(self, call: ToolCall) -> ValidCall | None:
        try:
            tool = find_tool(call.name, self._tools)
            given = decode_arguments(call.arguments)
            args = typed_arguments(tool, given)
            accesses = tool.touches(args, self)
        except (ToolError, OSError) as error:
            self._finish(call, "invalid", self._failure(error))
            return None
        self._announce(call, tool.title(args), given, accesses)
        cleared = ValidCall(call, tool, args, accesses)
        try:
            refusal = await self._gate.refusal(cleared, lambda: tool.preview(args, self))
        except (ToolError, OSError) as error:
            self._finish(call, "failed", self._failure(error))
            return None
        if refusal:
            self._finish(call, "refused", ToolOutput(refusal))
            return None
        return cleared

    async def _run_together(self, batch: Sequence[ValidCall | None]) -> None:
        failures = await asyncio.gather(*map(self._execute, batch), return_exceptions=True)
        for failure in filter(None, failures):
            raise failure

    async def _execute(self, cleared: ValidCall | None) -> None:
        if cleared is None:
            return
        await asyncio.sleep(0)  # Edits never wait, so this is where Ctrl-C stops a run of them.
        call, self._paths = cleared.call, self._gate.policy.paths()
        self._transcript.add(CallStarted(call.id))
        self._frontend.show(ToolStarted(call.id))
        try:
            output = await cleared.tool.run(cleared.args, self)
        except (ToolError, OSError) as error:
            output = self._failure(error)
        except asyncio.CancelledError as cancellation:
            printed = cancellation.output if isinstance(cancellation, InterruptedCallError) else ""
            text = f"{printed.rstrip()}\n[The user interrupted this call after it had started.]"
            self._finish(call, "interrupted", ToolOutput(text.lstrip("\n")))
            raise
        paths = (Path(a.resource) for a in cleared.accesses if a.capability.startswith("fs_"))
        self._files += filter(os.path.isfile, paths)
        self._finish(call, "failed" if output.failed else "ok", output)

    def _failure(self, error: ToolError | OSError) -> ToolOutput:
        if isinstance(error, OSError) and isinstance(error.filename, str | Path):
            name = short_path(Path(error.filename), self.root)
            return ToolOutput(f"{name}: {error.strerror}.", failed=True)
        return ToolOutput(str(error), failed=True)

    def _announce(
        self, call: ToolCall, title: str, given: Json, accesses: Sequence[Access]
    ) -> None:
        self._announced.add(call.id)
        capability = accesses[0].capability if accesses else None
        self._frontend.show(ToolRequested(call.id, call.name, title, given, capability))

    def _finish(self, call: ToolCall, status: ToolStatus, output: ToolOutput) -> ToolResult:
        if call.id not in self._announced:
            self._announce(call, call.name, {}, ())
        text = self.outputs.bound(output.text)
        result = ToolResult(call.id, call.name, status, text, output.images)
        self._results[call.id] = result
        self._transcript.add(result)
        self._frontend.show(ToolFinished(result, output.change))
        return result
