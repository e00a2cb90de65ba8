"""Keeps the MCP servers of one conversation running."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from hookline.core.events import Emit
from hookline.core.frontend import Frontend
from hookline.core.secrets import Secrets
from hookline.kiro.homes import Homes
from hookline.kiro.mcp.selection import SelectedServer

if TYPE_CHECKING:
    from hookline.tools.mcp.connection import Connection
    from hookline.tools.mcp.launch import Wrap

_WORKSPACE_VARIABLES = ("workspaceFolder", "workspaceRoot")


class ServerPool:
    """The open MCP connections. Agents that configure a server alike share one connection."""

    def __init__(
        self,
        homes: Homes,
        environ: Mapping[str, str],
        secrets: Secrets,
        startup_timeout: float,
        emit: Emit,
        frontend: Frontend | None = None,
    ) -> None:
        """Without a `frontend` to ask, a server's questions are declined."""
        self._homes = homes
        self._environ = environ
        self._secrets = secrets
        self._startup_timeout = startup_timeout
        self._emit = emit
        self._frontend = frontend
        self._connections: dict[tuple[object, ...], Connection] = {}

    def connect(
        self, selected: SelectedServer, plugin: Path | None, agent: str, wrap: "Wrap | None"
    ) -> "Connection":
        """Return the connection to a server, starting it in the background if it is new.

        With `wrap` a local server runs under the `agent`'s file rules, so no other shares it.
        """
        from hookline.tools.mcp.connection import Connection
        from hookline.tools.mcp.launch import Launch

        server = selected.server
        key = (
            selected.name,
            agent if wrap and server.command else None,
            server.url,
            server.command,
            server.args,
            server.cwd,
            server.type,
            server.timeout,
            repr((server.env, server.headers, server.oauth, server.oauth_scopes)),
        )
        if key not in self._connections:
            variables = dict.fromkeys(_WORKSPACE_VARIABLES, str(self._homes.root))
            variables |= self._environ
            if plugin:
                variables["PLUGIN_ROOT"] = str(plugin)
            root, environ = self._homes.root, self._secrets.child_environ
            launch = Launch(server, variables, environ, plugin or root, root, wrap)
            tokens = self._homes.hookline / "oauth"
            self._connections[key] = Connection(
                selected.name, launch, tokens, self._startup_timeout, self._emit, self._frontend
            )
        return self._connections[key]

    async def forget(self, connection: "Connection") -> None:
        """Close `connection`, so that the next `connect` starts its server again."""
        self._connections = {k: c for k, c in self._connections.items() if c is not connection}
        await connection.close()

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))
