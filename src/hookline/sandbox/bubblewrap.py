"""Runs commands on Linux, each with fresh mounts of its own inside shared namespaces.

The namespaces belong to an idle process, the holder, which `holder.py` starts.
Mounts are never reused, since one disappears when an editor saves the file beneath it by a rename.
"""

import asyncio
import os
import shutil
import stat
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from hookline.sandbox.holder import Holder, SandboxError
from hookline.sandbox.layout import Layout

_PACKAGES = {"bwrap": "bubblewrap", "nsenter": "util-linux", "env": "coreutils"}
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_FIX = (
    "AppArmor restricts user namespaces here. Install apparmor-profiles, copy "
    "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict to /etc/apparmor.d/, "
    "and load it with apparmor_parser -r."
)
_NAMESPACE_FIX = (
    "It needs user namespaces. In Docker, start the container with --security-opt "
    "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined. "
    "Elsewhere, check the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone."
)
_MAX_MOUNTS = 400
"""The time that the kernel takes to make mounts grows with the square of their number."""


class Bubblewrap:
    """The system's `bwrap` and `nsenter`, with a running holder."""

    def __init__(
        self, programs: dict[str, str], holder: Holder, folder: Path, search_path: str
    ) -> None:
        self._programs = programs
        self._search_path = search_path
        self.holder = holder
        self._folder = folder
        self.temporary_folder = "/tmp"

    @classmethod
    async def start(cls, search_path: str, folder: Path) -> "Bubblewrap":
        """Start a holder, and try a command in it. Raises `SandboxError`, which names the fix."""
        programs = {}
        for name, package in _PACKAGES.items():
            if not (found := shutil.which(name, path=search_path)):
                raise SandboxError(
                    f"The sandbox needs {name}, which is not on PATH. "
                    f"Install the package {package}, as with: sudo apt install {package}"
                )
            programs[name] = found
        (folder / "tmp").mkdir(exist_ok=True)
        with suppress(FileExistsError):
            (folder / "unreadable").touch(mode=0, exist_ok=False)
        try:
            holder = await Holder.start(programs["bwrap"], folder / "tmp")
            started = cls(programs, holder, folder, search_path)
            try:
                await started._probe()
            except BaseException:
                await holder.close()
                raise
        except SandboxError as error:
            is_apparmor = _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1"
            fix = _APPARMOR_FIX if is_apparmor else _NAMESPACE_FIX
            raise SandboxError(f"The sandbox cannot start ({error}). {fix}") from None
        return started

    @property
    def is_alive(self) -> bool:
        return self.holder.is_alive

    def base_layout(self, needed: Sequence[str]) -> Layout:
        """Return a layout without the machine's `/tmp` and `/run`, but for the `needed` paths."""
        layout = Layout({"/tmp": "hidden", "/run": "hidden"})
        layout.reveal((*needed, "/run/current-system", os.path.realpath("/etc/resolv.conf")))
        return layout

    def command(
        self, argv: Sequence[str], cwd: Path, layout: Layout, *, is_network_open: bool, tty: bool
    ) -> list[str]:
        """Return the command line that runs `argv` in the sandbox."""
        layout.hide(_sockets())  # A read-only mount does not stop a connection.
        if len(layout.modes) > _MAX_MOUNTS:
            raise SandboxError(
                f"The rules close {len(layout.modes)} separate paths, and the sandbox can hold "
                f"{_MAX_MOUNTS}. The user can name whole folders in them instead of many files."
            )
        programs = self._programs
        namespaces = ["-U", "-p", "-m", "-i", *([] if is_network_open else ["-n"])]
        enter = [programs["nsenter"], "-t", str(self.holder.pid), *namespaces]
        if tty:  # Ctrl-C reaches the whole foreground group, and must not end the two wrappers.
            enter = [programs["env"], "--ignore-signal=INT,QUIT", *enter]
            argv = [programs["env"], "--default-signal=INT,QUIT", *argv]
        return [
            *(*enter, "--preserve-credentials"),
            *(programs["bwrap"], "--unshare-user", "--cap-drop", "ALL"),
            *self._mounts(layout),
            *("--chdir", str(cwd), "--", *argv),
        ]

    async def close(self) -> None:
        await self.holder.close()

    def _mounts(self, layout: Layout) -> Iterator[str]:
        emptied = []
        for path, mode in layout.in_order():
            if mode != "hidden":
                # A path that has just been deleted has nothing left to protect.
                yield from ("--bind-try" if mode == "writable" else "--ro-bind-try", path, path)
            elif path == "/tmp":
                yield from ("--bind", str(self._folder / "tmp"), path)
            elif os.path.isdir(path):
                yield from ("--tmpfs", path)
                emptied.append(path)
            elif _exists(path):
                # If it read as empty, `git add` would stage the loss of its content in silence.
                yield from ("--ro-bind", str(self._folder / "unreadable"), path)
            if path == "/":
                yield from ("--dev", "/dev")
        yield from self._program_links(layout)
        for path in emptied:
            yield from ("--remount-ro", path)

    def _program_links(self, layout: Layout) -> Iterator[str]:
        """Restore the folders of PATH that are links out of `/run`, as those of fnm are."""
        for folder in dict.fromkeys(self._search_path.split(os.pathsep)):
            if folder.startswith("/run/") and layout.mode_of(folder) == "hidden":
                target = os.path.realpath(folder)
                if layout.mode_of(target) != "hidden":
                    yield from ("--symlink", target, folder)

    async def _probe(self) -> None:
        layout = self.base_layout([self._programs["env"]])
        argv = [self._programs["env"]]
        command = self.command(argv, Path("/"), layout, is_network_open=False, tty=False)
        result = await asyncio.to_thread(
            subprocess.run, command, env={}, stdin=subprocess.DEVNULL, capture_output=True
        )
        if result.returncode:
            raise SandboxError(result.stderr.decode(errors="replace").strip())


def _exists(path: str) -> bool:
    """Tell whether `path` exists. Raises `SandboxError` if that cannot be found out."""
    try:
        os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        raise SandboxError(f"The sandbox cannot hide {path}: {error.strerror}.") from None
    return True


def _sockets() -> Iterator[str]:
    """Yield the paths of the Unix sockets that programs outside the sandbox have bound."""
    table = os.fsdecode(Path("/proc/net/unix").read_bytes())
    for path in {line[line.index(" /") + 1 :] for line in table.split("\n") if " /" in line}:
        with suppress(OSError):
            if stat.S_ISSOCK(os.stat(path).st_mode):
                yield os.path.realpath(path)
