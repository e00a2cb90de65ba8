"""Streams server-sent events over `http.client`.

Importing an asynchronous HTTP client would take a third of Hookline's start-up time.
"""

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
from hookline.models.failures import ModelError, from_response, from_text
from hookline.models.model import Model
from hookline.models.route import Route, cause_of
from hookline.models.transport import CONNECT_SECONDS, Events, Transport, read_timeout, silence
from hookline.models.wire import HttpRequest

MAX_REPLY_CHARACTERS = 64 * 2**20
_ERROR_BODY_BYTES = 2**16
_KEEP_ALIVE_SECONDS = 30
_HEADERS = {
    "user-agent": f"hookline/{__version__}",
    "accept": "text/event-stream",
    "content-type": "application/json",
}


class HttpTransport(Transport):
    """Posts JSON and streams the events of the response, reusing keep-alive connections."""

    def __init__(self, model: Model, settings: Settings) -> None:
        super().__init__(model, settings)
        self._route = Route(model)
        self._idle: list[tuple[float, HTTPConnection]] = []
        """The connections that can be reused, each with the time at which it became idle."""
        self._sockets: dict[int, socket.socket] = {}
        """The socket of each request in flight, by the request's `id`, so that it can be aborted.
        """

    def close(self) -> None:
        for _, connection in self._idle:
            connection.close()

    def _abort(self, http_request: HttpRequest) -> None:
        # Shutting the socket down wakes the reading thread, and makes the server stop generating.
        with suppress(KeyError, OSError):
            socket.socket.shutdown(self._sockets.pop(id(http_request)), socket.SHUT_RDWR)

    def _events(self, http_request: HttpRequest) -> Events:
        try:
            if kept := self._idle_connection():
                # A server may close an idle connection just as we use it, which is no failure.
                with suppress(_NoAnswerError):
                    yield from self._exchange(kept, http_request)
                    return
            yield from self._exchange(self._new_connection(), http_request)
        except TimeoutError:
            raise ModelError(self._model, "broken", silence(self._settings)) from None
        except (OSError, HTTPException, ValueError) as error:
            cause = f"the connection failed: {cause_of(error.__cause__ or error)}"
            raise ModelError(self._model, "broken", cause) from None

    def _idle_connection(self) -> HTTPConnection | None:
        with suppress(IndexError):
            since, connection = self._idle.pop()
            if time.monotonic() - since < _KEEP_ALIVE_SECONDS:  # Routers drop idle connections.
                return connection
            connection.close()
        return None

    def _new_connection(self) -> HTTPConnection:
        try:
            connection = self._route.connect(CONNECT_SECONDS)
        except (OSError, HTTPException, ValueError) as error:
            raise ModelError(
                self._model, "unreachable", self._route.explain_failure(error)
            ) from None
        connection.sock.settimeout(read_timeout(self._settings))
        connection.response_class = _Response
        return connection

    def _exchange(
        self, connection: HTTPConnection, http_request: HttpRequest
    ) -> Generator[str, None, None]:
        """Send the request and yield its events, then keep the connection for reuse."""
        self._sockets[id(http_request)] = connection.sock
        try:
            yield ""  # The user may have given up while it connected.
            with self._response(connection, http_request) as response:
                self._check(response)
                yield from self._event_data(response)
        except BaseException:
            connection.close()
            raise
        finally:
            self._sockets.pop(id(http_request), None)
        if connection.sock:
            self._idle.append((time.monotonic(), connection))

    def _response(self, connection: HTTPConnection, http_request: HttpRequest) -> HTTPResponse:
        headers = _HEADERS | http_request.headers | self._route.headers
        try:
            # A server may send its error response and close before it has read the whole request.
            with suppress(ConnectionError, SSLEOFError):
                target = self._route.target(http_request.path)
                connection.request("POST", target, encode_json(http_request.body), headers)
            return connection.getresponse()
        except TimeoutError:
            raise
        except OSError as error:
            raise _NoAnswerError from error

    def _check(self, response: HTTPResponse) -> None:
        """Raise `ModelError` unless the response is a successful, uncompressed event stream."""
        status, body = response.status, b""
        if (encoding := response.getheader("content-encoding", "identity")) != "identity":
            body = f"its reply is compressed with {encoding}, which was not asked for".encode()
            raise from_response(self._model, status, body, {})
        if status < 300 and "event-stream" in response.getheader("content-type", "").lower():
            return
        with suppress(OSError, HTTPException):  # Without a body, the status is enough.
            body = response.read(_ERROR_BODY_BYTES)
        if status < 400 and (status >= 300 or b'"error"' not in body):
            raise ModelError(self._model, "not_found", f"HTTP {status} that is not an event stream")
        headers = {name.lower(): value for name, value in response.getheaders()}
        raise from_response(self._model, status, body, headers)

    def _event_data(self, response: HTTPResponse) -> Iterator[str]:
        """Yield the data of each server-sent event in the response, and raise an error event."""
        lines, room = io.TextIOWrapper(response, "utf-8-sig", "replace"), MAX_REPLY_CHARACTERS
        data: list[str] = []
        is_error = False
        while line := lines.readline(room):
            room -= len(line)
            if room <= 0:
                raise ModelError(self._model, "invalid", "the reply does not end")
            field, _, value = line.partition(":")
            if field == "data":
                data.append(value)
            elif field == "event":
                is_error = value.strip() == "error"
            elif field == "error":  # Older versions of llama.cpp have a field of their own.
                raise from_text(self._model, value)
            elif line == "\n":
                if text := "".join(data).strip():
                    if is_error:
                        raise from_text(self._model, text)
                    yield text
                data, is_error = [], False


class _NoAnswerError(ConnectionError):
    """No byte of a response arrived, so the request can be sent again without a notice."""


class _Response(HTTPResponse):
    """An HTTP response that skips every informational (1xx) status line."""

    def _read_status(self) -> tuple[str, int, str]:
        """Report every 1xx status as 100, which is the only one that `http.client` skips."""
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if status < 200 else status, reason
