"""The shell commands of one conversation. None outlives it."""

import asyncio
import time
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Literal

from hookline.core.capture import Capture, OutputStore
from hookline.core.pipes import Sink
from hookline.core.process import Child

# Nothing may wait for a person, and nothing should hold output back or colour it.
_UNATTENDED = {
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
    "TERM": "dumb",
}
_BYTES_WATCHED = 2000

Stream = Literal["stdout", "stderr"]


class Job:
    """A running command, and what it has printed."""

    child: Child

    def __init__(self, command: str, outputs: OutputStore, watcher: Callable[[str], None]) -> None:
        self.watcher: Callable[[str], None] | None = watcher
        self.command = command
        self._outputs = outputs
        self._capture = Capture(outputs)
        self._streams: dict[Stream, Capture] = {}
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def write(self, data: bytes) -> None:
        self._capture.write(data)
        if self.watcher:
            self.watcher(data[-_BYTES_WATCHED:].decode(errors="replace"))

    def separate_sink(self, stream: Stream) -> Sink:
        """A sink that also keeps the stream by itself, until `take_streams` is called."""
        self._streams[stream] = Capture(self._outputs)

        def write(data: bytes) -> None:
            self.write(data)
            if stream in self._streams:
                self._streams[stream].write(data)

        return write

    def take_streams(self) -> dict[Stream, str]:
        """What it has printed to each stream that was kept by itself."""
        streams, self._streams = self._streams, {}
        return {stream: capture.finish() for stream, capture in streams.items()}

    def take_output(self) -> str:
        """What it has printed since the last time."""
        capture, self._capture = self._capture, Capture(self._outputs)
        return capture.finish()


class Jobs:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = {**environ, **_UNATTENDED}
        self._environ.pop("CDPATH", None)  # With it, nobody can tell where `cd src` leads.
        self._numbers = count(1)
        self._live: set[Job] = set()
        self.background: dict[int, Job] = {}

    async def start(
        self,
        command: str,
        cwd: Path,
        outputs: OutputStore,
        watcher: Callable[[str], None],
        *,
        separate_streams: bool = False,
    ) -> Job:
        """Start a command. Only one pipe for both streams keeps the exact order of its output."""
        job = Job(command, outputs, watcher)
        argv = ("bash", "-c", "--", command)
        sink = job.separate_sink("stdout") if separate_streams else job.write
        error_sink = job.separate_sink("stderr") if separate_streams else None
        job.child = await Child.start(
            argv, cwd=cwd, environ=self._environ, sink=sink, error_sink=error_sink
        )
        self._live.add(job)
        return job

    def keep(self, job: Job) -> int:
        """Give a job the number by which the model can come back to it."""
        number = next(self._numbers)
        self.background[number] = job
        return number

    async def stop(self, job: Job) -> None:
        await job.child.stop()
        self._live.discard(job)

    async def close(self) -> None:
        await asyncio.gather(*map(self.stop, list(self._live)))
        for job in self.background.values():
            job.take_output()  # Closes the file of an output that nobody came back for.
