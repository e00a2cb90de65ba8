"""Runs child processes so that they can neither hang Hookline nor outlive it."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hookline.core.pipes import InputPipe, OutputPipe, Sink

_GRACE_SECONDS = 1.0
_LOOKS_AT_PROCESSES = 5


def python_module(name: str, *arguments: str) -> tuple[str, ...]:
    """Return the command that runs a module. With -P, no workspace file can stand in for it."""
    return sys.executable, "-P", "-m", name, *arguments


class Child:
    """A program and all that it starts, in a session of their own, with no terminal."""

    def __init__(
        self, process: asyncio.subprocess.Process, outputs: list[OutputPipe], feed: InputPipe | None
    ) -> None:
        self._process = process
        self._outputs = outputs
        self._feed = feed
        self._gone = False
        self.is_stopped = False
        """Whether `stop` or `kill` has finished, so that nothing is left to clean up."""

    @classmethod
    async def start(
        cls,
        argv: Sequence[str],
        *,
        cwd: Path,
        environ: Mapping[str, str],
        sink: Sink,
        error_sink: Sink | None = None,
        stdin: bytes | None = None,
    ) -> "Child":
        """Start a program. Without an `error_sink`, `sink` receives both streams in order."""
        outputs = [OutputPipe(each) for each in (sink, error_sink) if each]
        feed = None if stdin is None else InputPipe(stdin)
        starting = asyncio.ensure_future(
            asyncio.create_subprocess_exec(
                *argv,
                cwd=cwd,
                env=environ,
                stdin=feed.reader if feed else subprocess.DEVNULL,
                stdout=outputs[0].writer,
                stderr=outputs[-1].writer,
                start_new_session=True,
            )
        )
        try:
            return cls(await asyncio.shield(starting), outputs, feed)
        except asyncio.CancelledError:  # asyncio would end the program, but not what it started.
            with suppress(OSError):
                await cls(await starting, outputs, feed).kill()
            raise
        finally:
            for output in outputs:
                os.close(output.writer)
            if feed:
                os.close(feed.reader)

    @property
    def exit_code(self) -> int | None:
        return self._process.returncode

    async def exits_within(self, seconds: float) -> bool:
        """Wait for the program itself, but not for what it left running."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._process.wait()
        self._drain()
        return self.exit_code is not None

    async def read_to_the_end(self, seconds: float) -> None:
        """Wait for the output to close, which can follow the exit, as with `exec > >(tee log)`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for output in self._outputs:
                    await output.closed.wait()

    async def ends_within(self, seconds: float, *, poll: float = 0.01) -> bool:
        """Wait for the program and for everything that it started."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        if await self.exits_within(seconds):
            while self._groups() and clock() < deadline:
                await asyncio.sleep(poll)
            self._drain()
        return self._gone

    async def stop(self) -> None:
        """Send SIGTERM to everything, then SIGKILL. A cancellation skips the wait between."""
        try:
            self._signal(signal.SIGTERM)
            await self.ends_within(_GRACE_SECONDS)
        finally:
            await self.kill()

    async def kill(self) -> None:
        self._signal(signal.SIGKILL)
        await self.ends_within(_GRACE_SECONDS)
        self.disconnect()
        self.is_stopped = True

    def disconnect(self) -> bool:
        """Close our ends of its pipes, and tell whether everything in it has ended."""
        for pipe in (*self._outputs, self._feed):
            if pipe:
                pipe.close()
        return not self._groups()

    def _drain(self) -> None:
        for output in self._outputs:
            output.drain()

    def _signal(self, number: signal.Signals) -> None:
        for group in self._groups():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, number)

    def _groups(self) -> set[int]:
        # Once it has ended, its number may be given to somebody else's process.
        groups = set() if self._gone else _live_groups(self._process.pid)
        self._gone = not groups and self.exit_code is not None
        return groups


def _process_ids() -> Iterator[str]:
    """Yield every process id. The list is read again, since a process may fork meanwhile."""
    seen: set[str] = set()
    for _ in range(_LOOKS_AT_PROCESSES):
        if not (new := set(filter(str.isdigit, os.listdir("/proc"))) - seen):
            return
        seen |= new
        yield from new


def _live_groups(session: int) -> set[int]:
    """Return a session's process groups. There can be several, since `timeout` starts its own."""
    groups = set()
    if not os.path.exists("/proc/self/stat"):  # macOS shows only the group that we made.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(session, 0)
            groups.add(session)
        return groups
    for pid in _process_ids():
        try:
            if os.getsid(int(pid)) == session:
                fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2]
                state, _, group, *_ = fields.split()
                if state != b"Z":
                    groups.add(int(group))
        except (OSError, ValueError):  # It ended while we looked.
            continue
    return groups
