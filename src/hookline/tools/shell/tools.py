"""The tools that run commands and look after those left running."""

import asyncio
from typing import Annotated

from msgspec import Meta

from hookline.core.errors import ToolError
from hookline.core.files import absolute_path
from hookline.core.text import one_line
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
_SECONDS_FOR_STRAGGLERS = 0.05
_SECONDS_TO_FAIL_EARLY = 0.2
_SECONDS_FOR_A_JOB_TO_END = 2.0


class BashArguments(Arguments, frozen=True):
    command: Annotated[str, Meta(min_length=1)]
    cwd: str = "."
    timeout: Annotated[float, Meta(gt=0, description="Seconds")] = 120
    run_in_background: bool = False


class ExecuteBash(Tool[BashArguments]):
    """Runs a command, and waits for it or leaves it running as a job."""

    name = "execute_bash"
    description = (
        "Run a command in a new bash, with no stdin or terminal. "
        "For a server or a watcher, set run_in_background."
    )
    arguments = BashArguments

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    def title(self, args: BashArguments) -> str:
        return f"Run {args.command}" + ("" if args.cwd == "." else f" (in {args.cwd})")

    def touches(self, args: BashArguments, context: ToolContext) -> list[Access]:
        cwd = absolute_path(args.cwd, context.root)
        if not cwd.is_dir():
            raise ToolError(f"cwd must be a folder, and {args.cwd} is not one.")
        if len(args.command.encode(errors="replace")) > MAX_COMMAND_BYTES:
            raise ToolError("The command is too long. Write it to a file, and run that.")
        return [Access("shell", args.command, cwd)]

    async def run(self, args: BashArguments, context: RunContext) -> ToolOutput:
        cwd = absolute_path(args.cwd, context.root)
        job = await start_job(args.command, cwd, context)
        try:
            if args.run_in_background:
                return await self._leave(job, context)
            return await self._wait(job, min(args.timeout, LONGEST_TIMEOUT_SECONDS), context)
        except asyncio.CancelledError:
            await job.child.stop()
            raise InterruptedCallError(job.take_output()) from None
        finally:
            job.watcher = None
            job.take_streams()  # Nobody reads them after this call.

    async def _leave(self, job: Job, context: RunContext) -> ToolOutput:
        if await job.child.ends_within(_SECONDS_TO_FAIL_EARLY):
            return await _finish(job)
        number = self._jobs.keep(job, context)
        return _report(job, f"Running as job {number}. Use shell_job to follow it.")

    async def _wait(self, job: Job, seconds: float, context: RunContext) -> ToolOutput:
        if not await job.child.exits_within(seconds):
            await job.child.stop()
            fix = "Raise timeout, or set run_in_background."
            return _report(job, f"Stopped at the timeout of {seconds:g} s. {fix}", failed=True)
        if await job.child.ends_within(_SECONDS_FOR_STRAGGLERS):
            return await _finish(job)
        number = self._jobs.keep(job, context)
        note = f"It left processes running, as job {number}; see shell_job."
        return _report(job, f"{_ending(job)} {note}", failed=job.child.exit_code != 0)


class JobArguments(Arguments, frozen=True):
    id: int
    stop: bool = False


class ShellJob(Tool[JobArguments]):
    """Reads the new output of a background job, or stops the job."""

    name = "shell_job"
    description = "Read a background job's new output, or stop it."
    arguments = JobArguments

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    def title(self, args: JobArguments) -> str:
        return f"{'Stop' if args.stop else 'Check'} job {args.id}"

    def touches(self, args: JobArguments, context: ToolContext) -> list[Access]:
        # The command was judged when it started.
        return [Access("context", self.name, needs_allow=False)]

    async def run(self, args: JobArguments, context: ToolContext) -> ToolOutput:
        jobs = self._jobs.background
        if not (job := jobs.get(args.id)):
            known = "; ".join(f"{id}: {one_line(job.command, 60)}" for id, job in jobs.items())
            raise ToolError(f"There is no job {args.id}. The jobs are: {known or 'none'}.")
        if await job.child.ends_within(0 if args.stop else _SECONDS_FOR_A_JOB_TO_END, poll=0.1):
            await job.child.stop()
            return _report(job, _ending(job), failed=job.child.exit_code != 0)
        if args.stop:
            await job.child.stop()
            return _report(job, "Stopped.")
        return _report(job, f"Still running after {job.seconds:.0f} s.")


async def _finish(job: Job) -> ToolOutput:
    await job.child.stop()
    if job.child.exit_code == 0:
        output = job.take_output()
        text = output or f"[{_ending(job)}]"
        return ToolOutput(text, is_silent=not output, data=_result(job, output))
    return _report(job, _ending(job), failed=True)


def _ending(job: Job) -> str:
    code = job.child.exit_code or 0
    return f"Ended by signal {-code}." if code < 0 else f"Exit code {code}."


def _report(job: Job, note: str, *, failed: bool = False) -> ToolOutput:
    output = job.take_output()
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
