"""What each wire format provides: a request writer and a reply reader."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import Struct, field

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
from hookline.core.text import Json
from hookline.kiro.settings.models import EFFORTS, Effort, Traits
from hookline.models.choice import Model
from hookline.models.failures import ModelError
from hookline.models.incremental import Incremental

_MISREADINGS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


class Request(Struct, frozen=True):
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec]
    session_id: str
    effort: Effort | None = None
    memo: Incremental[Json] = field(default_factory=Incremental)

    def converted(self, convert: Callable[[Sequence[Message]], Iterable[Json]]) -> list[Json]:
        return self.memo(self.messages, convert)


class Post(Struct, frozen=True):
    path: str
    headers: dict[str, str]
    body: Json


class ReplyReader(ABC):
    """Builds one reply from its stream of events. Unknown events and fields are ignored."""

    def __init__(self, model: Model, emit: Emit) -> None:
        self.model = model
        self.emit = emit
        self.complete = False
        self.stop: Stop = "end"
        self.usage: Usage | None = None

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Lets a reader assume the documented shapes: any other is a garbled stream."""
        try:
            yield
        except _MISREADINGS as error:
            raise ModelError(self.model, "broken", f"the stream is garbled: {error!r}") from None

    def show(self, kind: type[TextDelta | ReasoningDelta], text: object) -> None:
        if not isinstance(text, str):
            raise TypeError("a delta is not text")
        self.emit(kind(text))

    @abstractmethod
    def feed(self, event: Json) -> None:
        """Raises `ModelError` for an error event."""

    def feed_done(self) -> None:
        """The `[DONE]` marker, which only Chat Completions gives a meaning."""
        return

    @abstractmethod
    def parts(self) -> Iterable[ReplyPart]: ...


class Wire(Struct, frozen=True):
    write: Callable[[Model, Request], Post]
    reader: Callable[[Model, Emit], ReplyReader]
    longest_call_id: int


def bearer(model: Model) -> dict[str, str]:
    return {"authorization": f"Bearer {model.key}"} if model.key else {}


def by_role(
    history: Sequence[Message], block: Callable[[ReplyPart | Image | ToolResult], Json]
) -> list[Json]:
    """Neighbours of one role are joined, so all of a reply's results share one message."""
    messages: list[Json] = []
    for message in history:
        role = "assistant" if isinstance(message, Reply) else "user"
        parts = (message,) if isinstance(message, ToolResult) else message.parts
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"] += map(block, parts)
    return messages


def supported_effort(effort: Effort | None, traits: Traits) -> Effort | None:
    """The highest level that the model has, up to the one asked for."""
    if effort is None or traits.reasoning == "none" or not traits.efforts:
        return None
    lower = [level for level in EFFORTS[: EFFORTS.index(effort) + 1] if level in traits.efforts]
    return lower[-1] if lower else traits.efforts[0]


def without_none(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def count(fields: Json | None, key: str) -> int:
    return int((fields or {}).get(key) or 0)
