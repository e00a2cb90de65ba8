"""JSON-RPC as language servers speak it: a `Content-Length` header, then that many bytes."""

import asyncio
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any

import msgspec
from msgspec import Struct

from hookline.core.text import encode_json, one_line
from hookline.tools.lsp.log import Record
from hookline.tools.lsp.protocol import ServerError

Handler = Callable[[Any], object]
"""Takes the parameters of a server's notification or request, and returns the result."""

_HEADERS = re.compile(rb"(?i)content-length: *(\d{1,12}) *\r\n(?:[^\r\n]+\r\n)*\r\n")
_STACK_FRAME = re.compile(r"\n[ \t]+at .*")
_LONGEST_HEADERS = 1024
_LARGEST_MESSAGE = 2**27
_METHOD_NOT_FOUND = -32601
_INVALID_PARAMS = -32602


class _Failure(Struct):
    code: int = 0
    message: str = ""


class _Message(Struct):
    """A request, a notification or a response of JSON-RPC."""

    id: int | str | None = None
    method: str | None = None
    params: Any = None
    result: Any = None
    error: _Failure | None = None


class ResponseError(ServerError):
    """A server answered a request with an error."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class Framer:
    """Cuts a stream into message bodies. It skips other output, such as a wrapper's banner."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._length: int | None = None

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        """Yield the bodies that `chunk` completes. Raises `ValueError` if one is too large."""
        self._buffer += chunk
        while True:
            if self._length is None:
                if not (headers := _HEADERS.search(self._buffer)):
                    del self._buffer[:-_LONGEST_HEADERS]
                    return
                self._length = int(headers[1])
                del self._buffer[: headers.end()]
            if self._length > _LARGEST_MESSAGE:
                self._buffer.clear()
                raise ValueError(f"sent a message of over {_LARGEST_MESSAGE // 2**20} MiB")
            if len(self._buffer) < self._length:
                return
            body = bytes(self._buffer[: self._length])
            del self._buffer[: self._length]
            self._length = None
            yield body


class Transport:
    """Pairs requests with their answers, and hands a server's own messages to `handlers`."""

    def __init__(self, name: str, record: Record) -> None:
        self.handlers: Mapping[str, Handler] = {}
        self.write: Callable[[bytes], None] = lambda _: None
        """Writes to the server's input, once there is a server."""
        self.closed: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """Gets the reason, once nothing more can be asked."""
        self.unanswered_since: float | None = None
        """When the server was first asked something after its latest output."""
        self._name = name
        self._record = record
        self._framer = Framer()
        self._ids = count(1)
        self._waiting: dict[int | str | None, asyncio.Future[_Message]] = {}

    def notify(self, method: str, params: object = None) -> None:
        self._record("TRACE", f"sent {method}")
        self._send(method=method, **({} if params is None else {"params": params}))

    async def request(self, method: str, params: object = None) -> Any:
        """Return the server's result, or raise `ServerError`. A cancellation is passed on."""
        number = next(self._ids)
        loop = asyncio.get_running_loop()
        answer = self._waiting[number] = loop.create_future()
        self.unanswered_since = self.unanswered_since or loop.time()
        self._record("TRACE", f"asked {method}")
        self._send(id=number, method=method, **({} if params is None else {"params": params}))
        try:
            either: list[asyncio.Future[Any]] = [answer, self.closed]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            self.notify("$/cancelRequest", {"id": number})
            raise
        finally:
            del self._waiting[number]
        if not answer.done():
            raise ServerError(self.closed.result())
        if error := answer.result().error:
            reason = one_line(_STACK_FRAME.sub("", error.message), 500)
            raise ResponseError(f"{self._name} refused {method}: {reason}", error.code)
        return answer.result().result

    def receive(self, chunk: bytes) -> None:
        """Take some of the server's output."""
        self.unanswered_since = None
        try:
            for body in self._framer.feed(chunk):
                self._dispatch(body)
        except ValueError as error:
            self.close(f"{error}.")

    def close(self, reason: str) -> None:
        """Fail every request, now and later, with a sentence of the server's name and `reason`."""
        if not self.closed.done():
            self.closed.set_result(f"{self._name} {reason}")

    def _dispatch(self, body: bytes) -> None:
        try:
            message = msgspec.json.decode(body.decode(errors="replace"), type=_Message)
        except (msgspec.DecodeError, RecursionError) as error:
            self._record("WARN", f"A message is not JSON-RPC: {error}")
            return
        if message.method:
            reply = self._handle(message.method, message.params)
            if message.id is not None:
                self._send(id=message.id, **reply)
        elif (answer := self._waiting.get(message.id)) and not answer.done():
            answer.set_result(message)

    def _handle(self, method: str, params: Any) -> dict[str, object]:
        self._record("TRACE", f"received {method}")
        if method not in self.handlers:
            return {"error": _Failure(_METHOD_NOT_FOUND, f"{method} is not supported")}
        try:
            return {"result": self.handlers[method](params)}
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            self._record("WARN", f"{method} has unexpected parameters: {error!r}")
            return {"error": _Failure(_INVALID_PARAMS, repr(error))}

    def _send(self, **fields: object) -> None:
        if not self.closed.done():
            body = encode_json({"jsonrpc": "2.0", **fields})
            self.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
