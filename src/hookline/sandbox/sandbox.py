"""Starts a conversation's sandbox at first use, wraps commands in it, and checks what they left."""

import asyncio
import os
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hookline.core.events import Emit, Notice
from hookline.core.file_rules import FileRules
from hookline.core.files import real_path, short_path
from hookline.core.git import project_root
from hookline.core.hosts import HostRules
from hookline.core.process import Child
from hookline.core.threads import Cancellation, in_thread_to_the_end
from hookline.core.tool import SANDBOX_HINT
from hookline.kiro.homes import Homes
from hookline.kiro.settings.sandbox import NetworkAccess
from hookline.sandbox.bubblewrap import Bubblewrap
from hookline.sandbox.caches import cache_variables, make_cache
from hookline.sandbox.git import shared_git_folders
from hookline.sandbox.holder import SandboxError
from hookline.sandbox.index import Boundary, BoundaryIndex, Mode
from hookline.sandbox.layout import Layout
from hookline.sandbox.network.command import CommandNetwork
from hookline.sandbox.network.network import Network
from hookline.sandbox.network.questions import HostQuestions
from hookline.sandbox.quarantine import Baseline, quarantine
from hookline.sandbox.seatbelt import Seatbelt

_LOADER = ("LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT")
_MAX_IDLE_INDEXES = 3
_MAX_PATHS_NAMED = 8


class Wrapped(NamedTuple):
    """A command line that runs a program in the sandbox, and the variables to add for it."""

    argv: list[str]
    variables: dict[str, str]
    baseline: Baseline
    network: CommandNetwork | None
    """The command's access through the proxy, or None if it has the machine's own network."""


