"""The tool that runs a command, and how a command's output is reported."""

import asyncio
from collections.abc import Callable
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from hookline.core.errors import ToolError
from hookline.core.files import absolute_path
from hookline.core.lazy_pattern import LazyPattern
from hookline.core.messages import ToolSpec
from hookline.core.tool import (
    Access,
    Arguments,
    InterruptedCallError,
    RunContext,
    Tool,
    ToolContext,
    ToolOutput,
)
from hookline.core.tool_data import CommandResult
from hookline.tools.shell.jobs import Job, Jobs, start_job

LONGEST_TIMEOUT_SECONDS = 3600
MAX_COMMAND_BYTES = 120_000  # Linux refuses an argument over 128 KiB.
_BARE_SHELL = LazyPattern(r"(/usr)?(/bin/)?(ba|da)?sh( +(-i|--norc|--noprofile))*")
_IN_A_SANDBOX = (
    "It runs in a sandbox, which limits files and the network. "
    "Set unsandboxed only if the work needs what is closed; the user is then asked."
)
_SECONDS_FOR_STRAGGLERS = 0.05
_SECONDS_TO_FAIL_EARLY = 0.2
_SECONDS_UNTIL_A_JOB = 120.0
_SECONDS_FOR_A_FIRST_PROMPT = 2.0
_SECONDS_OF_QUIET_AT_A_PROMPT = 1.0


class BashArguments(Arguments, frozen=True):
    command: Annotated[str, Meta(min_length=1)]
    cwd: str = "."
    timeout: Annotated[float, Meta(gt=0, description="Seconds")] | None = None
    run_in_background: bool = False
    tty: bool = False
    unsandboxed: bool = False


class ExecuteBash(Tool[BashArguments]):
    """Runs a command, and waits for it or leaves it running as a job."""

    name = "execute_bash"
    description = (
        "Run a command in a new bash, with no stdin unless tty is set. "
        "For a server or a watcher, set run_in_background."
    )
    arguments = BashArguments

    def __init__(self, jobs: Jobs, is_sandboxed: Callable[[], bool]) -> None:
        """`is_sandboxed` tells whether the sandbox is on, which can change during a turn."""
        self._jobs = jobs
        self._is_sandboxed = is_sandboxed

    def spec(self) -> ToolSpec:
        spec = super().spec()
        if self._is_sandboxed():
            return replace(spec, description=f"{spec.description} {_IN_A_SANDBOX}")
        del spec.schema["properties"]["unsandboxed"]
        return spec

    def title(self, args: BashArguments) -> str:
        verb = "Run outside the sandbox:" if args.unsandboxed and self._is_sandboxed() else "Run"
        return f"{verb} {args.command}" + ("" if args.cwd == "." else f" (in {args.cwd})")

    def touches(self, args: BashArguments, context: ToolContext) -> list[Access]:
        cwd = absolute_path(args.cwd, context.root)
        if not cwd.is_dir():
            raise ToolError(f"cwd must be a folder, and {args.cwd} is not one.")
        if len(args.command.encode(errors="replace")) > MAX_COMMAND_BYTES:
            raise ToolError("The command is too long. Write it to a file, and run that.")
        opens_a_shell = args.tty and bool(_BARE_SHELL.fullmatch(args.command))
        return [
            Access(
                "shell",
                args.command,
                cwd,
                opens_a_shell=opens_a_shell,
                unsandboxed=args.unsandboxed,
            )
        ]

    async def run(self, args: BashArguments, context: RunContext) -> ToolOutput:
        cwd = absolute_path(args.cwd, context.root)
        job = await start_job(
            args.command, cwd, context, tty=args.tty, unsandboxed=args.unsandboxed
        )
        try:
            if args.run_in_background:
                return await self._leave(job, context)
            return await self._wait(job, args.timeout, context)
        except asyncio.CancelledError:
            await job.child.stop()
            raise InterruptedCallError(job.take_output()) from None
        finally:
            job.watcher = None
            job.take_streams()  # Nobody reads them after this call.

    async def _leave(self, job: Job, context: RunContext) -> ToolOutput:
        if await job.ends_within(_SECONDS_TO_FAIL_EARLY):
            return await _finish(job)
        return self._keep(job, "Running", context)

    async def _wait(self, job: Job, timeout: float | None, context: RunContext) -> ToolOutput:
        seconds = min(timeout or _SECONDS_UNTIL_A_JOB, LONGEST_TIMEOUT_SECONDS)
        if job.has_terminal:
            await job.answers_within(min(seconds, _SECONDS_FOR_A_FIRST_PROMPT))
            if await job.pauses_within(seconds - job.seconds, _SECONDS_OF_QUIET_AT_A_PROMPT):
                return self._keep(job, "It may be waiting for input,", context)
        if not await job.child.exits_within(seconds - job.seconds):
            if timeout is None:
                return self._keep(job, f"Still running after {seconds:g} s,", context)
            await job.child.stop()
            fix = "Raise timeout, or set run_in_background."
            return report(job, f"Stopped at the timeout of {seconds:g} s. {fix}", failed=True)
        if await job.ends_within(_SECONDS_FOR_STRAGGLERS):
            return await _finish(job)
        return self._keep(job, f"{job.ending} It left processes running,", context)

    def _keep(self, job: Job, state: str, context: RunContext) -> ToolOutput:
        """Make a job of a command, and tell the model what will become of it."""
        number = self._jobs.keep(job, context)
        if job.child.is_sandboxed:
            fate = (
                "It is ended with this session's sandbox. "
                "Only an unsandboxed job can be kept, if Hookline was started with --keep-jobs."
            )
        elif job.log:
            fate = f"It will outlast this session, with its output in {job.log}"
        elif job.child.daemons():
            fate = "What it detached will outlast this session, unless you stop the job."
        else:
            fate = (
                "It is ended when this session ends, even under nohup. "
                "To keep jobs, the user must start Hookline with --keep-jobs."
            )
        note = f"{state} as job {number}. Use shell_job to follow it. {fate}"
        return report(job, note, failed=bool(job.child.exit_code))


async def _finish(job: Job) -> ToolOutput:
    await job.child.stop()
    if job.child.exit_code == 0:
        if closed := job.child.take_network_note():  # `curl -s` succeeds even when it is refused.
            return report(job, f"{job.ending} {closed}")
        output = job.take_output()
        text = output or f"[{job.ending}]"
        return ToolOutput(text, is_silent=not output, data=_result(job, output))
    return report(job, job.ending, failed=True)


def report(job: Job, note: str, *, failed: bool = False) -> ToolOutput:
    """Return the job's new output, with `note` after it."""
    output = job.take_output()
    note = f"{note} {job.child.take_network_note()}".rstrip()
    shown = output.removesuffix("\n")
    text = f"{shown}\n[{note}]" if shown else f"[{note}]"
    return ToolOutput(text, failed=failed, data=_result(job, output))


def _result(job: Job, output: str) -> CommandResult | None:
    """Return how the command ended, or None while it is running."""
    if job.child.exit_code is None:
        return None
    streams = job.take_streams()
    stdout, stderr = streams.get("stdout", output), streams.get("stderr", "")
    return CommandResult(job.child.exit_code, output, stdout, stderr)
