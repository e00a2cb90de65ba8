"""One language server for one project: it starts when needed, and again after a crash."""

import asyncio
import shlex
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from hookline.core.errors import HooklineError, ToolError
from hookline.core.events import Emit, Notice
from hookline.core.file_states import FileState, FileStates
from hookline.core.secrets import Secrets
from hookline.core.text import Json, one_line, printable
from hookline.kiro.settings.lsp import LanguageServer
from hookline.kiro.settings.lsp_defaults import install_hint
from hookline.tools.lsp.connection import Connection
from hookline.tools.lsp.diagnostics import DiagnosticsReader
from hookline.tools.lsp.launch import commands_for, package_states
from hookline.tools.lsp.log import Level, ServerLog
from hookline.tools.lsp.process import ErrorOutput, Launcher, running
from hookline.tools.lsp.protocol import Diagnostic, ServerError

State = Literal["stopped", "starting", "ready", "failed", "missing"]

IDLE_SECONDS = 600.0
_MOST_FAILURES = 3
_FAILURE_MEMORY_SECONDS = 600
_HUNG_AFTER_TIMEOUTS = 1.5
"""One slow answer may outlast the timeout. A server that is silent through a second has hung."""


class PoolServices(Struct, frozen=True):
    """What all the servers of a pool share."""

    workspace: Path
    secrets: Secrets
    get_file_states: Callable[[], FileStates]
    log: ServerLog
    emit: Emit
    make_room: Callable[[], None]
    """Stops other servers, if too many run for one more to start."""


