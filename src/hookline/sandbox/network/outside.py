"""Connects to a host outside the sandbox, directly or through the user's own proxy."""

import asyncio
import socket
import ssl
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from hookline.core.hosts import is_loopback
from hookline.sandbox.network.streams import Stream

DEFAULT_PORTS = {"http": 80, "https": 443}
_SECONDS_FOR_AN_ADDRESS = 10
_SECONDS_FOR_A_TUNNEL = 30


class Target(NamedTuple):
    """A host, in its canonical spelling, and a port."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


async def resolve(host: str) -> list[str]:
    """Return the IP addresses of `host`, with IPv4 first. An unknown host has none."""
    name = "localhost" if host.endswith(".localhost") else host
    try:
        found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        return []
    return [str(address[0]) for *_, address in sorted(found, key=lambda entry: entry[0])]


async def connect(addresses: Sequence[str], port: int) -> Stream:
    """Connect to the first of `addresses` that answers. Raises `OSError`."""
    failure = OSError("there is no such host")
    for address in addresses:
        try:
            async with asyncio.timeout(_SECONDS_FOR_AN_ADDRESS):
                return Stream(*await asyncio.open_connection(address, port))
        except OSError as error:
            failure = error
    raise failure


class UpstreamProxy:
    """The proxy that the user's environment names, through which allowed traffic goes on."""

    def __init__(self, url: SplitResult, environ: Mapping[str, str]) -> None:
        self.url = url
        self._environ = environ

    @classmethod
    def for_target(
        cls, target: Target, scheme: str, environ: Mapping[str, str]
    ) -> "UpstreamProxy | None":
        """Return the proxy that leads to `target`, if any. Raises `OSError` if it is unusable."""
        address = _variable(environ, f"{scheme}_proxy") or _variable(environ, "all_proxy")
        exempt = _variable(environ, "no_proxy").lower().replace(",", " ").split()
        if not address or is_loopback(target.host) or any(_covers(e, target) for e in exempt):
            return None
        with suppress(ValueError):  # Its message could quote a password.
            url = urlsplit(address if "://" in address else f"http://{address}")
            if url.scheme in DEFAULT_PORTS and url.hostname and url.port != 0:
                return cls(url, environ)
        raise OSError("the user's proxy must be http[s]://[USER:PASSWORD@]HOST:PORT")

    @property
    def headers(self) -> list[tuple[bytes, bytes]]:
        if not self.url.username:
            return []
        pair = unquote(f"{self.url.username}:{self.url.password or ''}")
        return [(b"Proxy-Authorization", b"Basic " + b64encode(pair.encode()))]

    async def connect(self) -> Stream:
        tls = tls_context(self._environ) if self.url.scheme == "https" else None
        port = self.url.port or DEFAULT_PORTS[self.url.scheme]
        async with asyncio.timeout(_SECONDS_FOR_AN_ADDRESS):
            return Stream(*await asyncio.open_connection(self.url.hostname, port, ssl=tls))

    async def tunnel(self, target: Target) -> Stream:
        """Return a connection that the proxy has joined to `target`. Raises `OSError`."""
        lines = [f"CONNECT {target} HTTP/1.1\r\nHost: {target}".encode()]
        lines += map(b": ".join, self.headers)
        stream = await self.connect()
        try:
            await stream.send(b"\r\n".join((*lines, b"\r\n")))
            await asyncio.wait_for(_expect_success(stream), _SECONDS_FOR_A_TUNNEL)
        except BaseException:
            stream.close()
            raise
        return stream


def tls_context(environ: Mapping[str, str]) -> ssl.SSLContext:
    """Return a context that trusts the certificates which the user's environment names."""
    file, folder = environ.get("SSL_CERT_FILE") or None, environ.get("SSL_CERT_DIR") or None
    if file or folder:
        return ssl.create_default_context(cafile=file, capath=folder)
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


async def _expect_success(stream: Stream) -> None:
    try:
        head = await stream.reader.readuntil(b"\r\n\r\n")
    except (asyncio.IncompleteReadError, asyncio.LimitOverrunError):
        raise OSError("the user's proxy gave no answer") from None
    status = head.partition(b" ")[2][:3].decode(errors="replace")
    if not status.startswith("2"):
        raise OSError(f"the user's proxy answered {status}")


def _variable(environ: Mapping[str, str], name: str) -> str:
    return environ.get(name) or environ.get(name.upper(), "")


def _covers(entry: str, target: Target) -> bool:
    """Tell whether an entry of `no_proxy`, such as a domain or a network, covers `target`."""
    with suppress(ValueError):
        return ip_address(target.host) in ip_network(entry, strict=False)
    domain = entry.removesuffix(f":{target.port}").lstrip("*.")
    return entry == "*" or f".{target.host}".endswith(f".{domain}")
