"""Running shell commands, their output, and the list of those left in the background."""

import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Literal

from hookline.core.capture import OutputStore
from hookline.core.command_output import CommandOutput
from hookline.core.pipes import Sink
from hookline.core.process import Child
from hookline.core.tool import RunContext

Stream = Literal["stdout", "stderr"]


class Job:
    """A running command, and what it has printed."""

    child: Child

    def __init__(
        self, command: str, outputs: OutputStore, watcher: Callable[[str, str], None]
    ) -> None:
        self.watcher: Callable[[str, str], None] | None = watcher
        self.command = command
        self._outputs = outputs
        self._capture = CommandOutput(outputs)
        self._streams: dict[Stream, CommandOutput] = {}
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def write(self, data: bytes) -> None:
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
        return self._capture.take()


async def start_job(command: str, cwd: Path, context: RunContext) -> Job:
    """Start a command. Its streams share a pipe, and so keep order, unless a hook needs both."""
    job = Job(command, context.outputs, context.report)
    sink = job.separate_sink("stdout") if context.separates_streams else job.write
    error_sink = job.separate_sink("stderr") if context.separates_streams else None
    argv = ("bash", "-c", "--", command)
    job.child = await context.spawn(argv, cwd=cwd, sink=sink, error_sink=error_sink)
    return job


class Jobs:
    """The commands of one conversation that went on running after their call, by number."""

    def __init__(self) -> None:
        self._numbers = count(1)
        self.background: dict[int, Job] = {}

    def keep(self, job: Job, context: RunContext) -> int:
        """Let a job outlast its call, and return the number by which the model can follow it."""
        context.keep_running(job.child)
        number = next(self._numbers)
        self.background[number] = job
        return number

    async def close(self) -> None:
        """Close the files of the output that nobody came back for."""
        for job in self.background.values():
            job.take_output()
