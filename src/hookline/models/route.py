"""Opens connections to a model's address, directly or through a proxy, with or without TLS."""

import os
import re
import sys
from base64 import b64encode
from contextlib import suppress
from http.client import HTTPConnection, HTTPSConnection, IncompleteRead
from ssl import PROTOCOL_TLS_CLIENT, SSLCertVerificationError, SSLContext, create_default_context
from urllib.parse import SplitResult, quote, unquote, urlsplit

from hookline.models.failures import ModelError
from hookline.models.model import Model

_LOOPBACK = re.compile(r"localhost|::1|127(\.\d+){3}")


class Route:
    """Holds the proxy, the TLS context and the Basic credentials for one model's address."""

    def __init__(self, model: Model) -> None:
        url = self._url = urlsplit(model.base_url)
        try:
            self._proxy = _proxy_for(url)
            self._tls = _tls_context() if url.scheme == "https" else None
        except (OSError, ValueError) as error:
            cause = f"check the proxy and certificate variables: {error}"
            raise ModelError(model, "unreachable", cause) from None
        self.headers = _basic("authorization", url)
        if self._proxy and not self._tls:
            self.headers |= _basic("proxy-authorization", self._proxy)

    def connect(self, seconds: float) -> HTTPConnection:
        host, peer = _host_of(self._url), _host_of(self._proxy or self._url)
        if not self._tls:
            connection = HTTPConnection(peer, timeout=seconds)
        else:
            connection = HTTPSConnection(peer, timeout=seconds, context=self._tls)
            if self._proxy:
                connection.set_tunnel(host, headers=_basic("proxy-authorization", self._proxy))
        connection.connect()
        return connection

    def explain_failure(self, error: Exception) -> str:
        """Return the reason for a failed connection, in words for the user."""
        if isinstance(error, SSLCertVerificationError):
            return f"{error.verify_message}; SSL_CERT_FILE can name the certificate to trust"
        through = f", through the proxy {_host_of(self._proxy)}" if self._proxy else ""
        return cause_of(error) + through

    def target(self, path: str) -> str:
        """Return the request target for `path`, which is a full URL for a plain HTTP proxy."""
        url = self._url
        origin = f"http://{_host_of(url)}" if self._proxy and not self._tls else ""
        target = f"{url.path.rstrip('/')}{path}?{url.query}".removesuffix("?")
        return origin + quote(target, safe="%/?&=:@+,;")


def cause_of(error: BaseException) -> str:
    """Return a short description of a network error."""
    if isinstance(error, ConnectionError) and error.strerror:
        return error.strerror.lower()
    if isinstance(error, IncompleteRead):
        return "it closed before the reply was complete"
    return str(error) or "no answer"


def _proxy_for(url: SplitResult) -> SplitResult | None:
    if _LOOPBACK.fullmatch(url.hostname or ""):  # A proxy cannot reach it, and must not see it.
        return None
    if sys.platform == "linux" and not any(name.lower().endswith("_proxy") for name in os.environ):
        return None  # Only macOS has another place, its system settings, that can name a proxy.
    from urllib.request import getproxies, proxy_bypass  # This is slow to import.

    proxies = getproxies()
    address = proxies.get(url.scheme, proxies.get("all"))
    if not address or proxy_bypass(_host_of(url)):
        return None
    with suppress(ValueError):  # Its message could quote a password.
        proxy = urlsplit(address if "://" in address else f"http://{address}")
        if proxy.scheme == "http":
            return proxy if proxy.port else proxy._replace(netloc=f"{proxy.netloc}:80")
    raise ValueError("a proxy must be http://[USER:PASSWORD@]HOST:PORT, with # and / escaped")


def _tls_context() -> SSLContext:
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return create_default_context()
    import truststore  # On macOS, Python does not know the system's certificates.

    return truststore.SSLContext(PROTOCOL_TLS_CLIENT)


def _host_of(url: SplitResult) -> str:
    return url.netloc.rpartition("@")[2]


def _basic(header: str, url: SplitResult) -> dict[str, str]:
    """Return a Basic authentication header for the credentials in `url`, if it has any."""
    pair = unquote(f"{url.username}:{url.password or ''}")
    return {header: f"Basic {b64encode(pair.encode()).decode()}"} if url.username else {}
