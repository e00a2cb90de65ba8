"""Accepts TCP connections, and copies bytes between them."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from typing import NamedTuple

CHUNK = 2**16


class Stream(NamedTuple):
    """Both directions of one connection."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def send(self, data: bytes) -> None:
        self.writer.write(data)
        await self.writer.drain()

    def close(self) -> None:
        self.writer.close()


class Listener:
    """Serves each connection to a bound socket in a task of its own, until it is closed."""

    def __init__(self, serve: Callable[[Stream], Awaitable[None]]) -> None:
        self._serve = serve
        self._servers: dict[int, asyncio.Server] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def ports(self) -> set[int]:
        return set(self._servers)

    async def listen(self, bound: socket.socket) -> int:
        """Start to accept connections, and return the port."""
        port: int = bound.getsockname()[1]
        self._servers[port] = await asyncio.start_server(self._accept, sock=bound)
        return port

    def stop_listening(self, port: int) -> None:
        """Free a port. The connections that it has accepted go on."""
        self._servers.pop(port).close()

    async def close(self) -> None:
        for port in self.ports:
            self.stop_listening(port)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self._serve_and_close(Stream(reader, writer)))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve_and_close(self, stream: Stream) -> None:
        with closing(stream), suppress(OSError):  # Either end may hang up at any moment.
            await self._serve(stream)


async def splice(one: Stream, other: Stream) -> None:
    """Copy bytes both ways, until both ends have finished or either connection breaks."""
    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(_copy(one, other))
            group.create_task(_copy(other, one))
    except* OSError:
        pass


async def _copy(source: Stream, target: Stream) -> None:
    while data := await source.reader.read(CHUNK):
        await target.send(data)
    if target.writer.can_write_eof():
        target.writer.write_eof()
    else:  # TLS cannot close one direction alone.
        target.close()
