"""Notices that the session with an MCP server has ended, and whether a request got through."""

import json
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

import httpx2
from mcp.shared.exceptions import ConnectionClosedError
from pydantic import ValidationError

from hookline.tools.mcp.malformed_answers import recovered

OnLost = Callable[[str], None]
"""Is told that the session has ended, and why."""

# The statuses with which servers refuse a session that they do not know, each with a pattern for
# the body. The specification asks for 404, but the examples and some SDKs answer otherwise.
_FORGOTTEN_SESSION = {
    400: b"session|not initialized",
    401: b"session not found",
    404: b"",
    410: b"",
}


@dataclass
class Delivery:
    """What is known of one request that failed."""

    was_refused: bool = False
    """Whether it is certain that the server did not act on it, so that it can be sent again."""
    was_cut_off: bool = False
    """Whether the connection closed before the answer came."""


# The SDK sends each message in the context of its caller, so an HTTP hook can find the request.
_delivery: ContextVar[Delivery] = ContextVar("delivery")


@contextmanager
def tracking(delivery: Delivery) -> Iterator[None]:
    """Record in `delivery` what becomes of the request that is made inside."""
    token = _delivery.set(delivery)
    try:
        yield
    except ConnectionClosedError as error:
        delivery.was_cut_off = True
        if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
            _note_refusal(error.__cause__.request)
        raise
    finally:
        _delivery.reset(token)


async def check_response(response: httpx2.Response, on_lost: OnLost, *, is_sse: bool) -> None:
    """Call `on_lost` if this HTTP response means that the session cannot go on."""
    request, status = response.request, response.status_code
    if not message_of(request) or not (is_sse or "mcp-session-id" in request.headers):
        return
    words = _FORGOTTEN_SESSION.get(status)
    if words is not None and re.search(words, (await response.aread()).lower()):
        _note_refusal(request)
        on_lost("it has forgotten the session")


def message_of(request: httpx2.Request) -> dict[str, Any]:
    """Return the JSON-RPC message in an HTTP request, which is empty for any other request."""
    try:
        body = json.loads(request.content)
    except (ValueError, httpx2.RequestNotRead):
        return {}
    return body if isinstance(body, dict) and "jsonrpc" in body else {}


def _note_refusal(request: httpx2.Request) -> None:
    message = message_of(request)
    # The SDK may list the tools after a call has run, to check its result.
    if "id" in message and message.get("method") not in (None, "tools/list"):
        _delivery.get(Delivery()).was_refused = True


@asynccontextmanager
async def watched(transport: Any, on_lost: OnLost) -> AsyncIterator[Any]:
    """Wrap a transport to call `on_lost` when its input ends, which the SDK does not report."""
    async with transport as (reader, writer):
        yield _WatchedReader(reader, on_lost), writer


class _WatchedReader:
    """Wraps the SDK's stream of messages, to recover malformed ones and to report its end."""

    def __init__(self, reader: Any, on_lost: OnLost) -> None:
        self._reader = reader
        self._on_lost = on_lost

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reader, name)

    async def __aiter__(self) -> AsyncIterator[Any]:
        async for message in self._reader:
            if isinstance(message, ValidationError):
                yield recovered(message) or message
            elif not isinstance(message, httpx2.TransportError):  # It only precedes the end.
                yield message
        self._on_lost("the connection closed")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._reader.aclose()
