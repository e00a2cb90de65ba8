"""Asks a model for one reply, and repairs or retries the request if it fails."""

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module

from msgspec import Struct, field
from msgspec.structs import replace

from hookline.core.events import Emit, Notice
from hookline.core.messages import (
    Message,
    Reasoning,
    Reply,
    ReplyPart,
    ToolCall,
    ToolSpec,
    Usage,
)
from hookline.core.sizes import written_tokens
from hookline.core.text import well_formed
from hookline.kiro.settings.files import Settings
from hookline.models.failures import ModelError
from hookline.models.history import HistoryPreparer
from hookline.models.http_transport import HttpTransport
from hookline.models.incremental import WireCache
from hookline.models.key_command import KeyCommand
from hookline.models.model import Model
from hookline.models.prices import cost_of
from hookline.models.recovery import Recovery
from hookline.models.retries import RetrySchedule
from hookline.models.schemas import portable_schema
from hookline.models.self_hosted import ServerProbe
from hookline.models.tokens import estimate_request
from hookline.models.transport import Transport
from hookline.models.truncation import TruncationDetector
from hookline.models.wire import Request, WireFormat

_MAX_CACHED_SESSIONS = 32
_NEARLY_FULL = 0.85
"""The share of the window from which a request that is rejected counts as too long."""


class _SessionCache(Struct):
    """The work done for earlier requests of one session, kept so that it is not repeated."""

    history: HistoryPreparer = field(default_factory=HistoryPreparer)
    written: WireCache = field(default_factory=WireCache)
    tools: tuple[Sequence[ToolSpec], list[ToolSpec]] = field(default_factory=lambda: ((), []))
    """The tools of the last request, and the same tools with portable schemas."""


