"""Running a child process that can neither hang us nor outlive us."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

Sink = Callable[[bytes], None]

_GRACE_SECONDS = 1.0
_LOOKS_AT_PROCESSES = 5
_CHUNK_BYTES = 2**16
_LARGEST_PIPE_BYTES = 2**20


class _Pipe:
    """Hands a child's output to `sink` as it comes. Nobody ever waits for its end."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._reader, self.writer = os.pipe()
        self._open = True
        os.set_blocking(self._reader, False)
        asyncio.get_running_loop().add_reader(self._reader, self.drain)

    def drain(self) -> None:
        with suppress(BlockingIOError):
            for _ in range(_LARGEST_PIPE_BYTES // _CHUNK_BYTES):
                if not self._open or not (chunk := os.read(self._reader, _CHUNK_BYTES)):
                    self.close()
                    return
                self._sink(chunk)

    def close(self) -> None:
        if self._open:
            self._open = False
            asyncio.get_running_loop().remove_reader(self._reader)
            os.close(self._reader)


class Child:
    """A program and all that it starts, in a session of their own: no terminal and no input."""

    def __init__(self, process: asyncio.subprocess.Process, output: _Pipe) -> None:
        self._process = process
        self._output = output
        self._gone = False

    @classmethod
    async def start(
        cls, argv: Sequence[str], *, cwd: Path, environ: Mapping[str, str], sink: Sink
    ) -> "Child":
        """Start `argv`. `sink` receives stdout and stderr, in the order they were written."""
        output = _Pipe(sink)
        try:
            process = await asyncio.create_subprocess_exec(
                *argv,
                cwd=cwd,
                env=environ,
                stdin=subprocess.DEVNULL,
                stdout=output.writer,
                stderr=output.writer,
                start_new_session=True,
            )
        finally:
            os.close(output.writer)
        return cls(process, output)

    @property
    def exit_code(self) -> int | None:
        return self._process.returncode

    async def exits_within(self, seconds: float) -> bool:
        """Wait for the program itself, but not for what it left running."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._process.wait()
        self._output.drain()
        return self.exit_code is not None

    async def ends_within(self, seconds: float, *, poll: float = 0.01) -> bool:
        """Wait for the program and for everything that it started."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        if await self.exits_within(seconds):
            while self._groups() and clock() < deadline:
                await asyncio.sleep(poll)
            self._output.drain()
        return self._gone

    async def stop(self) -> None:
        """Ask everything to end, then insist. Being cancelled skips the asking."""
        try:
            self._signal(signal.SIGTERM)
            await self.ends_within(_GRACE_SECONDS)
        finally:
            self._signal(signal.SIGKILL)
            await self.ends_within(_GRACE_SECONDS)
            self._output.close()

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
    """A process may fork and end while the list is being read, so look again for newcomers."""
    seen: set[str] = set()
    for _ in range(_LOOKS_AT_PROCESSES):
        if not (new := set(filter(str.isdigit, os.listdir("/proc"))) - seen):
            return
        seen |= new
        yield from new


def _live_groups(session: int) -> set[int]:
    """A session's process groups. There can be several: `timeout` starts one of its own."""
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
