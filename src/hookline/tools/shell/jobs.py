"""Running shell commands, their output, and the list of those left in the background."""

import asyncio
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Literal

from hookline.core.capture import OutputStore
from hookline.core.command_output import CommandOutput
from hookline.core.errors import ToolError
from hookline.core.events import Emit, Notice
from hookline.core.pipes import Sink
from hookline.core.process import Child
from hookline.core.process_table import command_line, working_folder
from hookline.core.text import one_line
from hookline.core.tool import RunContext
from hookline.tools.shell.keyboard import Echo, Keyboard, as_sent, is_a_shell

_SECONDS_BETWEEN_LOOKS = 0.02

Stream = Literal["stdout", "stderr"]


class Job:
    """A running command, and what it has printed."""

    child: Child
    keyboard: Keyboard
    has_terminal: bool

    def __init__(
        self, command: str, outputs: OutputStore, watcher: Callable[[str, str], None]
    ) -> None:
        self.watcher: Callable[[str, str], None] | None = watcher
        self.command = command
        self._outputs = outputs
        self._capture = CommandOutput(outputs)
        self._streams: dict[Stream, CommandOutput] = {}
        self._started = self._last_printed = time.monotonic()
        self._echo = Echo("")
        self.latest_output = ""
        self.log: Path | None = None
        """The file that gets its output, if it is to outlast Hookline."""

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def shown_command(self) -> str:
        return one_line(self._outputs.secrets.mask(self.command), 60)

    @property
    def is_running(self) -> bool:
        """Whether the command, or anything that it started, is alive."""
        child = self.child
        return child.exit_code is None or bool(child.processes() or child.daemons())

    @property
    def ending(self) -> str:
        code = self.child.exit_code or 0
        return f"Ended by signal {-code}." if code < 0 else f"Exit code {code}."

    def runs_a_shell(self) -> bool:
        """Tell whether a shell may read what is typed, now or once the program in front ends."""
        return any(map(is_a_shell, (self.command, *map(command_line, self.child.processes()))))

    def folders(self) -> list[Path]:
        """Return the folders in which typed commands may run, the likeliest first."""
        actual = filter(None, map(working_folder, sorted(self.child.processes(), reverse=True)))
        if self.child.is_sandboxed:  # The programs that hold the sandbox open wait in `/`.
            actual = filter(lambda folder: folder != Path("/"), actual)
        return list(dict.fromkeys((*actual, self.keyboard.folder)))

    def type(self, keys: str, *, to_a_shell: bool) -> None:
        self._echo = Echo(keys)
        self.keyboard.record(keys, to_a_shell=to_a_shell)
        self.child.type(as_sent(keys))

    async def ends_within(self, seconds: float, *, poll: float = 0.01) -> bool:
        """Wait for the command and for everything that it started, daemons included."""
        deadline = time.monotonic() + seconds
        if not await self.child.ends_within(seconds, poll=poll):
            return False
        while self.child.daemons():
            if time.monotonic() >= deadline:
                return False
            await asyncio.sleep(poll)
        return True

    async def answers_within(self, seconds: float) -> bool:
        """Wait for output beyond the echo of the latest input. Give up if the command exits."""
        return await self._until(lambda: self._echo.is_answered, seconds)

    async def pauses_within(self, seconds: float, quiet: float) -> bool:
        """Wait until nothing has been printed for `quiet` seconds. Give up if the command exits."""
        return await self._until(lambda: time.monotonic() - self._last_printed >= quiet, seconds)

    async def _until(self, condition: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if await self.child.exits_within(_SECONDS_BETWEEN_LOOKS):
                return False
            if condition():
                return True
        return False

    async def stop(self) -> None:
        """End the command and everything that it started, daemons included."""
        await self.child.stop()
        await self.child.stop_daemons()

    def open_log(self) -> Path:
        """Return the job's log, which is made if need be. Raises `OSError`."""
        if not self.log:
            with self._outputs.new_file("job") as file:
                self.log = Path(file.name)
        return self.log

    def write(self, data: bytes) -> None:
        self._last_printed = time.monotonic()
        self._echo.read(data)
        self._capture.write(data)
        if self.watcher:
            self.watcher(*self._capture.progress())

    def separate_sink(self, stream: Stream) -> Sink:
        """Return a sink that also keeps the stream by itself, until `take_streams` is called."""
        self._streams[stream] = CommandOutput(self._outputs)

        def write(data: bytes) -> None:
            self.write(data)
            if stream in self._streams:
                self._streams[stream].write(data)

        return write

    def take_streams(self) -> dict[Stream, str]:
        """Return what the job has printed to each stream that was kept by itself."""
        streams, self._streams = self._streams, {}
        return {stream: capture.take() for stream, capture in streams.items()}

    def take_output(self) -> str:
        """Return what the job has printed since this was last called."""
        self.latest_output = self._capture.take()
        if self.log:
            self._outputs.append(self.log, self.latest_output)
        return self.latest_output


async def start_job(
    command: str, cwd: Path, context: RunContext, *, tty: bool, unsandboxed: bool
) -> Job:
    """Start a command. Its streams share a pipe, and so keep order, unless a hook needs both."""
    job = Job(command, context.outputs, context.report)
    job.keyboard, job.has_terminal = Keyboard(cwd), tty
    sink = job.separate_sink("stdout") if context.separates_streams else job.write
    error_sink = job.separate_sink("stderr") if context.separates_streams else None
    argv = ("bash", "-c", "--", command)
    job.child = await context.spawn(
        argv, cwd=cwd, sink=sink, error_sink=error_sink, tty=tty, unsandboxed=unsandboxed
    )
    return job


class Jobs:
    """The commands of one conversation that went on running after their call, by number."""

    def __init__(self, emit: Emit, *, are_kept: bool) -> None:
        """With `are_kept`, the jobs go on running after the conversation."""
        self._emit = emit
        self._are_kept = are_kept
        self._numbers = count(1)
        self.background: dict[int, Job] = {}

    def keep(self, job: Job, context: RunContext) -> int:
        """Let a job outlast its call, and return the number by which the model can follow it."""
        if self._are_kept and not job.child.is_sandboxed:
            job.open_log()
        context.keep_running(job.child)
        number = next(self._numbers)
        self.background[number] = job
        return number

    def find(self, number: int) -> Job:
        """Return a job, or raise `ToolError` with the list of those that there are."""
        if number not in self.background:
            known = (f"{n}: {job.shown_command}" for n, job in self.background.items())
            raise ToolError(
                f"There is no job {number}. The jobs are: {'; '.join(known) or 'none'}."
            )
        return self.background[number]

    def running(self) -> dict[int, Job]:
        return {number: job for number, job in self.background.items() if job.is_running}

    async def close(self) -> None:
        """End or release the jobs that still run, and tell the user of each."""
        await asyncio.gather(*(self._leave(n, job) for n, job in self.running().items()))
        for job in self.background.values():
            job.take_output()  # This closes the file of output that nobody came back for.

    async def _leave(self, number: int, job: Job) -> None:
        child = job.child
        name = f"Job {number} ({job.shown_command})"
        if child.is_sandboxed:
            await job.stop()
            self._emit(Notice(f"{name} was ended with the sandbox, which no job can outlast."))
            return
        survivors = child.daemons() | (child.processes() if self._are_kept else set())
        if not survivors:
            await child.stop()
            self._emit(Notice(f"{name} was ended. To leave jobs running, use --keep-jobs."))
            return
        try:
            log = job.open_log()
            job.take_output()
            child.divert_output(log)
        except OSError as error:
            await job.stop()
            self._emit(Notice(f"{name} was ended, since its output cannot be saved: {error}"))
            return
        if self._are_kept:
            child.release()
        else:
            await child.stop()
        state = "is still running" if self._are_kept else "left a daemon running"
        ids = " ".join(map(str, sorted(survivors)))
        self._emit(Notice(f"{name} {state}, with its output in {log}. To end it: kill {ids}"))
