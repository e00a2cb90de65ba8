"""Fails a request that an MCP server answers with an HTTP error, and says which error it was."""

from typing import Any

import httpx2
from mcp import types
from mcp.shared._per_request_error import PerRequestError
from mcp.shared.exceptions import MCPError

from hookline.core.text import Json
from hookline.tools.mcp.liveness import message_of


class HttpStatusError(MCPError, PerRequestError):
    """The SDK passes this to the one request that caused it, and keeps the transport open."""


class StatusCheckingClient(httpx2.AsyncClient):
    """Checks the final response to each message, after any sign-in.

    Left to itself, the SDK drops the status over Streamable HTTP, and over SSE it stops sending
    without telling the caller.
    """

    def __init__(self, *, is_sse: bool, **options: Any) -> None:
        super().__init__(**options)
        self._is_sse = is_sse

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        if not response.is_error or not (message := message_of(request)):
            return response
        await response.aread()
        status, error = response.status_code, _error_in(response)
        is_request = "id" in message and "method" in message
        # Streamable HTTP uses 404, and 400 with an error code, as part of the protocol.
        is_protocol = status == 404 or (status == 400 and "code" in error)
        if not self._is_sse and (is_protocol or not is_request):
            return response
        text = f"it answered HTTP {status} {response.reason_phrase}".strip()
        if detail := str(error.get("message") or "").strip():
            text += f" ({detail})"
        if status in (401, 403) and self.auth is None:
            text += "; check its Authorization header"
        if response.is_server_error and message.get("method") == "tools/call":
            text += "; the call may have run"
        code = error.get("code")
        code = code if isinstance(code, int) else types.INTERNAL_ERROR
        raise HttpStatusError(code, text, error.get("data"))


def _error_in(response: httpx2.Response) -> Json:
    """Return what the body says, in the form of a JSON-RPC error. A web page says nothing."""
    try:
        body = response.json()
    except ValueError:
        is_plain = response.headers.get("content-type", "").startswith("text/plain")
        return {"message": response.text} if is_plain else {}
    match body:
        case {"error": dict(error)}:
            return error
        case {"message": str(text)} | {"detail": str(text)} | {"error": str(text)}:
            return {"message": text}
    return {}
