"""Server-sent events over `http.client`. An async client would be a third of every start."""

import io
import socket
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from ssl import SSLEOFError

from hookline import __version__
from hookline.core.text import encode_json
from hookline.kiro.settings.files import Settings
from hookline.models.choice import Model
from hookline.models.failures import ModelError, from_response
from hookline.models.route import Route, cause_of
from hookline.models.transport import CONNECT_SECONDS, Events, Transport, silence_allowed
from hookline.models.wire import Post

MAX_REPLY_CHARACTERS = 64 * 2**20
_ERROR_BODY_BYTES = 2**16
_KEPT_SECONDS = 30
_HEADERS = {
    "user-agent": f"hookline/{__version__}",
    "accept": "text/event-stream",
    "content-type": "application/json",
}


class HttpTransport(Transport):
    def __init__(self, model: Model, settings: Settings) -> None:
        super().__init__(model, settings)
        self._route = Route(model)
        self._idle: list[tuple[float, HTTPConnection]] = []
        self._sockets: dict[int, socket.socket] = {}
        """Of the posts that are under way."""

    def close(self) -> None:
        for _, connection in self._idle:
            connection.close()

    def _abandon(self, post: Post) -> None:
        with suppress(KeyError, OSError):  # This wakes the thread, and the server stops working.
            socket.socket.shutdown(self._sockets.pop(id(post)), socket.SHUT_RDWR)

    def _events(self, post: Post) -> Events:
        try:
            if kept := self._kept_connection():
                # A server may close an idle connection just as we use it, which is no failure.
                with suppress(_NoAnswerError):
                    yield from self._exchange(kept, post)
                    return
            yield from self._exchange(self._new_connection(), post)
        except TimeoutError:
            cause = f"silent for {self._settings.idle_timeout:g} s; see api.streamIdleHardTimeout"
            raise ModelError(self._model, "broken", cause) from None
        except (OSError, HTTPException, ValueError) as error:
            cause = f"the connection failed: {cause_of(error.__cause__ or error)}"
            raise ModelError(self._model, "broken", cause) from None

    def _kept_connection(self) -> HTTPConnection | None:
        with suppress(IndexError):
            since, connection = self._idle.pop()
            if time.monotonic() - since < _KEPT_SECONDS:  # A router may forget it, silently.
                return connection
            connection.close()
        return None

    def _new_connection(self) -> HTTPConnection:
        try:
            connection = self._route.connect(CONNECT_SECONDS)
        except (OSError, HTTPException, ValueError) as error:
            raise ModelError(self._model, "unreachable", self._route.why_not(error)) from None
        connection.sock.settimeout(silence_allowed(self._settings))
        connection.response_class = _Response
        return connection

    def _exchange(self, connection: HTTPConnection, post: Post) -> Generator[str, None, None]:
        self._sockets[id(post)] = connection.sock
        try:
            yield ""  # The user may have given up while it connected.
            with self._response(connection, post) as response:
                self._check(response)
                yield from self._data_in(response)
        except BaseException:
            connection.close()
            raise
        finally:
            self._sockets.pop(id(post), None)
        if connection.sock:
            self._idle.append((time.monotonic(), connection))

    def _response(self, connection: HTTPConnection, post: Post) -> HTTPResponse:
        headers = _HEADERS | post.headers | self._route.headers
        try:
            with suppress(ConnectionError, SSLEOFError):  # It may refuse before it has read all.
                target = self._route.target(post.path)
                connection.request("POST", target, encode_json(post.body), headers)
            return connection.getresponse()
        except TimeoutError:
            raise
        except OSError as error:
            raise _NoAnswerError from error

    def _check(self, response: HTTPResponse) -> None:
        status, body = response.status, b""
        if (encoding := response.getheader("content-encoding", "identity")) != "identity":
            body = f"its reply is compressed with {encoding}, which was not asked for".encode()
            raise from_response(self._model, status, body, None)
        if status < 300 and "event-stream" in response.getheader("content-type", "").lower():
            return
        with suppress(OSError, HTTPException):  # The status says enough.
            body = response.read(_ERROR_BODY_BYTES)
        if status < 400 and (status >= 300 or b'"error"' not in body):
            raise ModelError(self._model, "not_found", f"HTTP {status} that is not an event stream")
        raise from_response(self._model, status, body, response.getheader("retry-after"))

    def _data_in(self, response: HTTPResponse) -> Iterator[str]:
        lines, room = io.TextIOWrapper(response, "utf-8-sig", "replace"), MAX_REPLY_CHARACTERS
        data: list[str] = []
        while line := lines.readline(room):
            if (room := room - len(line)) <= 0:
                raise ModelError(self._model, "invalid", "the reply does not end")
            if line.startswith("data:"):
                data.append(line.removeprefix("data:"))
            elif line == "\n" and data:
                yield "".join(data).strip()
                data.clear()


class _NoAnswerError(ConnectionError):
    """Not one byte of a response came, so the request can be sent again unseen."""


class _Response(HTTPResponse):
    def _read_status(self) -> tuple[str, int, str]:
        """Of the provisional statuses, `http.client` reads on only past 100."""
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if status < 200 else status, reason
