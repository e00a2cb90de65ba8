"""Moves a child's input and output on the event loop, so that neither side can block it."""

import asyncio
import errno
import fcntl
import os
import shutil
import subprocess
import sys
import termios
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

Sink = Callable[[bytes], None]

TERMINAL_SIZE = (40, 120)
"""The rows and columns of a child's terminal."""

_CHUNK_BYTES = 2**18
_LARGEST_PIPE_BYTES = 2**20
_MOST_READS = 16
"""This many reads empty a terminal, which gives only a few kilobytes to each."""


def _wide_pipe() -> tuple[int, int]:
    """Return a pipe that holds a whole chunk, since fewer and larger reads cost less."""
    reader, writer = os.pipe()
    if sys.platform == "linux":
        with suppress(PermissionError):  # The user's pipes have reached their memory limit.
            fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, _CHUNK_BYTES)
    return reader, writer


class OutputPipe:
    """Hands a child's output to `sink` as it comes. A descendant may keep it open for good."""

    def __init__(self, sink: Sink, ends: tuple[int, int] | None = None) -> None:
        self._sink = sink
        self._reader, self.writer = ends or _wide_pipe()
        self.closed = asyncio.Event()
        os.set_blocking(self._reader, False)
        asyncio.get_running_loop().add_reader(self._reader, self.drain)

    def drain(self) -> None:
        size = 0
        with suppress(BlockingIOError):
            for _ in range(_MOST_READS):
                if self.closed.is_set() or not (chunk := self._read()):
                    self.close()
                    return
                self._sink(chunk)
                size += len(chunk)
                if size >= _LARGEST_PIPE_BYTES:
                    return

    def divert(self, log: Path) -> None:
        """Have the rest of the output appended to `log`, even after Hookline has exited.

        A `cat` of its own session takes over our end, so the child gets no SIGPIPE or SIGHUP.
        """
        if self.closed.is_set():
            return
        with log.open("ab") as file:
            os.set_blocking(self._reader, True)
            try:
                relay = subprocess.Popen(
                    [shutil.which("cat") or "cat", "-u"],
                    cwd="/",
                    env={},
                    stdin=self._reader,
                    stdout=file,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            finally:
                self.close()
        threading.Thread(target=relay.wait, daemon=True).start()

    def close(self) -> None:
        if not self.closed.is_set():
            self.closed.set()
            asyncio.get_running_loop().remove_reader(self._reader)
            os.close(self._reader)
            # The sink's owner usually holds this pipe, and a cycle would keep its output in memory.
            self._sink = lambda _: None

    def _read(self) -> bytes:
        try:
            return os.read(self._reader, _CHUNK_BYTES)
        except OSError as error:
            if error.errno == errno.EIO:  # This is how a terminal ends on Linux.
                return b""
            raise


class InputPipe:
    """Gives a child its input as fast as it reads, which may be never."""

    def __init__(self, ends: tuple[int, int] | None = None) -> None:
        self.reader, self._writer = ends or os.pipe()
        self._data = memoryview(b"")
        self._is_last = False
        self._open = True
        os.set_blocking(self._writer, False)

    def send(self, data: bytes, *, is_last: bool = False) -> None:
        """Queue `data`. With `is_last`, the pipe is closed once all of it is written."""
        if self._open:
            self._data, self._is_last = memoryview(bytes(self._data) + data), is_last
            asyncio.get_running_loop().add_writer(self._writer, self._write)
            self._write()

    def _write(self) -> None:
        try:
            self._data = self._data[os.write(self._writer, self._data) :]
        except BlockingIOError:
            return
        except OSError:  # Nobody is left to read it.
            self._data = memoryview(b"")
        if not self._data:
            asyncio.get_running_loop().remove_writer(self._writer)
            if self._is_last:
                self.close()

    def close(self) -> None:
        if self._open:
            self._open = False
            asyncio.get_running_loop().remove_writer(self._writer)
            os.close(self._writer)


def open_terminal(sink: Sink) -> tuple[OutputPipe, InputPipe]:
    """Return the screen and the keyboard of a new pseudo-terminal."""
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, TERMINAL_SIZE)
    return OutputPipe(sink, (ours, theirs)), InputPipe((os.dup(theirs), os.dup(ours)))
