"""Keeps the language servers of one conversation, which its agents and subagents share."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hookline.core.events import Emit, Event
from hookline.core.file_states import FileStates
from hookline.core.secrets import Secrets
from hookline.kiro.settings.lsp import LanguageServer, server_for
from hookline.kiro.syntax.shapes import BUILT_IN
from hookline.tools.lsp.launch import root_for
from hookline.tools.lsp.log import ServerLog
from hookline.tools.lsp.process import Launcher
from hookline.tools.lsp.server import PoolServices, Server

MOST_RUNNING = 8


class LanguageServerPool:
    """One server for each definition and project. Only other sandbox rules call for a second."""

    def __init__(
        self,
        workspace: Path,
        secrets: Secrets,
        get_file_states: Callable[[], FileStates],
        emit: Emit,
    ) -> None:
        self.workspace = workspace
        self.log = ServerLog(secrets)
        self._told: set[object] = set()
        self._emit = emit
        self._shared = PoolServices(
            workspace, secrets, get_file_states, self.log, self._tell_once, self._make_room
        )
        self._servers: dict[Hashable, Server] = {}

    @property
    def servers(self) -> list[Server]:
        """Every server that has been asked for, whatever its state."""
        return list(self._servers.values())

    def get(self, definition: LanguageServer, root: Path, launcher: Launcher) -> Server:
        """Return the server for a project. It is not started until it is used."""
        settings = msgspec.json.encode(replace(definition, place=BUILT_IN), enc_hook=str)
        key = (settings, None if definition.multi_workspace else root, launcher.confinement())
        if key not in self._servers:
            self._servers[key] = Server(definition, root, launcher, self._shared)
        server = self._servers[key]
        server.add_root(root)
        server.launcher = launcher  # An earlier agent's rules may have changed since.
        return server

    async def close(self) -> None:
        """End every server and forget its failures. The next use starts it again."""
        self._told.clear()
        await asyncio.gather(*(server.stop() for server in self.servers))

    def _make_room(self) -> None:
        """Stop the servers that were used longest ago, so that one more can run."""
        running = [server for server in self.servers if server.state in ("starting", "ready")]
        running.sort(key=lambda server: server.last_used, reverse=True)
        for server in running[MOST_RUNNING - 1 :]:
            if not server.is_in_use:
                server.stop_soon()

    def _tell_once(self, event: Event) -> None:
        """Show an event only once, so that a missing program is one line for all projects."""
        if event not in self._told:
            self._told.add(event)
            self._emit(event)


class LanguageServers(Struct, frozen=True):
    """The servers that one agent may use."""

    pool: LanguageServerPool
    definitions: Sequence[LanguageServer]
    launcher: Launcher

    def for_file(self, path: Path) -> Server | None:
        """Return the server that takes a file, started or not, or None if no server does."""
        workspace = self.pool.workspace
        if not (definition := server_for(self.definitions, path, workspace)):
            return None
        return self.pool.get(definition, root_for(definition, path, workspace), self.launcher)
