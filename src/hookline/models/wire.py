"""Defines what each wire format provides, and holds the helpers that the formats share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import Raw, Struct, field

from hookline.core.events import Emit, ReasoningDelta, TextDelta
from hookline.core.messages import (
    Image,
    Message,
    Reply,
    ReplyPart,
    Stop,
    ToolResult,
    ToolSpec,
    Usage,
)
from hookline.core.text import Json, encode_json
from hookline.kiro.settings.models import EFFORTS, Effort, Traits
from hookline.models.failures import ModelError
from hookline.models.incremental import Convert, WireCache
from hookline.models.model import Model
from hookline.models.think_tags import Content, ThinkTagSplitter, with_reasoning_apart

AFTER_RESULTS = "I have the results."
"""The reply that separates tool results from a prompt, for models that need one there."""

_BETAS = "anthropic-beta"
_MALFORMED_EVENT_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)


def _as_json_text(message: Json) -> Raw:
    return Raw(encode_json(message))


class Request(Struct, frozen=True):
    """What to ask a model, in a form that does not depend on the provider."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec]
    session_id: str
    effort: Effort | None = None
    tokens: int = 0
    """The size of the request, if the caller knows it from the server's earlier counts."""
    cache: WireCache = field(default_factory=WireCache)

    def converted(
        self, convert: Convert, store: Callable[[Json], object] = _as_json_text
    ) -> tuple[Sequence[object], list[Json]]:
        """Return the messages in a wire format: the older ones, and the recent ones.

        The older ones are kept for later requests, by default as JSON text that needs no further
        encoding. The recent ones start with the last reply, and the caller may modify them.
        """
        return self.cache.split(self.messages, convert, store)


class HttpRequest(Struct, frozen=True):
    """A POST request in a provider's format. Its path is relative to the model's base URL."""

    path: str
    headers: dict[str, str]
    body: Json

    def with_extras(self, model: Model) -> "HttpRequest":
        """Return the request with the headers and the body fields that the user adds."""
        headers = self.headers | model.headers
        if _BETAS in self.headers and _BETAS in model.headers:  # The body may need ours.
            headers[_BETAS] = f"{self.headers[_BETAS]},{model.headers[_BETAS]}"
        return HttpRequest(self.path, headers, _patched(self.body, model.extra_body))


def _patched(target: object, patch: Json) -> Json:
    """Apply a JSON merge patch (RFC 7386): objects are merged, and null removes a field."""
    result = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            result.pop(name, None)
        else:
            result[name] = _patched(result.get(name), value) if isinstance(value, dict) else value
    return result


class ReplyReader(ABC):
    """Builds one reply from its stream of events. Unknown events and fields are ignored."""

    def __init__(self, model: Model, emit: Emit) -> None:
        self.model = model
        self.emit = emit
        self.complete = False
        self.stop: Stop = "end"
        self.usage: Usage | None = None
        self.unlisted_tokens = 0
        """Thinking that is charged as output, but that the server leaves out of that count."""
        self._splitter = ThinkTagSplitter()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn the errors that a malformed event causes inside this block into a `ModelError`.

        This lets a reader assume that events have their documented shape.
        """
        try:
            yield
        except _MALFORMED_EVENT_ERRORS as error:
            raise ModelError(self.model, "broken", f"the stream is garbled: {error!r}") from None

    def show(self, kind: type[TextDelta | ReasoningDelta], text: object) -> None:
        """Emit a piece of text or reasoning for display."""
        if not isinstance(text, str):
            raise TypeError("a delta is not text")
        self._show(self._splitter.feed(text) if kind is TextDelta else Content(reasoning=text))

    def _show(self, content: Content) -> None:
        if content.reasoning:
            self.emit(ReasoningDelta(content.reasoning))
        if content.text:
            self.emit(TextDelta(content.text))

    def finish(self) -> Iterable[ReplyPart]:
        """Show any text that was held back, and return the reply's parts."""
        self._show(self._splitter.flush())
        return with_reasoning_apart(self.parts())

    @abstractmethod
    def feed(self, event: Json) -> None:
        """Take in one event of the stream. Raises `ModelError` if it is an error event."""

    def feed_done(self) -> None:
        """Take in the `[DONE]` marker, which has a meaning only in Chat Completions."""
        return

    @abstractmethod
    def parts(self) -> Iterable[ReplyPart]:
        """Return the parts as the server sent them, once the stream has ended."""


class WireFormat(Struct, frozen=True):
    """One provider API: how to write a request for it, and how to read its reply."""

    write: Callable[[Model, Request], HttpRequest]
    reader: Callable[[Model, Emit], ReplyReader]
    max_call_id_length: int


def bearer(model: Model) -> dict[str, str]:
    return {"authorization": f"Bearer {model.key}"} if model.key else {}


def by_role(
    history: Sequence[Message], block: Callable[[ReplyPart | Image | ToolResult], Json]
) -> list[Json]:
    """Convert the history into messages of content blocks, joining neighbours of one role.

    All the tool results for one reply therefore share one user message.
    """
    messages: list[Json] = []
    for message in history:
        role = "assistant" if isinstance(message, Reply) else "user"
        parts = (message,) if isinstance(message, ToolResult) else message.parts
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"] += map(block, parts)
    return messages


def supported_effort(effort: Effort | None, traits: Traits) -> Effort | None:
    """Return the model's highest effort level up to `effort`, or else its lowest.

    Returns None if no effort is asked for, or if the model has no levels.
    """
    if effort is None or traits.reasoning == "none" or not traits.efforts:
        return None
    lower = [level for level in EFFORTS[: EFFORTS.index(effort) + 1] if level in traits.efforts]
    return lower[-1] if lower else traits.efforts[0]


def without_none(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def count(fields: Json | None, key: str) -> int:
    """Return a token count from a usage object, or 0 if it is missing or null."""
    return int((fields or {}).get(key) or 0)


def reported_cost(usage: Json) -> float | None:
    """Return the dollars that a server says a request cost, or None if it does not say."""
    match usage:
        case {
            "cost": int() | float() as fee,
            "is_byok": True,
            "cost_details": {"upstream_inference_cost": int() | float() as upstream},
        }:  # With the user's own vendor key, OpenRouter's `cost` is only its fee.
            cost = fee + upstream
        case {"cost": int() | float() as cost}:
            pass
        case {"cost_in_usd_ticks": int() as ticks} if ticks:  # This is xAI's form.
            cost = ticks / 1e10
        case _:
            return None
    return float(cost) if 0 <= cost < math.inf else None
