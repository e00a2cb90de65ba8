"""One streamed request, with its deadlines. The libraries beneath it block, so a thread reads."""

import asyncio
import json
import threading
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, closing, suppress

from hookline.core.events import Waiting
from hookline.core.text import Json
from hookline.kiro.settings.files import Settings
from hookline.models.choice import Model
from hookline.models.failures import ModelError
from hookline.models.wire import Post, ReplyReader

CONNECT_SECONDS = 15
_LINGER_SECONDS = 2

Events = Generator[Json | str, None, None]
"""Each is parsed, or is JSON text, or is empty to show that the work goes on."""


class Transport(ABC):
    def __init__(self, model: Model, settings: Settings) -> None:
        self._model = model
        self._settings = settings

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _events(self, post: Post) -> Events:
        """Blocks, and raises `HooklineError`."""

    def _abandon(self, post: Post) -> None:
        """Nobody wants the rest of this reply, if there is any."""
        return

    async def send(self, post: Post, reader: ReplyReader) -> None:
        """Feed the reply to `reader`, and return only if it is complete."""
        seconds, cause = self._settings.reply_timeout, "the stream ended early"
        try:
            async with asyncio.timeout(seconds) as deadline:
                await self._read(post, reader, deadline)
        except TimeoutError:
            cause = f"it took over {seconds:g} s; see api.timeout"
        except ModelError as error:
            if not (reader.complete and error.kind == "broken"):
                raise
        finally:
            self._abandon(post)
        if not reader.complete:
            raise ModelError(self._model, "broken", cause)

    async def _read(self, post: Post, reader: ReplyReader, deadline: asyncio.Timeout) -> None:
        loop, patience = asyncio.get_running_loop(), self._settings.idle_notice
        waiting = Waiting(f"Still waiting for {self._model}")
        notice = loop.call_later(patience, reader.emit, waiting)
        try:
            async with aclosing(_from_a_thread(self._events(post))) as events:
                async for event in events:
                    was_complete = reader.complete
                    _feed(reader, event)
                    notice.cancel()
                    notice = loop.call_later(patience, reader.emit, waiting)
                    if reader.complete and not was_complete:
                        # Usage may follow, and a clean end keeps the connection.
                        deadline.reschedule(loop.time() + _LINGER_SECONDS)
        finally:
            notice.cancel()


def silence_allowed(settings: Settings) -> float:
    return min(settings.idle_timeout, 10**6)  # A socket refuses a number that stands for "never".


def _feed(reader: ReplyReader, event: Json | str) -> None:
    if event == "[DONE]":
        reader.feed_done()
        return
    with reader.reading():
        # Not msgspec, which refuses the half of a surrogate pair that a delta can end in.
        reader.feed(json.loads(event) if isinstance(event, str) else event)


async def _from_a_thread(events: Events) -> AsyncGenerator[Json | str, None]:
    """The thread cannot be cancelled, so nothing ever waits for it to end."""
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

    threading.Thread(target=read, daemon=True).start()
    try:
        while (item := await items.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        abandoned.set()