class Server:
    """Runs a language server in the background, and asks it about files as they are now.

    Paths are absolute, and have no links. Questions take turns, so that none sees another's texts.
    """

    def __init__(
        self, definition: LanguageServer, root: Path, launcher: Launcher, shared: PoolServices
    ) -> None:
        self.definition = definition
        self.name = definition.name
        self.root = root
        self.roots = {root}
        """The projects that it serves. Only with `multi_workspace` are there several."""
        self.launcher = launcher
        self.state: State = "stopped"
        self.problem = ""
        """Why it is missing or has failed, in one line."""
        self.startup_seconds: float | None = None
        self.last_used = 0.0
        self._shared = shared
        self._clock = asyncio.get_running_loop().time
        self._tasks: list[asyncio.Task[None]] = []
        """The last task runs the server. Any others are still ending an earlier process."""
        self._started = asyncio.Event()
        self._running: tuple[Connection, DiagnosticsReader] | None = None
        self._turn = asyncio.Lock()
        self._failures: list[float] = []
        self._packages: dict[str, FileState] = {}

    @property
    def is_ready(self) -> bool:
        return self.state == "ready"

    @property
    def is_busy(self) -> bool:
        """Whether it is still loading or indexing, so that its answers may be incomplete."""
        return bool(self._running and self._running[0].is_busy)

    @property
    def is_in_use(self) -> bool:
        """Whether a question is waiting for it."""
        return self._turn.locked()

    def add_root(self, root: Path) -> None:
        if root not in self.roots:
            self.roots.add(root)
            self._packages |= package_states(self.definition, [root])

    def lacks(self, capability: str) -> bool:
        """Tell whether the running server has said that it cannot do something."""
        return bool(
            self._running and self._running[0].capabilities.get(capability) in (None, False)
        )

    def start(self) -> None:
        """Start it in the background, unless it runs, is missing or has failed too often."""
        self.last_used = self._clock()
        self._note_crash()
        if self.state in ("starting", "ready") or self._has_given_up():
            return
        shared, environ = self._shared, self._shared.secrets.child_environ
        if not (commands := commands_for(self.definition, shared.workspace, environ)):
            self._report("missing", self._not_installed())
            return
        shared.make_room()
        self.state, self._started = "starting", asyncio.Event()
        self._packages = package_states(self.definition, self.roots)
        earlier = [task for task in self._tasks if not task.done()]
        self._tasks = [*earlier, asyncio.create_task(self._run(commands, earlier))]

    async def wait_until_started(self) -> None:
        if self.state == "starting":
            await self._started.wait()

    async def request(
        self, method: str, path: Path, params: Json, *, texts: Mapping[Path, str] | None = None
    ) -> Any:
        """Ask about a file and return the raw result. `textDocument` is added to `params`.

        It waits for a server that is starting. `texts` stand in for files, as unsaved ones do.
        Raises `ServerError`.
        """
        seconds = self.definition.request_timeout_secs
        async with self._asking([path], texts, seconds) as (connection, reader):
            if path not in connection.documents.open:
                raise ServerError(f"{path.name} cannot be read as text.")
            with suppress(TimeoutError):  # An incomplete answer is then better than none.
                async with asyncio.timeout(seconds / 3):
                    await reader.wait_for_project(path)
            return await connection.request(
                method, {"textDocument": {"uri": path.as_uri()}} | params
            )

    async def diagnostics(
        self,
        paths: Sequence[Path],
        *,
        texts: Mapping[Path, str] | None = None,
        seconds: float | None = None,
    ) -> dict[Path, list[Diagnostic]]:
        """Return what is wrong with each file now. A file that is left out was not checked.

        It waits for a server that is starting, so an edit should look at `is_ready` first. With
        `texts`, such as those from before an edit, the answer is for files with that content.
        Raises `ServerError` if none could be checked within `seconds`, or the server's timeout.
        """
        found: dict[Path, list[Diagnostic]] = {}
        seconds = self.definition.request_timeout_secs if seconds is None else seconds
        try:
            async with self._asking(paths, texts, seconds) as (connection, reader):
                await reader.read([p for p in paths if p in connection.documents.open], found)
        except ServerError:
            if not found:
                raise
        return found

    def stop_soon(self) -> None:
        """Have it end in the background. The next use starts it again."""
        if self.state in ("starting", "ready"):
            self.state, self._running = "stopped", None
            self._started.set()
            self._tasks[-1].cancel()

    def stop_if_outdated(self) -> None:
        """Have it end if packages were installed or removed since it started."""
        is_idle = self.is_ready and not self.is_in_use
        if is_idle and self._packages != package_states(self.definition, self.roots):
            self._record("INFO", "Stopped, since the installed packages have changed.")
            self.stop_soon()

    async def stop(self) -> None:
        """End it, and forget its failures. The next use starts it again."""
        self.stop_soon()
        self.state, self.problem, self._failures = "stopped", "", []
        if self._tasks:
            await asyncio.wait(self._tasks)

    @asynccontextmanager
    async def _asking(
        self, paths: Sequence[Path], texts: Mapping[Path, str] | None, seconds: float
    ) -> AsyncIterator[tuple[Connection, DiagnosticsReader]]:
        """Take a turn with a running server that knows of every change, for at most `seconds`."""
        self.stop_if_outdated()
        try:
            async with asyncio.timeout(seconds), self._turn:
                self.start()
                await self.wait_until_started()
                if not self._running:
                    raise ServerError(self.problem or f"{self.name} was stopped. Try again.")
                connection, reader = self._running
                for root in sorted(self.roots):
                    connection.add_folder(root)
                await connection.documents.sync(paths, texts or {})
                yield connection, reader
        except TimeoutError:
            state = "is still starting after" if self.state == "starting" else "gave no answer in"
            self._record("WARN", message := f"{self.name} {state} {seconds:.3g} s.")
            self._end_if_hung()
            raise ServerError(message) from None
        finally:
            self.last_used = self._clock()

    def _end_if_hung(self) -> None:
        if self._running and (since := self._running[0].transport.unanswered_since):
            limit = _HUNG_AFTER_TIMEOUTS * self.definition.request_timeout_secs
            if self._clock() - since > limit:
                self._running[0].transport.close("has stopped answering.")

    async def _run(self, commands: list[list[str]], earlier: list[asyncio.Task[None]]) -> None:
        """Run the first of `commands` that starts, once the `earlier` processes have ended."""
        if earlier:
            await asyncio.wait(earlier)
        problems = []
        for argv in commands:
            begun = self._clock()
            connection = Connection(self.definition, self._shared.get_file_states(), self._record)
            stderr = ErrorOutput(self._record, self._shared.secrets.mask)
            try:
                async with running(argv, self.root, self.launcher, connection, stderr):
                    self.startup_seconds = self._clock() - begun
                    self._record("INFO", f"Started {shlex.join(argv)} in {self.root}.")
                    await self._serve(connection)
                return
            except (HooklineError, ToolError, OSError) as error:
                problems.append(f"{self.name} could not start: {error}")
                self._record("WARN", problems[-1])
        if self.definition.program(self._shared.workspace, self._shared.secrets.child_environ):
            self._fail(problems[0])
        else:  # Only a fall-back was there to try.
            self._failures.append(self._clock())
            self._report("missing", self._not_installed())

    async def _serve(self, connection: Connection) -> None:
        """Offer the server until it crashes or has been idle for long."""
        self._running = connection, DiagnosticsReader(connection)
        self.state, self.problem, self.last_used = "ready", "", self._clock()
        self._started.set()
        closed = connection.transport.closed
        while not closed.done():
            idle = 0 if self.is_in_use else self._clock() - self.last_used
            if idle >= IDLE_SECONDS:
                self.state, self._running = "stopped", None
                self._record("INFO", "Stopped, since it was idle.")
                return
            await asyncio.wait([closed], timeout=IDLE_SECONDS - idle)
        self._note_crash()

    def _note_crash(self) -> None:
        if self._running and (closed := self._running[0].transport.closed).done():
            self._running = None
            self._fail(closed.result())

    def _has_given_up(self) -> bool:
        since = self._clock() - _FAILURE_MEMORY_SECONDS
        self._failures = [time for time in self._failures if time > since]
        return len(self._failures) >= _MOST_FAILURES

    def _fail(self, problem: str) -> None:
        self._failures.append(self._clock())
        if self._has_given_up():
            problem += f" After {_MOST_FAILURES} failures it stays off; /code init -f restarts it."
        self._report("failed", problem)

    def _not_installed(self) -> str:
        return f"{self.definition.command} is not installed. {install_hint(self.definition)}"

    def _report(self, state: State, problem: str) -> None:
        """Note why the server is not running, and tell the user unless they have just been told."""
        problem = printable(one_line(self._shared.secrets.mask(problem), 1000))
        if problem != self.problem:
            self._record("ERROR", problem)
            self._shared.emit(Notice(problem, "info" if state == "missing" else "warning"))
        self.state, self.problem = state, problem
        self._started.set()

    def _record(self, level: Level, message: str) -> None:
        self._shared.log.add(self.name, level, message)
