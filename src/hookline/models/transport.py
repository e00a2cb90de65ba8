"""One streamed HTTP request, with every way that it can fail turned into a `ModelError`."""

import asyncio
import json
import os
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import cast
from urllib.parse import urlsplit

import httpx2

from hookline import __version__
from hookline.core.events import Waiting
from hookline.core.text import encode_json
from hookline.kiro.settings import Settings
from hookline.models.choice import Model
from hookline.models.failures import Kind, ModelError, from_response
from hookline.models.wire import Post, ReplyReader

MAX_REPLY_BYTES = 64 * 2**20
_ERROR_BODY_BYTES = 2**16
_CONNECT_SECONDS = 15
_LINGER_SECONDS = 2
_LOOPBACK = re.compile(r"localhost|::1|127(\.\d+){3}")


class Transport:
    def __init__(self, model: Model, settings: Settings) -> None:
        self._model = model
        self._settings = settings
        self._may_reuse = False
        url = self._url = urlsplit(model.base_url)
        try:
            self._http = httpx2.AsyncClient(
                headers={"user-agent": f"hookline/{__version__}", "accept": "text/event-stream"},
                timeout=httpx2.Timeout(settings.idle_timeout, connect=_CONNECT_SECONDS),
                # Loading certificates is slow, and without redirects plain HTTP never needs them.
                verify=url.scheme == "https",
                # A proxy cannot reach this machine's loopback, and must not see its traffic.
                trust_env=url.scheme == "https" or not _LOOPBACK.fullmatch(url.hostname or ""),
            )
        except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
            cause = f"check the proxy and certificate variables: {error}"
            raise ModelError(model, "unreachable", cause) from None

    async def close(self) -> None:
        await self._http.aclose()

    async def send(self, post: Post, reader: ReplyReader) -> None:
        """Feed the reply to `reader`, and return only if it is complete."""
        settings = self._settings
        failure: tuple[Kind, str] = ("broken", "the stream ended early")
        try:
            async with asyncio.timeout(settings.reply_timeout) as deadline:
                await self._stream(post, reader, deadline)
        except TimeoutError:
            failure = ("broken", f"it took over {settings.reply_timeout:g} s; see api.timeout")
        except httpx2.ReadTimeout:
            silence = f"silent for {settings.idle_timeout:g} s; see api.streamIdleHardTimeout"
            failure = ("broken", silence)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            failure = ("unreachable", _root_cause(error))
        except httpx2.InvalidURL as error:
            failure = ("unreachable", str(error))
        except httpx2.HTTPError as error:
            failure = ("broken", f"the connection failed: {_root_cause(error)}")
        if not reader.complete:
            raise ModelError(self._model, *failure)
        self._may_reuse = True

    async def _stream(self, post: Post, reader: ReplyReader, deadline: asyncio.Timeout) -> None:
        loop = asyncio.get_running_loop()
        waiting = Waiting(f"Still waiting for {self._model}")
        notice = loop.call_later(self._settings.idle_notice, reader.emit, waiting)
        try:
            async with aclosing(await self._open(post)) as response:
                await self._check(response)
                source = aiter(httpx2.EventSource(response, max_event_size=MAX_REPLY_BYTES))
                events = cast(AsyncGenerator[httpx2.ServerSentEvent], source)
                async with aclosing(events):
                    async for event in events:
                        if response.num_bytes_downloaded > MAX_REPLY_BYTES:
                            raise ModelError(self._model, "invalid", "the reply does not end")
                        was_complete = reader.complete
                        self._feed(reader, event.data.strip())
                        notice.cancel()
                        notice = loop.call_later(self._settings.idle_notice, reader.emit, waiting)
                        if reader.complete and not was_complete:
                            # Usage may follow, and a clean end keeps the connection.
                            deadline.reschedule(loop.time() + _LINGER_SECONDS)
        finally:
            notice.cancel()

    async def _open(self, post: Post) -> httpx2.Response:
        headers = {"content-type": "application/json", **post.headers}
        content = encode_json(post.body)
        url = self._url._replace(path=self._url.path.rstrip("/") + post.path).geturl()
        request = self._http.build_request("POST", url, content=content, headers=headers)
        may_be_reused, self._may_reuse = self._may_reuse, False
        if may_be_reused:
            # A server may close an idle connection just as we use it, which is no failure.
            with suppress(httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError):
                return await self._http.send(request, stream=True)
        return await self._http.send(request, stream=True)

    async def _check(self, response: httpx2.Response) -> None:
        if response.is_success and "event-stream" in response.headers.get("content-type", ""):
            return
        body = b""
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > _ERROR_BODY_BYTES:
                break
        if response.is_redirect or (response.is_success and b'"error"' not in body):
            cause = f"HTTP {response.status_code} that is not an event stream"
            raise ModelError(self._model, "not_found", cause)
        retry_after = response.headers.get("retry-after")
        raise from_response(self._model, response.status_code, body, retry_after)

    def _feed(self, reader: ReplyReader, data: str) -> None:
        if data == "[DONE]":
            reader.feed_done()
        elif data:
            with reader.reading():
                # Not msgspec, which refuses the half of a surrogate pair that a delta can end in.
                reader.feed(json.loads(data))


def _root_cause(error: BaseException) -> str:
    while deeper := error.__cause__ or error.__context__:
        error = deeper.exceptions[0] if isinstance(deeper, BaseExceptionGroup) else deeper
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno).lower()
    return str(error) or "no answer"
