"""Sends a streamed request and enforces its timeouts.

The HTTP libraries block, so a thread reads the response.
"""

import asyncio
import json
import threading
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, closing, suppress

from hookline.core.events import Waiting
from hookline.core.text import Json
from hookline.core.threads import in_daemon_thread
from hookline.kiro.settings.files import Settings
from hookline.models.failures import ModelError
from hookline.models.model import Model
from hookline.models.wire import HttpRequest, ReplyReader

CONNECT_SECONDS = 15
_LINGER_SECONDS = 2

Events = Generator[Json | str, None, None]
"""A stream of events. Each is a parsed object, JSON text, or an empty string as a heartbeat."""


class Transport(ABC):
    """Carries requests to one model. Subclasses supply the blocking network code."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self._model = model
        self._settings = settings

    def retarget(self, model: Model) -> None:
        """Carry later requests to another model at the same address."""
        self._model = model

    @abstractmethod
    def close(self) -> None:
        """Close the connections that are kept for reuse."""

    @abstractmethod
    def _events(self, http_request: HttpRequest) -> Events:
        """Send the request and yield its events. This blocks, and may raise `HooklineError`."""

    def _abort(self, http_request: HttpRequest) -> None:
        """Abort the request if it is still in flight. By default this does nothing."""
        return

    async def send(self, http_request: HttpRequest, reader: ReplyReader) -> None:
        """Send the request and feed its events to `reader`.

        Raises `ModelError` if the request fails, times out, or ends before the reply is complete.
        """
        seconds, cause = self._settings.reply_timeout, "the stream ended early"
        try:
            async with asyncio.timeout(seconds) as deadline:
                await self._read(http_request, reader, deadline)
        except TimeoutError:
            cause = f"it took over {seconds:g} s; see api.timeout"
        except ModelError as error:
            if not (reader.complete and error.kind == "broken"):
                raise
        finally:
            self._abort(http_request)
        if not reader.complete:
            raise ModelError(self._model, "broken", cause)

    async def _read(
        self, http_request: HttpRequest, reader: ReplyReader, deadline: asyncio.Timeout
    ) -> None:
        loop = asyncio.get_running_loop()
        notice_delay = self._settings.idle_notice
        waiting = Waiting(f"Still waiting for {self._model}")
        notice = loop.call_later(notice_delay, reader.emit, waiting)
        try:
            async with aclosing(_read_in_thread(self._events(http_request))) as events:
                async for event in events:
                    was_complete = reader.complete
                    _feed(reader, event)
                    notice.cancel()
                    notice = loop.call_later(notice_delay, reader.emit, waiting)
                    if reader.complete and not was_complete:
                        # Usage may follow, and a clean end keeps the connection.
                        deadline.reschedule(loop.time() + _LINGER_SECONDS)
        finally:
            notice.cancel()


def read_timeout(settings: Settings) -> float:
    """Return the read timeout for a socket, in seconds."""
    return min(settings.idle_timeout, 10**6)  # A socket refuses a number that stands for "never".


def silence(settings: Settings) -> str:
    """Return the cause to report when the read timeout has passed."""
    return f"silent for {settings.idle_timeout:g} s; see api.streamIdleHardTimeout"


def _feed(reader: ReplyReader, event: Json | str) -> None:
    if event == "[DONE]":
        reader.feed_done()
        return
    with reader.reading():
        # A delta can end in half of a surrogate pair, which `json` accepts and msgspec refuses.
        reader.feed(json.loads(event) if isinstance(event, str) else event)


async def _read_in_thread(events: Events) -> AsyncGenerator[Json | str, None]:
    """Yield the events of a blocking generator, which runs in a daemon thread.

    The thread cannot be cancelled, so nothing ever waits for it to end.
    """
    loop, abandoned = asyncio.get_running_loop(), threading.Event()
    items = asyncio.Queue[Json | str | Exception | None]()

    def hand_over(item: Json | str | Exception | None) -> None:
        with suppress(RuntimeError):  # The loop may have ended meanwhile.
            loop.call_soon_threadsafe(items.put_nowait, item)

    def read() -> None:
        try:
            with closing(events):
                for event in events:
                    if abandoned.is_set():
                        break
                    if event:
                        hand_over(event)
        except Exception as error:
            hand_over(error)
        hand_over(None)

    in_daemon_thread(read)
    try:
        while (item := await items.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        abandoned.set()
