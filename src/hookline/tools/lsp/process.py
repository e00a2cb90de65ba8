"""Runs one process of a language server, so that it cannot outlive its use or Hookline."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Protocol

from hookline.core.pipes import Sink
from hookline.core.process import Child
from hookline.core.text import one_line, printable
from hookline.tools.lsp.connection import Connection
from hookline.tools.lsp.log import Record
from hookline.tools.lsp.protocol import ServerError

STARTUP_SECONDS = 300.0
_EXIT_SECONDS = 0.2
_LONGEST_LINE = 2**16


class Launcher(Protocol):
    """Starts programs for one agent: without model keys, and in the sandbox if that is on."""

    def confinement(self) -> Hashable | None:
        """Return a value that is equal for equal sandbox rules, or None without a sandbox."""

    async def start(self, argv: Sequence[str], cwd: Path, sink: Sink, error_sink: Sink) -> Child:
        """Start a program whose input stays open."""


class ErrorOutput:
    """Logs a server's stderr in whole lines, so that no key is cut in two before it is masked."""

    def __init__(self, record: Record, mask: Callable[[str], str]) -> None:
        self.last_line = ""
        self._record = record
        self._mask = mask
        self._pending = b""

    def feed(self, chunk: bytes) -> None:
        *lines, rest = (self._pending + chunk).split(b"\n")
        self._pending = rest[:_LONGEST_LINE]
        for line in filter(bytes.strip, lines):
            self.last_line = printable(one_line(self._mask(line.decode(errors="replace"))))
            self._record("DEBUG", self.last_line)


@asynccontextmanager
async def running(
    argv: Sequence[str], root: Path, launcher: Launcher, connection: Connection, stderr: ErrorOutput
) -> AsyncIterator[None]:
    """Start and initialize a server, and end it after the block with all that it started.

    Raises `ToolError` or `OSError` if it cannot start.
    """
    await connection.documents.watch()
    async with AsyncExitStack() as cleanup:
        child = await launcher.start(argv, root, connection.transport.receive, stderr.feed)
        connection.transport.write = child.type
        try:
            cleanup.push_async_callback((await _start_watchdog(child)).kill)
        finally:  # The server ends first, so that it is never left unwatched.
            cleanup.push_async_callback(_end, child, connection)
        cleanup.callback(asyncio.create_task(_report_exit(child, connection, stderr)).cancel)
        try:
            async with asyncio.timeout(STARTUP_SECONDS):
                await connection.initialize(root, argv[0], is_sandboxed=child.is_sandboxed)
        except TimeoutError:
            raise ServerError(f"It gave no answer in {STARTUP_SECONDS:g} s.") from None
        yield


async def _start_watchdog(server: Child) -> Child:
    """Start a shell that kills the server's process group if Hookline itself is killed.

    It waits on a pipe that only Hookline holds open. Not every server exits when its input ends.
    """
    argv = ["/bin/sh", "-c", 'read -r line; kill -s KILL -- "-$1"', "watchdog", str(server.pid)]
    return await Child.start(argv, cwd=Path("/"), environ={}, sink=lambda _: None, keeps_stdin=True)


async def _report_exit(child: Child, connection: Connection, stderr: ErrorOutput) -> None:
    await child.exits_within(math.inf)
    stderr.feed(b"\n")
    code = child.exit_code or 0
    how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
    said = f" Its last output: {stderr.last_line}" if stderr.last_line else ""
    connection.transport.close(f"{how}.{said}")


async def _end(child: Child, connection: Connection) -> None:
    try:
        if connection.capabilities:
            await connection.shut_down()
            await child.exits_within(_EXIT_SECONDS)
    finally:
        connection.transport.close("was stopped. Try again.")
        await child.stop()
