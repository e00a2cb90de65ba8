"""Reaches an MCP server that has a URL, by Streamable HTTP or by the older SSE transport."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx2
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from hookline.tools.mcp.http_errors import StatusCheckingClient
from hookline.tools.mcp.launch import Launch
from hookline.tools.mcp.liveness import OnLost, check_response, message_of

_WRONG_TRANSPORT_STATUSES = (400, 404, 405, 406, 415)


class Remote:
    """A server's address. The transport that its entry suggests is tried first, then the other."""

    def __init__(self, launch: Launch, auth: httpx2.Auth | None, on_lost: OnLost) -> None:
        self._url = launch.filled(launch.server.url or "")
        self._headers = launch.filled_values(launch.server.headers)
        self._auth = auth
        self._on_lost = on_lost
        kind, path = launch.server.type, httpx2.URL(self._url).path
        self._is_sse = kind.lower() == "sse" if kind else path.rstrip("/").endswith("/sse")
        self._opening_status = 0
        """The HTTP status of the answer to the request that opens a session."""

    async def connect(self, handshake: Callable[[Any], Awaitable[Client]]) -> Client:
        """Return what `handshake` makes of the first transport that the server takes."""
        try:
            return await handshake(self._transport())
        except Exception:
            if self._opening_status not in _WRONG_TRANSPORT_STATUSES:
                raise
            self._is_sse = not self._is_sse
            with suppress(Exception):  # The first error is about the transport that was meant.
                return await handshake(self._transport())
            raise

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        if self._is_sse:
            async with sse_client(self._url, httpx_client_factory=self._http_client) as streams:
                yield streams
        else:
            async with (
                self._http_client() as http,
                streamable_http_client(
                    self._url, http_client=http, keep_open_on_network_error=True
                ) as streams,
            ):
                yield streams

    def _http_client(self, *_: object, **__: object) -> httpx2.AsyncClient:
        return StatusCheckingClient(
            is_sse=self._is_sse,
            headers=self._headers,
            auth=self._auth,
            timeout=httpx2.Timeout(30, read=None),
            event_hooks={"response": [self._on_response]},
        )

    async def _on_response(self, response: httpx2.Response) -> None:
        request = response.request
        opens_stream = self._is_sse and "text/event-stream" in request.headers.get("accept", "")
        if opens_stream or message_of(request).get("method") == "initialize":
            self._opening_status = response.status_code
        await check_response(response, self._on_lost, is_sse=self._is_sse)
