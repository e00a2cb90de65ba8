"""The tool that follows a job, types into it, or stops it."""

import json
from typing import Annotated

from msgspec import Meta

from hookline.core.errors import ToolError
from hookline.core.tool import Access, Arguments, RunContext, Tool, ToolContext, ToolOutput
from hookline.tools.shell.jobs import Job, Jobs
from hookline.tools.shell.keyboard import without_keys
from hookline.tools.shell.tools import (
    LONGEST_TIMEOUT_SECONDS,
    MAX_COMMAND_BYTES,
    BashArguments,
    ExecuteBash,
    report,
)

_NO_COMMAND = ":"
"""What guards are shown for keys without text. It is the command that does nothing."""
_SECONDS_OF_QUIET_AFTER_AN_ANSWER = 0.3
_SECONDS_FOR_A_LONG_ANSWER = 2.0


class JobArguments(Arguments, frozen=True):
    id: int
    input: str = ""
    wait: Annotated[float, Meta(ge=0)] = 2
    stop: bool = False


class ShellJob(Tool[JobArguments]):
    """Waits for a job and reads its new output, types into it, or stops it."""

    name = "shell_job"
    description = (
        "Read a job's new output, or stop it. Waits up to wait seconds for its exit, or its "
        r"answer to input (keys for a tty: \n is Enter, \u0003 Ctrl-C)."
    )
    arguments = JobArguments

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    def title(self, args: JobArguments) -> str:
        return f"{'Stop' if args.stop else 'Answer' if args.input else 'Check'} job {args.id}"

    def touches(self, args: JobArguments, context: ToolContext) -> list[Access]:
        if args.input and args.stop:
            raise ToolError("Give input or stop, not both.")
        if len(args.input.encode(errors="replace")) > MAX_COMMAND_BYTES:
            raise ToolError("The input is too long. Write it to a file, and have that read.")
        # The command was judged when it started, and input is judged as a call of its own.
        return [Access("context", self.name, needs_allow=False)]

    async def run(self, args: JobArguments, context: RunContext) -> ToolOutput:
        job, seconds = self._jobs.find(args.id), min(args.wait, LONGEST_TIMEOUT_SECONDS)
        if args.stop and job.is_running:
            await job.stop()
            return report(job, "Stopped.")
        if args.input and job.is_running:
            typing = JobInput(args.id, job, args.input)
            result = await context.call(typing, typing.as_a_command(context))
            if result.status != "ok":
                return ToolOutput.from_nested(result)
        elif args.input:
            await job.stop()
            return report(job, f"{job.ending} The input was not sent.", failed=True)
        job.watcher = context.report
        try:
            if not args.input:
                await job.ends_within(seconds, poll=0.1)
            elif await job.answers_within(seconds):
                await job.pauses_within(
                    min(seconds, _SECONDS_FOR_A_LONG_ANSWER), _SECONDS_OF_QUIET_AFTER_AN_ANSWER
                )
        finally:
            job.watcher = None
        return await _state_of(job, args)


async def _state_of(job: Job, args: JobArguments) -> ToolOutput:
    if not job.is_running:
        await job.stop()
        return report(job, job.ending, failed=job.child.exit_code != 0)
    note = f"Still running after {job.seconds:.0f} s."
    if args.input and job.keyboard.unfinished.rpartition("\n")[2]:
        note += r" The line is not entered until you send \n."
    earlier = job.latest_output
    text = report(job, note).text
    is_following = job.latest_output != earlier if args.input else args.wait > 0
    return ToolOutput(text, follows_a_job=is_following)


class JobInput(Tool[BashArguments]):
    """One input to a job, as a nested call under the shell tool's name.

    So the rules, the trust and the guards that people wrote for commands all apply to it.
    """

    name = ExecuteBash.name
    description = ""
    arguments = BashArguments

    def __init__(self, number: int, job: Job, keys: str) -> None:
        if not job.has_terminal:
            raise ToolError(f"Job {number} takes no input. Stop it, and start it again with tty.")
        self._to_a_shell = job.runs_a_shell()
        if self._to_a_shell:
            job.keyboard.check_for_a_shell(keys)
        self._number = number
        self._job = job
        self._keys = keys
        self._command = job.keyboard.command(keys) or _NO_COMMAND

    def as_a_command(self, context: ToolContext) -> dict[str, str]:
        """Return the arguments of the `execute_bash` call that the input amounts to."""
        folder = self._job.folders()[0]
        return {"command": self._command} | ({} if folder == context.root else {"cwd": str(folder)})

    def title(self, args: BashArguments) -> str:
        earlier = self._job.keyboard.unfinished
        after = f" after {_quoted(earlier)}" if earlier else ""
        job = f"job {self._number} ({self._job.shown_command})"
        return f"Type {_quoted(self._keys_for(args))}{after} into {job}"

    def touches(self, args: BashArguments, context: ToolContext) -> list[Access]:
        texts = [args.command]
        if self._job.keyboard.unfinished:  # A prompt may have taken the earlier keys by itself.
            texts.append(without_keys(self._keys_for(args).replace("\r", "\n")))
        return [
            Access(
                "shell",
                text,
                folder,
                typed_into="shell" if self._to_a_shell else "program",
                unsandboxed=not self._job.child.is_sandboxed,
            )
            for text in texts
            for folder in self._job.folders()
        ]

    async def run(self, args: BashArguments, context: RunContext) -> ToolOutput:
        self._job.type(self._keys_for(args), to_a_shell=self._to_a_shell)
        return ToolOutput("[Typed.]", is_silent=True)

    def _keys_for(self, args: BashArguments) -> str:
        """Return the keys to send, which are the model's unless a guard rewrote the command."""
        if args.command == self._command:
            return self._keys
        earlier = self._job.keyboard.unfinished
        if self._command == _NO_COMMAND or not args.command.startswith(earlier):
            raise ToolError("A control key, or text that is already typed, cannot be rewritten.")
        enter = "\n" if self._keys.endswith(("\n", "\r")) else ""
        return args.command.removeprefix(earlier) + enter


def _quoted(keys: str) -> str:
    return json.dumps(keys, ensure_ascii=False)
