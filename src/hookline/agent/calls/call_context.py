"""What a tool can reach: `CallEnvironment` before its call runs, and `RunningCall` meanwhile."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from hookline.agent.calls.file_editor import FileEditor
from hookline.agent.calls.processes import ToolProcesses
from hookline.agent.changes.agent_changes import AgentChanges
from hookline.core.buffers import Buffers
from hookline.core.capture import OutputStore
from hookline.core.events import ToolProgress
from hookline.core.file_writer import FileWriter
from hookline.core.frontend import Frontend
from hookline.core.messages import ToolResult
from hookline.core.pipes import Sink
from hookline.core.process import Child
from hookline.core.text import Json
from hookline.core.tool import AnyTool, EditCall, FileChange, ToolOutput
from hookline.core.tool_data import CommandResult
from hookline.policy.policy import Policy
from hookline.tools.files.seen import SeenFiles


class CallEnvironment:
    """What all the calls of one agent share. Tools see it as a `ToolContext`."""

    def __init__(
        self,
        root: Path,
        outputs: OutputStore,
        policy: Policy,
        frontend: Frontend,
        processes: ToolProcesses,
        seen_files: SeenFiles,
        writer: FileWriter,
        changes: AgentChanges,
        buffers: Buffers | None = None,
    ) -> None:
        self.changes = changes
        self.root = root
        self.outputs = outputs
        self.policy = policy
        self.frontend = frontend
        self.processes = processes
        self.seen_files = seen_files
        self.editor = FileEditor(
            root, seen_files, outputs.secrets, writer, changes.editing, buffers
        )
        self._paths = policy.paths()

    def refresh_rules(self) -> None:
        """Take up the path rules as they are now, since an approval may have added one."""
        self._paths = self.policy.paths()

    def hidden_in(self, folder: str, names: Sequence[str]) -> set[str]:
        return self.policy.hidden_in(self._paths, folder, names)


class NestedCalls(Protocol):
    """The part of the pipeline that runs the calls which a tool makes itself."""

    async def run_nested(self, outer_id: str, tool: AnyTool, given: Json) -> ToolResult: ...

    async def run_edits(self, outer_id: str, edits: Sequence[EditCall]) -> list[ToolResult]: ...


class RunningCall:
    """One call while it runs. Tools see it as a `RunContext`, which documents its methods."""

    def __init__(
        self,
        call_id: str,
        environment: CallEnvironment,
        pipeline: NestedCalls,
        *,
        separates_streams: bool,
    ) -> None:
        self.separates_streams = separates_streams
        self.root = environment.root
        self.outputs = environment.outputs
        self.hidden_in = environment.hidden_in
        self.call_id = call_id
        self._environment = environment
        self._pipeline = pipeline
        self._children: list[Child] = []
        self._ran_unconfined = False

    def report(self, text: str, tail: str = "") -> None:
        mask = self.outputs.secrets.mask
        self._environment.frontend.show(ToolProgress(self.call_id, mask(text), mask(tail)))

    def is_named_in_a_rule(self, url: str) -> bool:
        return self._environment.policy.names_host_of(url)

    async def spawn(
        self,
        argv: Sequence[str],
        *,
        sink: Sink,
        error_sink: Sink | None = None,
        stdin: bytes | None = None,
        cwd: Path | None = None,
        tty: bool = False,
        unsandboxed: bool = False,
    ) -> Child:
        policy = self._environment.policy
        is_confined = policy.session.is_sandboxed and not unsandboxed
        self._ran_unconfined |= not is_confined
        child = await self._environment.processes.start(
            argv,
            cwd=cwd or self.root,
            sink=sink,
            error_sink=error_sink,
            stdin=stdin,
            tty=tty,
            confined_by=policy if is_confined else None,
        )
        self._children.append(child)
        return child

    def keep_running(self, child: Child) -> None:
        self._children.remove(child)

    async def apply(self, changes: Sequence[FileChange]) -> list[ToolOutput]:
        if sandbox := self._environment.processes.sandbox:
            sandbox.approve(change.path for change in changes)
        return await self._environment.editor.apply(changes)

    async def call(self, tool: AnyTool, given: Json) -> ToolResult:
        return await self._pipeline.run_nested(self.call_id, tool, given)

    async def expand(self, edits: Sequence[EditCall]) -> list[ToolResult]:
        return await self._pipeline.run_edits(self.call_id, edits)

    async def with_sandbox_notes(self, output: ToolOutput) -> ToolOutput:
        """Have the sandbox move away protected files that a command made, and add its notes."""
        sandbox = self._environment.processes.sandbox
        if not sandbox:
            return output
        result = output.data if isinstance(output.data, CommandResult) else None
        await sandbox.inspect(approves=bool(result) and self._ran_unconfined)
        notes = sandbox.take_notices()
        is_confined = self._environment.policy.session.is_sandboxed and not self._ran_unconfined
        if result and output.failed and is_confined:
            can_approve = self._environment.frontend.can_approve
            notes.append(sandbox.note(result.output, can_approve=can_approve))
        return replace(output, text="\n".join([output.text, *(f"[{note}]" for note in notes)]))

    async def aclose(self) -> None:
        """End the processes that the call started and did not keep."""
        await asyncio.gather(*(child.kill() for child in self._children if not child.is_stopped))
