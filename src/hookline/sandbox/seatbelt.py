"""Runs commands on macOS, under a profile for `sandbox-exec`. In a profile, later rules win."""

import asyncio
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from hookline.sandbox.holder import SandboxError
from hookline.sandbox.layout import Layout

_PROGRAM = "/usr/bin/sandbox-exec"
_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.usrstack64")
  (sysctl-name "kern.version" "sysctl.proc_translated" "vm.loadavg"))
(allow ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.trustd.agent"))
(allow file-read*)
(allow file-write-data file-ioctl
  (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx") (regex "^/dev/(ttys|fd/)[0-9]+$"))"""
_LOOPBACK = """\
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""
_OPEN_NETWORK = """\
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd"))"""
_GLOB_PART = re.compile(r"/\*\*(?=/|$)|\\.|\[[^\]]+\]|.", re.DOTALL)
_WILDCARDS = {"/**": "(/.*)?", "*": "[^/]*", "?": "[^/]"}


class Seatbelt:
    """The system's `sandbox-exec`. It has no namespaces, and so needs no holder."""

    holder = None
    is_alive = True

    def __init__(self) -> None:
        self.temporary_folder = os.path.realpath(tempfile.mkdtemp(prefix="hookline-"))

    @classmethod
    async def start(cls) -> "Seatbelt":
        """Try a command under the profile. Raises `SandboxError` if that fails."""
        argv = [_PROGRAM, "-p", _BASE, "/usr/bin/true"]
        result = await asyncio.to_thread(subprocess.run, argv, capture_output=True)
        if result.returncode:
            said = result.stderr.decode(errors="replace").strip()
            raise SandboxError(
                f"The sandbox cannot start ({said}). Start Hookline outside any other sandbox."
            )
        return cls()

    def base_layout(self, needed: Sequence[str]) -> Layout:
        return Layout({self.temporary_folder: "writable"})

    def command(
        self, argv: Sequence[str], cwd: Path, layout: Layout, *, is_network_open: bool, tty: bool
    ) -> list[str]:
        """Return the command line that runs `argv` in the sandbox."""
        lines = profile(layout, self.temporary_folder, is_network_open=is_network_open)
        return [_PROGRAM, "-p", "\n".join(lines), "--", *argv]

    async def close(self) -> None:
        await asyncio.to_thread(shutil.rmtree, self.temporary_folder, ignore_errors=True)


def profile(layout: Layout, temporary_folder: str, *, is_network_open: bool) -> Iterator[str]:
    """Yield the lines of the profile for one command."""
    yield _BASE
    yield _OPEN_NETWORK if is_network_open else _LOOPBACK
    yield f"(allow network-bind network-outbound (subpath {_quoted(temporary_folder)}))"
    reopened = []
    for path, mode in layout.in_order()[1:]:
        subpath = f"(subpath {_quoted(path)})"
        if mode == "hidden":
            yield f"(deny file-read-data file-write* {subpath})"
            continue
        rules = [
            f"(allow file-read* {subpath})",
            f"({'allow' if mode == 'writable' else 'deny'} file-write* {subpath})",
            f"(deny file-write-unlink (literal {_quoted(path)}))",
        ]
        if layout.mode_of(os.path.dirname(path)) == "hidden":
            reopened += rules
        else:
            yield from rules
    # Unlike a mount, a regex also covers the files that are made later.
    for glob in layout.protected_globs:
        yield f"(deny file-write* (regex {_quoted(_regex(glob))}))"
    for glob in layout.hidden_globs:
        yield f"(deny file-read-data (regex {_quoted(_regex(glob))}))"
    yield from reopened


def _regex(glob: str) -> str:
    """Return a regex for the paths that an absolute pattern matches, and for all beneath them."""

    def translated(part: str) -> str:
        if part.startswith("[") and len(part) > 1:
            return part.replace("[!", "[^", 1)
        return _WILDCARDS.get(part) or re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", part[-1])

    return f"^{''.join(map(translated, _GLOB_PART.findall(glob)))}(/|$)"


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'
