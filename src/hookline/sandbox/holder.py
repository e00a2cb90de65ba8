"""Starts the process that holds the namespaces which a conversation's commands share."""

import asyncio
import errno
import json
import os
import select
import socket
import subprocess
import sys
from pathlib import Path

from hookline.core.errors import HooklineError

_SECONDS_TO_ANSWER = 30
_OPTIONS = (
    *("--unshare-user", "--unshare-net", "--unshare-pid", "--unshare-ipc", "--as-pid-1"),
    *("--cap-drop", "ALL", "--dev-bind", "/", "/", "--proc", "/proc"),
)


class SandboxError(HooklineError):
    """The sandbox cannot protect a command, so the command is not run."""


class Holder:
    """An idle process that owns a network, a process table and an IPC namespace.

    Commands join these, so a later one can reach an earlier one's server. The holder exits when its
    socket to Hookline closes, even after a SIGKILL, and the kernel then ends every command.
    """

    def __init__(self, pid: int, bwrap: "subprocess.Popen[bytes]", channel: socket.socket) -> None:
        self.pid = pid
        self._bwrap = bwrap
        self._channel = channel

    @classmethod
    async def start(cls, bwrap: str, temporary_folder: Path | None = None) -> "Holder":
        """Start a holder by running `bwrap`. Raises `SandboxError` with bwrap's error output.

        In the holder's view, `temporary_folder` is in memory, so nothing in it outlasts the holder.
        """
        mount = ("--tmpfs", str(temporary_folder)) if temporary_folder else ()
        return await asyncio.to_thread(cls._start, bwrap, (*_OPTIONS, *mount))

    @classmethod
    def _start(cls, bwrap: str, options: tuple[str, ...]) -> "Holder":
        python = (os.path.realpath(sys.executable), "-I", "-S")
        script = str(Path(__file__).with_name("holder_main.py"))
        ours, theirs = socket.socketpair()
        reader, writer = os.pipe()
        with open(reader, "rb") as info:
            with theirs, open(writer, "wb"):
                process = subprocess.Popen(
                    [bwrap, *options, "--info-fd", str(writer), *python, script],
                    cwd="/",
                    env={k: v for k, v in os.environ.items() if k == "LD_LIBRARY_PATH"},
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    # If we were killed and the pipe had no reader, bwrap would die of SIGPIPE,
                    # and the child that it has just forked would wait for it forever.
                    pass_fds=[reader, writer],
                    start_new_session=True,
                )
            assert process.stderr
            with process.stderr:
                if _is_readable(ours, _SECONDS_TO_ANSWER) and ours.recv(1):
                    ours.settimeout(_SECONDS_TO_ANSWER)
                    return cls(json.load(info)["child-pid"], process, ours)
                ours.close()
                process.kill()
                errors = process.communicate()[1].decode(errors="replace").strip()
        raise SandboxError(errors or f"{bwrap} ended without starting anything")

    @property
    def is_alive(self) -> bool:
        """Tell whether the holder still runs. Its socket is readable only once it has exited."""
        return self._channel.fileno() != -1 and not _is_readable(self._channel, 0)

    def orphans(self) -> set[str]:
        """Return the ids of the processes that outlived their parents, which the holder adopts."""
        try:
            return set(Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split())
        except OSError:
            return set()

    async def new_socket(self, family: socket.AddressFamily) -> socket.socket:
        """Return a new non-blocking TCP socket in the sandbox's network. Raises `OSError`."""
        # The holder answers at once. With no await in between, no answer can reach another caller.
        self._channel.send(bytes([family]))
        answer, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
        if not descriptors:
            number = answer[0] if answer else errno.EPIPE
            raise OSError(number, os.strerror(number))
        made = socket.socket(fileno=descriptors[0])
        made.set_inheritable(False)
        made.setblocking(False)
        return made

    async def close(self) -> None:
        """End the holder, and with it everything that runs in the sandbox."""
        self._channel.close()
        await asyncio.to_thread(self._bwrap.wait)


def _is_readable(channel: socket.socket, seconds: float) -> bool:
    poll = select.poll()
    poll.register(channel, select.POLLIN)
    return bool(poll.poll(seconds * 1000))
