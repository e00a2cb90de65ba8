"""Speaks HTTP as the proxy of sandboxed commands: tunnels by CONNECT, and plain requests.

A connection carries one request, so keep-alive can never take another to a different host.
"""

import asyncio
from base64 import b64decode
from collections.abc import Callable
from contextlib import closing, suppress
from http import HTTPStatus
from typing import NamedTuple, Protocol
from urllib.parse import urlsplit

import h11

from hookline.core.hosts import canonical_host, is_loopback
from hookline.sandbox.network.outside import Target, UpstreamProxy
from hookline.sandbox.network.streams import CHUNK, Stream, splice

_HOP_BY_HOP = (
    b"connection",
    b"keep-alive",
    b"proxy-connection",
    b"proxy-authorization",
    b"upgrade",
)
_CLOSE = (b"Connection", b"close")


class ClosedHostError(Exception):
    """The command may not reach the host. The message says why."""


class Connection(NamedTuple):
    """An open connection for one request."""

    stream: Stream
    upstream: UpstreamProxy | None = None
    """The proxy at the other end, if that is not the host itself."""


class Connector(Protocol):
    """Makes the connections that one command may have."""

    async def connect(self, target: Target, *, is_tunnel: bool) -> Connection:
        """Open a connection to `target`.

        Raises `ClosedHostError` if the host is closed, and `OSError` if it does not answer.
        """


class _Peer:
    """One end of an HTTP exchange, read and written as h11's events."""

    def __init__(self, stream: Stream, http: h11.Connection) -> None:
        self.stream = stream
        self.http = http

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.stream.reader.read(CHUNK))
        return event

    async def send(self, event: h11.Event) -> None:
        await self.stream.send(self.http.send(event) or b"")

    async def answer(self, status: HTTPStatus, text: str, *headers: tuple[bytes, bytes]) -> None:
        """Give the proxy's own answer."""
        body = f"{text}\n".encode(errors="replace")
        fields = [*headers, (b"Content-Length", b"%d" % len(body)), _CLOSE]
        await self.send(h11.Response(status_code=status, reason=status.phrase, headers=fields))
        await self.send(h11.Data(body))


async def serve(stream: Stream, connector_for: Callable[[str], Connector | None]) -> None:
    """Serve one client. The password that it gives tells which command it belongs to."""
    client = _Peer(stream, h11.Connection(h11.SERVER))
    with suppress(h11.ProtocolError):
        request = await client.receive()
        if not isinstance(request, h11.Request):
            return
        if not (connector := connector_for(_password_in(request))):
            text = "Use the proxy's address as http_proxy gives it, with its user and password."
            challenge = (b"Proxy-Authenticate", b'Basic realm="sandbox"')
            await client.answer(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED, text, challenge)
        elif target := _target_of(request):
            await _pass_on(request, target, client, connector)
        else:
            text = "This proxy takes CONNECT HOST:PORT, or a whole http:// address."
            await client.answer(HTTPStatus.BAD_REQUEST, text)


async def _pass_on(
    request: h11.Request, target: Target, client: _Peer, connector: Connector
) -> None:
    is_tunnel = request.method == b"CONNECT"
    try:
        connection = await connector.connect(target, is_tunnel=is_tunnel)
    except ClosedHostError as error:
        await client.answer(HTTPStatus.FORBIDDEN, f"The sandbox closed {target}: {error}.")
        return
    except OSError as error:
        # A script that waits for its own server to start would take any answer for that server's.
        if not is_loopback(target.host):
            text = f"Cannot reach {target}: {str(error) or 'no answer'}."
            await client.answer(HTTPStatus.BAD_GATEWAY, text)
        return
    with closing(connection.stream):
        if is_tunnel:
            await client.send(h11.Response(status_code=200, reason="OK", headers=[]))
            await connection.stream.send(client.http.trailing_data[0])
            await splice(client.stream, connection.stream)
        else:
            server = _Peer(connection.stream, h11.Connection(h11.CLIENT))
            await server.send(_rewritten(request, target, connection.upstream))
            await _exchange(client, server)


async def _exchange(client: _Peer, server: _Peer) -> None:
    """Relay the request's body and the response at once, since a server may answer early."""
    upload = asyncio.create_task(_upload(client, server))
    try:
        while isinstance(event := await server.receive(), h11.InformationalResponse):
            await client.send(event)
        if isinstance(event, h11.Response):
            headers = [*_end_to_end(event), _CLOSE]
            status, reason = event.status_code, event.reason
            await client.send(h11.Response(status_code=status, reason=reason, headers=headers))
            await _relay_body(server, client)
    finally:
        upload.cancel()


async def _upload(client: _Peer, server: _Peer) -> None:
    try:
        await _relay_body(client, server)
    except h11.ProtocolError:  # The body broke off, and the server would wait for the rest.
        server.stream.close()
    except OSError:  # The server may have answered before it hung up.
        pass


async def _relay_body(source: _Peer, target: _Peer) -> None:
    while isinstance(event := await source.receive(), h11.Data):
        await target.send(event)
    await target.send(h11.EndOfMessage())


def _rewritten(request: h11.Request, target: Target, upstream: UpstreamProxy | None) -> h11.Request:
    """Return the request as it goes on, naming no host but the one that was judged."""
    url = urlsplit(request.target.decode())
    authority = str(target).removesuffix(":80")
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    headers = [(b"Host", authority.encode()), *_end_to_end(request), _CLOSE]
    if upstream:
        path = f"http://{authority}{path}"
        headers += upstream.headers
    return h11.Request(method=request.method, target=path, headers=headers)


def _end_to_end(message: h11.Request | h11.Response) -> list[tuple[bytes, bytes]]:
    dropped = [b"host", *_HOP_BY_HOP]
    if b"transfer-encoding" in dict(message.headers):  # Two lengths could hide a second request.
        dropped.append(b"content-length")
    return [field for field in message.headers.raw_items() if field[0].lower() not in dropped]


def _target_of(request: h11.Request) -> Target | None:
    is_tunnel = request.method == b"CONNECT"
    with suppress(ValueError):
        url = urlsplit(("http://" if is_tunnel else "") + request.target.decode())
        host, port = canonical_host(url.hostname or ""), url.port or (None if is_tunnel else 80)
        if url.scheme == "http" and host and port:
            return Target(host, port)
    return None


def _password_in(request: h11.Request) -> str:
    credentials = dict(request.headers).get(b"proxy-authorization", b"").partition(b" ")[2]
    with suppress(ValueError):
        return b64decode(credentials).decode().partition(":")[2]
    return ""