class ModelClient:
    """Sends requests to one model, with retries and a limit on concurrent requests."""

    def __init__(
        self, model: Model, settings: Settings, key_command: KeyCommand | None = None
    ) -> None:
        self._key_command = key_command
        self._recovery = Recovery(model)
        self._unannounced_retirement = model.replaces
        self._caches: dict[str, _SessionCache] = {}
        self._transport = _transport_for(model, settings)
        self._settings = settings
        self._request_slots = asyncio.Semaphore(model.traits.parallel_requests)
        self._has_answered = False
        self.truncation = TruncationDetector()
        self.server = ServerProbe(model)

    @property
    def model(self) -> Model:
        """Return the model that is asked, which a repair may have changed."""
        return self._recovery.model

    @property
    def _wire(self) -> WireFormat:
        wire: WireFormat = import_module(f"hookline.models.{self.model.api}").WIRE_FORMAT
        return wire

    async def close(self) -> None:
        self._transport.close()

    async def learn_window(self, emit: Emit, *, may_load: bool = True) -> None:
        """Give `model` the window that a self-hosted server reports, unless the user set one."""
        if "context_window" in self.model.users_traits:
            return
        await self.server.ask(self.model, emit, may_load=may_load)
        if window := self.server.facts.window:
            traits = replace(self.model.traits, context_window=window)
            self._recovery.model = replace(self.model, traits=traits)

    async def reply(
        self, request: Request, emit: Emit, on_discarded: Callable[[Usage], None] = lambda _: None
    ) -> Reply:
        """Return the model's reply to `request`, passing its deltas to `emit` as they arrive.

        `on_discarded` gets the usage of each empty reply that is not returned, since it is billed.
        Raises `ModelError` if the failure is permanent or the retries run out. Cancelling ends the
        request, or the wait before the next attempt.
        """
        if retired := self._unannounced_retirement:
            self._unannounced_retirement = None
            emit(Notice(f"{retired} is retired, so {self.model} is used."))
        try:
            return await self._reply(request, emit, on_discarded)
        except ModelError:
            if self._recovery.retract_guesses():
                self._adopt_changes()
            raise

    async def _reply(
        self, request: Request, emit: Emit, on_discarded: Callable[[Usage], None]
    ) -> Reply:
        retries = RetrySchedule(self._settings)
        while True:
            try:
                async with self._request_slots:
                    repairs = self._recovery.repairs
                    reply = await self._attempt_with_key(self._recovery.applied_to(request), emit)
                if _is_answer(reply, request.messages):
                    return reply
                on_discarded(reply.usage)
                raise ModelError(self.model, "broken", "the reply was empty")
            except ModelError as error:
                # A request that ran at the same time may have made the repair already.
                is_outdated = repairs != self._recovery.repairs and not error.is_rate_limit
                if is_outdated or self._announce(self._recovery.repair(error, request), emit):
                    continue
                if self._recovery.suspect_a_tool(error, request):
                    continue
                if self._is_unlisted_overflow(error, request):
                    raise ModelError(self.model, "overflow", error.cause) from None
                self._has_answered |= error.kind != "unreachable"
                # If the server has never answered, the address is wrong and retrying is no use.
                retry = retries.after(error) if self._has_answered else None
                if retry:
                    emit(retry)
                    await asyncio.sleep(retry.delay)
                elif not self._announce(self._recovery.guess(error, request), emit):
                    raise

    def _announce(self, notice: str | None, emit: Emit) -> bool:
        """Adopt and announce the repair that `notice` describes, and tell whether there was one."""
        if notice:
            self._adopt_changes()
            emit(Notice(notice))
        return bool(notice)

    def _adopt_changes(self) -> None:
        self._caches.clear()
        self._transport.retarget(self.model)

    def _is_unlisted_overflow(self, error: ModelError, request: Request) -> bool:
        """Tell whether a request was rejected, in whatever words, when it filled the window."""
        window = self.model.traits.context_window
        if not window or not error.is_rejection:
            return False
        tokens = max(request.tokens, estimate_request(request))
        return tokens >= _NEARLY_FULL * window

    async def _attempt_with_key(self, request: Request, emit: Emit) -> Reply:
        """Make one attempt, and another if the key command has a new key for a refused one."""
        key = await self.fetch_key()
        try:
            return await self._attempt(request, emit)
        except ModelError as error:
            if error.kind != "auth" or await self.fetch_key(refused=key) == key:
                raise
        return await self._attempt(request, emit)

    async def fetch_key(self, refused: str = "") -> str:
        """Return the key, after asking the provider's key command for it if need be."""
        if self._key_command and (key := await self._key_command.key(refused)) != self.model.key:
            self._recovery.model = replace(self.model, key=key)
            self._transport.close()
            self._transport = _transport_for(self.model, self._settings)
        return self.model.key

    async def _attempt(self, request: Request, emit: Emit) -> Reply:
        cache = self._cache_of(request.session_id)
        history = cache.history.prepare(
            request.messages, self.model, self._wire.max_call_id_length, self._recovery.accepts
        )
        if request.tools is not cache.tools[0]:
            typed = self.model.traits.typed_properties
            portable = [
                replace(t, schema=portable_schema(t.schema, typed=typed)) for t in request.tools
            ]
            cache.tools = request.tools, portable
        request = replace(
            request, messages=history.messages, tools=cache.tools[1], cache=cache.written
        )
        reader = self._wire.reader(self.model, emit)
        await self._transport.send(
            self._wire.write(self.model, request).with_extras(self.model), reader
        )
        self._has_answered = True
        self._recovery.record_success(history.images)
        if change := self._recovery.tools.record_success(request.tools):
            emit(Notice(f"{self.model} {change}"))

        with reader.reading():
            parts = tuple(_normalized(reader.finish(), history.call_ids))
        if not self.server.is_finished:  # The model is loaded now, so this is the last try.
            await self.learn_window(emit, may_load=False)
            self.server.is_finished = True
        usage, sent = reader.usage, estimate_request(request, history.tokens)
        if usage is None or not usage.total:
            usage = Usage(sent, written_tokens(parts), estimated=True)
        elif text := self.truncation.warning(self.model, self.server.facts, request, sent, usage):
            emit(Notice(text))
        usage = self._priced(usage, reader.unlisted_tokens)
        return Reply(parts, self.model.author, reader.stop, usage)

    def _priced(self, usage: Usage, unlisted_tokens: int) -> Usage:
        model = self.model
        charged = replace(usage, output_tokens=usage.output_tokens + unlisted_tokens)
        is_long = model.api in ("anthropic", "bedrock") and bool(model.traits.cache_retention)
        return replace(usage, cost_usd=cost_of(charged, model.rates, caches_for_an_hour=is_long))

    def _cache_of(self, session: str) -> _SessionCache:
        if session not in self._caches and len(self._caches) == _MAX_CACHED_SESSIONS:
            self._caches.clear()
        return self._caches.setdefault(session, _SessionCache())


def _is_answer(reply: Reply, history: Sequence[Message]) -> bool:
    """Tell whether `reply` says something, or follows earlier replies and so may be a finish."""
    if reply.stop != "end" or any(map(_has_content, reply.parts)):
        return True
    return any(isinstance(message, Reply) for message in history)


def _has_content(part: ReplyPart) -> bool:
    if isinstance(part, ToolCall):
        return True
    return not isinstance(part, Reasoning) and bool(part.text.strip())


def _transport_for(model: Model, settings: Settings) -> Transport:
    if model.api != "bedrock":
        return HttpTransport(model, settings)
    from hookline.models.bedrock_transport import BedrockTransport

    return BedrockTransport(model, settings)


def _normalized(parts: Iterable[ReplyPart], earlier_ids: Sequence[str]) -> Iterator[ReplyPart]:
    """Yield the parts with well-formed Unicode, and with a unique id for each tool call."""
    taken = {""}
    for part in parts:
        if isinstance(part, ToolCall):
            is_taken = part.id in taken or part.id in earlier_ids
            call_id = f"call_{os.urandom(8).hex()}" if is_taken else well_formed(part.id)
            taken.add(call_id)
            yield ToolCall(
                call_id, well_formed(part.name), well_formed(part.arguments), part.native
            )
        else:
            yield replace(part, text=well_formed(part.text))
