"""Runs child processes so that they can neither hang Hookline nor outlive it."""

import asyncio
import fcntl
import os
import signal
import subprocess
import sys
import termios
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from hookline.core.encoding import os_bytes
from hookline.core.pipes import InputPipe, OutputPipe, Sink, open_terminal
from hookline.core.process_table import DaemonFinder, left_nothing_running, members
from hookline.core.threads import in_daemon_thread

_GRACE_SECONDS = 1.0
_TOO_SHORT_TO_REUSE_IDS = 0.1
"""A time, in seconds, in which no system goes through all its process ids."""


def python_module(name: str, *arguments: str) -> tuple[str, ...]:
    """Return the command that runs a module. With -P, no workspace file can stand in for it."""
    return sys.executable, "-P", "-X", "utf8", "-m", name, *arguments


class Child:
    """A program and all that it starts, in a session of their own, away from the user's terminal.

    It is not an asyncio subprocess, since those are killed with their event loop.
    """

    def __init__(
        self,
        process: "subprocess.Popen[bytes]",
        outputs: list[OutputPipe],
        feed: InputPipe | None,
        daemons: DaemonFinder | None,
    ) -> None:
        self._process = process
        self._outputs = outputs
        self._feed = feed
        self._daemons = daemons
        self._started = time.monotonic()
        self._gone = False
        self._exited = asyncio.Event()
        self.is_sandboxed = False
        self.take_network_note: Callable[[], str] = lambda: ""
        """Returns a sentence about the hosts that the sandbox has refused since the last call."""
        self.is_stopped = False
        """Whether it was stopped, killed or released, so that nothing is left to clean up."""
        in_daemon_thread(partial(self._reap, asyncio.get_running_loop()))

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
        tty: bool = False,
        keeps_stdin: bool = False,
        finds_daemons: bool = False,
    ) -> "Child":
        """Start a program. Without an `error_sink`, `sink` receives both streams in order.

        With `tty` it gets a pseudo-terminal, whose output all goes to `sink`. With `keeps_stdin`
        its input stays open for `type`.
        """
        feed: InputPipe | None
        if tty:
            screen, feed = open_terminal(sink)
            outputs = [screen]
        else:
            outputs = [OutputPipe(each) for each in (sink, error_sink) if each]
            feed = InputPipe() if keeps_stdin or stdin is not None else None
        daemons = DaemonFinder() if finds_daemons else None
        if feed:
            feed.send(stdin or b"", is_last=not (tty or keeps_stdin))
        variables = {**environ, **daemons.variable} if daemons else environ
        try:
            process = subprocess.Popen(
                list(map(os_bytes, argv)),
                cwd=cwd,
                env={os_bytes(name): os_bytes(value) for name, value in variables.items()},
                stdin=feed.reader if feed else subprocess.DEVNULL,
                stdout=outputs[0].writer,
                stderr=outputs[-1].writer,
                start_new_session=True,
                preexec_fn=_take_the_terminal if tty else None,
            )
        except BaseException:
            _close(*outputs, feed)
            raise
        finally:
            for output in outputs:
                os.close(output.writer)
            if feed:
                os.close(feed.reader)
        if daemons:  # Done now, this takes no time, since the program is still loading.
            daemons.ignore_older_than(process.pid)
        return cls(process, outputs, feed, daemons)

    @property
    def pid(self) -> int:
        """The id of the program, which is also that of its process group."""
        return self._process.pid

    @property
    def exit_code(self) -> int | None:
        return self._process.returncode

    def processes(self) -> set[int]:
        """Return the ids of the live processes in its session."""
        return set(self._members())

    def daemons(self) -> set[int]:
        """Return the ids of its descendants that began sessions of their own.

        `stop` and `kill` leave those alone, since they may be shared, as a tmux server is.
        """
        if not self._daemons:
            return set()
        was_gone = self._gone
        found = self._daemons.outside(self._process.pid)
        if was_gone and not found:
            self._daemons = None  # Nothing is left that could start one.
        return found

    def type(self, keys: bytes) -> None:
        """Send keys to its terminal, or bytes to an input that was kept open."""
        if self._feed:
            self._feed.send(keys)

    async def exits_within(self, seconds: float) -> bool:
        """Wait for the program itself, but not for what it left running."""
        if not self._exited.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._exited.wait()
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
            while self._members() and clock() < deadline:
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

    async def stop_daemons(self) -> None:
        """Send SIGTERM to its daemons, then SIGKILL."""
        clock = asyncio.get_running_loop().time
        for number in (signal.SIGTERM, signal.SIGKILL):
            for pid in self.daemons():
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, number)
            deadline = clock() + _GRACE_SECONDS
            while self.daemons() and clock() < deadline:
                await asyncio.sleep(0.01)

    def divert_output(self, log: Path) -> None:
        """Have all further output appended to `log`, even after Hookline has exited."""
        for output in self._outputs:
            output.divert(log)

    def release(self) -> None:
        """Give it up, so that nothing of ours ends it. Its output should be diverted first."""
        self.disconnect()
        self.is_stopped = True

    def disconnect(self) -> bool:
        """Close our ends of its pipes, and tell whether everything in it has ended."""
        _close(*self._outputs, self._feed)
        return not self._members()

    def _reap(self, loop: asyncio.AbstractEventLoop) -> None:
        self._process.wait()
        with suppress(RuntimeError):  # The program has outlived the loop.
            loop.call_soon_threadsafe(self._exited.set)

    def _drain(self) -> None:
        for output in self._outputs:
            output.drain()

    def _signal(self, number: signal.Signals) -> None:
        # There can be several groups, since `timeout` and an interactive shell start their own.
        for group in set(self._members().values()):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, number)

    def _members(self) -> dict[int, int]:
        is_new = time.monotonic() - self._started < _TOO_SHORT_TO_REUSE_IDS
        has_exited = self.exit_code is not None
        if not self._gone and is_new and has_exited and left_nothing_running(self.pid):
            self._gone, self._daemons = True, None  # This spares reading the table of processes.
        # Once it has ended, its number may be given to somebody else's process.
        found = {} if self._gone else members(self._process.pid)
        self._gone = not found and self.exit_code is not None
        return found


def _close(*pipes: OutputPipe | InputPipe | None) -> None:
    for pipe in filter(None, pipes):
        pipe.close()


def _take_the_terminal() -> None:
    """Make stdin the new session's controlling terminal, so that Ctrl-C sends SIGINT."""
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    for number in (signal.SIGINT, signal.SIGQUIT):  # A script's `hookline &` ignores these.
        signal.signal(number, signal.SIG_DFL)
