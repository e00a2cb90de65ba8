"""Asks a model for one reply, and keeps asking while the failures are worth another try."""

import asyncio
import os
import random
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module

from msgspec import Struct, field
from msgspec.structs import replace

from hookline.core.events import Emit, Notice, Retrying
from hookline.core.messages import (
    Image,
    Message,
    Reasoning,
    Reply,
    ReplyPart,
    ToolCall,
    ToolSpec,
    Usage,
)
from hookline.core.sizes import written_tokens
from hookline.core.text import Json, well_formed
from hookline.kiro.settings.files import Settings
from hookline.models.choice import Model
from hookline.models.failures import ModelError
from hookline.models.history import images_in, repair
from hookline.models.http_transport import HttpTransport
from hookline.models.incremental import Incremental
from hookline.models.schemas import portable_schema
from hookline.models.tokens import estimate_request, truncation_warning
from hookline.models.transport import Transport
from hookline.models.wire import Request, Wire

_SESSIONS_REMEMBERED = 32
_FIRST_DELAY_SECONDS = 1.0
_LONGEST_DELAY_SECONDS = 60.0


class _Memos(Struct):
    """What earlier requests of one session have worked out."""

    repaired: Incremental[Message] = field(default_factory=Incremental)
    written: Incremental[Json] = field(default_factory=Incremental)
    images: Incremental[Image] = field(default_factory=Incremental)
    call_ids: Incremental[str] = field(default_factory=Incremental)
    sizes: Incremental[int] = field(default_factory=Incremental)
    tools: tuple[Sequence[ToolSpec], list[ToolSpec]] = field(default_factory=lambda: ((), []))


class ModelClient:
    def __init__(self, model: Model, settings: Settings) -> None:
        self.model = model
        self._wire: Wire = import_module(f"hookline.models.{model.api}").WIRE
        self._memos: dict[str, _Memos] = {}
        self._transport = _transport_for(model, settings)
        self._retries = settings.max_retries
        self._queue = asyncio.Semaphore(model.traits.parallel_requests)
        self._rejected_images: set[Image] = set()
        self._accepted_images: set[Image] = set()
        self._has_answered = False
        self._warned_of_truncation = False

    async def close(self) -> None:
        self._transport.close()

    async def reply(self, request: Request, emit: Emit) -> Reply:
        """Raises `ModelError`. Cancelling ends the request, or the wait before the next."""
        retries = 0
        while True:
            try:
                async with self._queue:
                    return await self._attempt(request, emit)
            except ModelError as error:
                if error.mentions_image and self._reject_images(request.messages):
                    emit(Notice(f"{self.model} rejected an image, left out now: {error.cause}"))
                    continue
                # A server that was never there is a wrong address, which waiting does not mend.
                never_there = error.kind == "unreachable" and not self._has_answered
                if not error.transient or never_there or retries == self._retries:
                    raise
                delay = _delay(error, retries)
                retries += 1
                emit(Retrying(error.cause, retries, self._retries, delay))
                await asyncio.sleep(delay)

    async def _attempt(self, request: Request, emit: Emit) -> Reply:
        recorded, memos = request.messages, self._memos_of(request.session_id)
        history = repair(
            recorded, self.model, self._wire.longest_call_id, self._accepts, memos.repaired
        )
        if request.tools is not memos.tools[0]:
            portable = [replace(t, schema=portable_schema(t.schema)) for t in request.tools]
            memos.tools = request.tools, portable
        request = replace(request, messages=history, tools=memos.tools[1], memo=memos.written)
        reader = self._wire.reader(self.model, emit)
        await self._transport.send(self._wire.write(self.model, request), reader)
        self._has_answered = True
        self._accepted_images.update(memos.images(history, images_in))

        with reader.reading():
            parts = tuple(_settled(reader.parts(), memos.call_ids(recorded, _call_ids)))
        if reader.stop == "end" and not any(map(_says_something, parts)):
            raise ModelError(self.model, "broken", "the reply was empty")
        usage, sent = reader.usage, estimate_request(request, memos.sizes)
        if usage is None or not usage.total:
            usage = Usage(sent, written_tokens(parts), estimated=True)
        elif not self._warned_of_truncation and (
            warning := truncation_warning(self.model, sent, usage)
        ):
            self._warned_of_truncation = True
            emit(Notice(warning))
        return Reply(parts, self.model.author, reader.stop, usage)

    def _memos_of(self, session: str) -> _Memos:
        if session not in self._memos and len(self._memos) == _SESSIONS_REMEMBERED:
            self._memos.clear()
        return self._memos.setdefault(session, _Memos())

    def _accepts(self, image: Image) -> bool:
        return self.model.traits.images and image.is_portable and image not in self._rejected_images

    def _reject_images(self, messages: Sequence[Message]) -> bool:
        """A bad image fails every later request. New ones are suspected first, then all."""
        sent = set(filter(self._accepts, images_in(messages)))
        self._rejected_images |= (sent - self._accepted_images) or sent
        self._memos.clear()
        return bool(sent)


def _delay(error: ModelError, retries: int) -> float:
    backoff = _FIRST_DELAY_SECONDS * 2.0**retries * random.uniform(0.5, 1.0)
    return min(backoff if error.retry_after is None else error.retry_after, _LONGEST_DELAY_SECONDS)


def _says_something(part: ReplyPart) -> bool:
    return isinstance(part, ToolCall) or (
        not isinstance(part, Reasoning) and bool(part.text.strip())
    )


def _transport_for(model: Model, settings: Settings) -> Transport:
    if model.api != "bedrock":
        return HttpTransport(model, settings)
    from hookline.models.bedrock_transport import BedrockTransport

    return BedrockTransport(model, settings)


def _call_ids(history: Sequence[Message]) -> Iterator[str]:
    return (call.id for message in history if isinstance(message, Reply) for call in message.calls)


def _settled(parts: Iterable[ReplyPart], earlier_ids: Iterable[str]) -> Iterator[ReplyPart]:
    """The parts with whole characters, and with an id for each call that no other call has."""
    taken = {*earlier_ids, ""}
    for part in parts:
        if isinstance(part, ToolCall):
            call_id = f"call_{os.urandom(8).hex()}" if part.id in taken else well_formed(part.id)
            taken.add(call_id)
            yield ToolCall(
                call_id, well_formed(part.name), well_formed(part.arguments), part.native
            )
        else:
            yield replace(part, text=well_formed(part.text))