class Sandbox:
    """Confines commands to their agent's file rules. It never lets one run unprotected."""

    def __init__(
        self, homes: Homes, environ: Mapping[str, str], emit: Emit, questions: HostQuestions
    ) -> None:
        self.network = Network(homes, environ, emit, questions)
        self._homes = homes
        self._environ = environ
        self._emit = emit
        self._folder = homes.hookline / "sandbox"
        self._shared_git = shared_git_folders(homes.root)  # Read before a command can redirect it.
        self._lock = asyncio.Lock()
        self._backend: Bubblewrap | Seatbelt | None = None
        self._resources = AsyncExitStack()
        self._variables: dict[str, str] = {}
        self._indexes: dict[Hashable, BoundaryIndex] = {}
        self._watched: list[Baseline] = []
        self._notices: list[str] = []
        self._layout = Layout({})
        self._is_proxied = False
        self._orphans_before: set[str] = set()

    async def require(self) -> None:
        """Start the sandbox if it is not running. Raises `SandboxError`, which names the fix."""
        async with self._lock:
            await self._running()

    async def wrap(
        self,
        argv: Sequence[str],
        cwd: Path,
        rules: FileRules,
        hosts: HostRules,
        mode: NetworkAccess,
        *,
        tty: bool = False,
    ) -> Wrapped:
        """Return how to run `argv` in the sandbox. Raises `SandboxError` if it cannot be."""
        async with self._lock:
            backend = await self._running()
            await self._inspect()
            network = await self.network.for_command(mode, hosts)
            self._is_proxied = network is not None
            self._reserve_kiro_folder()
            baseline, self._layout = await self._lay_out(backend, rules)
            # The wrappers run outside the sandbox, so they must load no library made in it.
            loader = {name: self._environ[name] for name in _LOADER if name in self._environ}
            if loader:
                argv = ["env", *(f"{name}={value}" for name, value in loader.items()), *argv]
            command = backend.command(
                argv, real_path(cwd), self._layout, is_network_open=not network, tty=tty
            )
            self._orphans_before = backend.holder.orphans() if backend.holder else set()
            variables = self._variables | (network.variables if network else {})
            return Wrapped(command, variables | dict.fromkeys(loader, ""), baseline, network)

    def watch(self, baseline: Baseline, child: Child | None) -> None:
        """Have `inspect` look for what a command plants, until all that it started has ended.

        Without a `child`, the program is taken to run for as long as the sandbox does.
        """
        holder = self._backend.holder if self._backend else None
        older = self._orphans_before

        def is_running() -> bool:
            if not child:
                return True
            if not child.is_stopped and (child.exit_code is None or child.processes()):
                return True
            return bool(holder and holder.orphans() - older)

        baseline.is_running = is_running
        self._watched.append(baseline)

    def approve(self, paths: Iterable[Path]) -> None:
        """Keep `inspect` from blaming a running job for files that a file tool writes."""
        real = [str(real_path(path.parent) / path.name) for path in paths]
        for baseline in self._watched:
            baseline.approve(real)

    async def inspect(self, *, approves: bool = False) -> None:
        """Move away the protected paths that commands have made.

        With `approves` they stay, since the user let a command run outside the sandbox.
        """
        async with self._lock:
            for baseline in self._watched if approves else ():
                baseline.approve(await in_thread_to_the_end(baseline.planted))
            with suppress(SandboxError):  # It was reported, and it will stop the next command.
                await self._inspect()

    def take_notices(self) -> list[str]:
        """Return what has happened that the model has not been told yet."""
        notices, self._notices = self._notices, []
        return notices

    def note(self, output: str, *, can_approve: bool) -> str:
        """Return what to tell the model about the sandbox when a command fails with `output`."""
        closed = [
            f"{short_path(Path(path), self._homes.root)} is {mode}"
            for path, mode in self._ruled_paths(self._layout)
            if mode != "writable" and os.path.basename(path) in output
        ]
        facts = ["only the workspace and a private /tmp are writable", *closed[:_MAX_PATHS_NAMED]]
        if self._is_proxied:
            facts.append("only allowed hosts are reached, through http_proxy")
        advice = (
            "run it with unsandboxed, which asks the user"
            if can_approve
            else "stay within these limits or say what is needed, since nobody can lift them now"
        )
        return f"{SANDBOX_HINT}, where {', and '.join(facts)}. If that is why it failed, {advice}."

    async def describe(self, rules: FileRules) -> list[str]:
        """Return lines that list what is writable, read-only and hidden. Raises `SandboxError`."""
        async with self._lock:
            _, layout = await self._lay_out(await self._running(), rules)
        listed: dict[Mode, list[str]] = {"writable": [], "read-only": [], "hidden": []}
        for path, mode in self._ruled_paths(layout):
            listed[mode].append(short_path(Path(path), self._homes.root))
        listed["writable"] += ["a private /tmp", "this workspace's package caches"]
        listed["read-only"].append("everything else")
        return [f"{mode.capitalize()}: {', '.join(paths)}" for mode, paths in listed.items()]

    async def close(self) -> None:
        """End everything that runs in the sandbox, and take a last look at what it left."""
        await self._resources.aclose()
        await self.inspect()
        for index in self._indexes.values():
            index.close()

    async def _running(self) -> Bubblewrap | Seatbelt:
        if self._backend and not self._backend.is_alive:
            self._backend = None
            await self._resources.aclose()
            self._tell("The sandbox was killed, with its jobs and its /tmp. A new one is started.")
        if not self._backend:
            try:
                self._backend = await self._start()
            except OSError as error:
                await self._resources.aclose()
                raise SandboxError(f"The sandbox cannot start: {error}") from None
        return self._backend

    async def _start(self) -> Bubblewrap | Seatbelt:
        """Start this system's backend. What is pushed on `_resources` is closed along with it."""
        self._homes.hookline.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        backend: Bubblewrap | Seatbelt
        if sys.platform == "darwin":
            backend = await Seatbelt.start()
        else:
            backend = await Bubblewrap.start(self._search_path(), self._folder)
        self._resources.push_async_callback(backend.close)
        self._resources.push_async_callback(self.network.close)
        await self.network.start(backend.holder)
        self._cache = make_cache(self._folder, self._homes, self._environ)
        self._variables = cache_variables(self._cache) | {"TMPDIR": backend.temporary_folder}
        return backend

    def _search_path(self) -> str:
        """Return PATH without the folders in which a command could have put its own `bwrap`."""
        folders = map(Path, os.get_exec_path(self._environ))
        root = self._homes.root
        safe = (f for f in folders if f.is_absolute() and not real_path(f).is_relative_to(root))
        return os.pathsep.join(map(str, safe))

    def _reserve_kiro_folder(self) -> None:
        """Make an empty `.kiro` for a mount to cover. Git does not show an empty folder."""
        folder = self._homes.workspace_kiro

        def remove() -> None:
            with suppress(OSError):  # Somebody has put it to use.
                folder.rmdir()

        with suppress(OSError):  # It exists, or the workspace is read-only.
            folder.mkdir()
            self._resources.callback(remove)

    async def _lay_out(
        self, backend: Bubblewrap | Seatbelt, rules: FileRules
    ) -> tuple[Baseline, Layout]:
        homes, index = self._homes, self._index_for(rules)
        boundaries = await _boundaries(index)
        layout = backend.base_layout(
            [str(homes.user), str(project_root(homes.root)), str(homes.root)]
        )
        layout.add(boundaries, index.git, str(homes.root))
        layout.reveal(rules.always_readable)
        layout.modes[str(self._cache)] = "writable"
        layout.hidden_globs, layout.protected_globs = rules.hidden_globs, rules.protected_globs
        return Baseline(index, boundaries, layout, homes), layout

    def _index_for(self, rules: FileRules) -> BoundaryIndex:
        index = self._indexes.pop(rules.key, None)
        in_use = [baseline.index for baseline in self._watched]
        idle = [key for key, other in self._indexes.items() if other not in in_use]
        for key in idle[:-_MAX_IDLE_INDEXES]:
            self._indexes.pop(key).close()
        self._indexes[rules.key] = index or BoundaryIndex(
            self._homes, rules, self._shared_git, os.get_exec_path(self._environ)
        )
        return self._indexes[rules.key]

    def _ruled_paths(self, layout: Layout) -> Iterable[tuple[str, Mode]]:
        """Yield the paths of a layout that are there because of a rule."""
        for path, mode in layout.in_order():
            above = layout.mode_of(os.path.dirname(path))
            is_revealed = (above, mode) == ("hidden", "read-only")
            if mode != above and not is_revealed and path not in ("/tmp", "/run", str(self._cache)):
                yield path, mode

    async def _inspect(self) -> None:
        for baseline in list(self._watched):
            has_ended = not baseline.is_running()
            moves = quarantine(baseline, self._folder / "quarantine", self._homes.root)
            try:
                while sentence := await in_thread_to_the_end(partial(next, moves, "")):
                    self._tell(sentence)
            except OSError as error:
                message = f"A sandboxed command made a protected path that cannot be moved: {error}"
                self._tell(message)
                raise SandboxError(message) from None
            if has_ended:
                self._watched.remove(baseline)

    def _tell(self, sentence: str) -> None:
        self._emit(Notice(sentence))
        self._notices.append(sentence)


async def _boundaries(index: BoundaryIndex) -> dict[str, Boundary]:
    """Update an index in a thread. Ctrl-C cuts that short, and waits until the thread lets go."""
    cancellation = Cancellation()
    work = asyncio.ensure_future(asyncio.to_thread(index.boundaries, cancellation))
    try:
        return await asyncio.shield(work)
    finally:
        cancellation.set()
        await asyncio.wait([work])
