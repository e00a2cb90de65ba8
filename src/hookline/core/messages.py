"""Defines the messages of a conversation, in a form that belongs to no provider.

These types are also the session log's records, so a field is never renamed or removed.
`native` holds what only the model that wrote a part can use again, such as a signature.
"""

from typing import ClassVar, Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from hookline.core.text import Json, one_line


class Record(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """The base class of everything that is written to the session log."""


class Text(Record, frozen=True, tag="text"):
    """A piece of plain text in a prompt or a reply."""

    text: str
    native: Json | None = None


class Image(Record, frozen=True, tag="image"):
    """An image in a prompt or a tool result."""

    media_type: str
    base64: str

    @property
    def is_portable(self) -> bool:
        """Tell whether every provider accepts the image's format."""
        return self.media_type in ("image/png", "image/jpeg", "image/gif", "image/webp")

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class Reasoning(Record, frozen=True, tag="reasoning"):
    """The thinking that a model did as part of a reply."""

    text: str
    native: Json | None = None


class ToolCall(Record, frozen=True, tag="call"):
    """A model's request to run one tool."""

    id: str
    name: str
    arguments: str
    """The arguments as JSON text, exactly as the model wrote them. They may be invalid."""
    native: Json | None = None


class Usage(Struct, frozen=True, rename="camel"):
    """The tokens and cost of one or more requests. Cached tokens are included in `input_tokens`."""

    COST_DIGITS: ClassVar[int] = 10
    """Costs are rounded to this many decimals, so that sums show no floating-point noise."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    estimated: bool = False
    cost_usd: float | None = None
    """The cost in US dollars, or None if that of any request is unknown."""

    def __post_init__(self) -> None:
        if self.cost_usd is None and not self.total:  # No tokens cost nothing, at any price.
            force_setattr(self, "cost_usd", 0.0)

    @property
    def cached_share(self) -> float:
        """The part of the input that was read from a cache, from 0 to 1."""
        return self.cache_read_tokens / self.input_tokens if self.input_tokens else 0.0

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            self.estimated or other.estimated,
            self._cost_with(other, 1),
        )

    def __sub__(self, earlier: "Usage") -> "Usage":
        return Usage(
            self.input_tokens - earlier.input_tokens,
            self.output_tokens - earlier.output_tokens,
            self.cache_read_tokens - earlier.cache_read_tokens,
            self.cache_write_tokens - earlier.cache_write_tokens,
            self.estimated,
            self._cost_with(earlier, -1),
        )

    def _cost_with(self, other: "Usage", sign: int) -> float | None:
        if self.cost_usd is None or other.cost_usd is None:
            return None
        return round(self.cost_usd + sign * other.cost_usd, self.COST_DIGITS)


class Prompt(Record, frozen=True, tag="prompt"):
    """A message that is sent to the model in the user's role."""

    parts: tuple[Text | Image, ...]
    source: str = "user"
    """Who wrote the prompt. The model reads every prompt as the user's."""


class Author(Record, frozen=True):
    """The provider, wire format and model that produced a reply."""

    provider: str
    api: str
    model: str


ReplyPart = Text | Reasoning | ToolCall
Stop = Literal["end", "cut_off", "refused", "paused"]


class Reply(Record, frozen=True, tag="reply"):
    """One response of the model, with why it stopped and how many tokens it used."""

    parts: tuple[ReplyPart, ...]
    author: Author
    stop: Stop
    usage: Usage
    overhead: int = 0
    """An estimate of how many tokens in `usage` went to the system prompt and the tools."""

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts if isinstance(part, Text) and part.text)

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]


ToolStatus = Literal["ok", "failed", "invalid", "refused", "interrupted", "not_run"]


class ToolResult(Record, frozen=True, tag="result"):
    """The outcome of one tool call, as the model is told it."""

    call_id: str
    name: str
    status: ToolStatus
    text: str
    images: tuple[Image, ...] = ()
    read: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    """The files that the call changed. They are recorded because a summary might omit them."""
    seen: dict[str, str] = {}
    """The digests of the call's files as the model now knows them, by their real paths."""
    follows_a_job: bool = False
    """Whether the call waited on a live job or moved it on, which is never a repetition."""
    title: str = ""
    """The words in which the call was shown to the user. The model does not read them."""
    tool: str = ""
    """The tool's own name, if the model called it by another."""


Message = Prompt | Reply | ToolResult


class Todo(Record, frozen=True):
    """One item of the to-do list that the model keeps."""

    text: str
    status: Literal["pending", "in_progress", "completed"] = "pending"

    def __str__(self) -> str:
        box = {"pending": " ", "in_progress": "-", "completed": "x"}[self.status]
        return f"[{box}] {one_line(self.text)}"


class ToolSpec(Struct, frozen=True):
    """A tool as the model sees it."""

    name: str
    description: str
    schema: Json


StopReason = Literal[
    "end_turn", "max_turn_requests", "max_tokens", "refusal", "repeating", "cancelled", "error"
]
