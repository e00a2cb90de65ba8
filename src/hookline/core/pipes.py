"""Moves a child's input and output on the event loop, so that neither side can block it."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress

Sink = Callable[[bytes], None]

_CHUNK_BYTES = 2**16
_LARGEST_PIPE_BYTES = 2**20


class OutputPipe:
    """Hands a child's output to `sink` as it comes. Its end may never come."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._reader, self.writer = os.pipe()
        self.closed = asyncio.Event()
        os.set_blocking(self._reader, False)
        asyncio.get_running_loop().add_reader(self._reader, self.drain)

    def drain(self) -> None:
        with suppress(BlockingIOError):
            for _ in range(_LARGEST_PIPE_BYTES // _CHUNK_BYTES):
                if self.closed.is_set() or not (chunk := os.read(self._reader, _CHUNK_BYTES)):
                    self.close()
                    return
                self._sink(chunk)

    def close(self) -> None:
        if not self.closed.is_set():
            self.closed.set()
            asyncio.get_running_loop().remove_reader(self._reader)
            os.close(self._reader)


class InputPipe:
    """Gives a child its input as fast as it reads, which may be never."""

    def __init__(self, data: bytes) -> None:
        self._data = memoryview(data)
        self.reader, self._writer = os.pipe()
        self._open = True
        os.set_blocking(self._writer, False)
        asyncio.get_running_loop().add_writer(self._writer, self._write)
        self._write()

    def _write(self) -> None:
        try:
            self._data = self._data[os.write(self._writer, self._data) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._data = memoryview(b"")
        if not self._data:
            self.close()

    def close(self) -> None:
        if self._open:
            self._open = False
            asyncio.get_running_loop().remove_writer(self._writer)
            os.close(self._writer)
