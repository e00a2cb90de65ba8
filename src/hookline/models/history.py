"""Makes any history acceptable to the model that is about to read it."""

import re
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from hookline.core.lazy_pattern import LazyPattern
from hookline.core.messages import (
    Image,
    Message,
    Prompt,
    Reasoning,
    Reply,
    ReplyPart,
    Text,
    ToolCall,
    ToolResult,
)
from hookline.core.text import Json, well_formed
from hookline.models.incremental import SettledMessages
from hookline.models.model import Model
from hookline.models.think_tags import NOT_SENT_BACK
from hookline.models.tokens import estimate_messages

_SAFE_NAME = LazyPattern("[a-zA-Z0-9_-]+")
_MISTRAL_ID = LazyPattern("[a-zA-Z0-9]{9}")
_NO_RESULT = "No result was recorded for this call. It may or may not have run."
_NO_IMAGE = "[An image was left out: this model did not accept it.]"
_NO_OPENING = Prompt((Text("(The start of this conversation is missing.)"),))
_OBJECT = msgspec.json.Decoder(Json)


def safe_name(name: str, longest: int = 64) -> str:
    """Return `name` if every provider accepts it, or else a stable and distinct substitute."""
    if len(name) <= longest and _SAFE_NAME.fullmatch(name):
        return name
    return f"{re.sub('[^a-zA-Z0-9_-]', '_', name)[: longest - 10]}_{_digest(name)}"


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:9]


class Prepared(NamedTuple):
    """A history as a model will get it, and what the client needs to know about it."""

    messages: list[Message]
    images: list[Image]
    tokens: int
    call_ids: list[str]
    """The ids of the calls as they were recorded, before any repair."""

    def followed_by(self, rest: "Prepared") -> "Prepared":
        return Prepared(
            self.messages + rest.messages,
            self.images + rest.images,
            self.tokens + rest.tokens,
            self.call_ids + rest.call_ids,
        )


class HistoryPreparer:
    """Prepares one session's history for each request, and repairs only what is new in it."""

    def __init__(self) -> None:
        self._settled = SettledMessages()
        self._prepared = Prepared([], [], 0, [])

    def prepare(
        self,
        messages: Sequence[Message],
        model: Model,
        longest_id: int,
        accepts: Callable[[Image], bool],
    ) -> Prepared:
        """Give each call in `messages` exactly one result, and leave out what `model` rejects."""

        def extend(start: Prepared, recorded: Sequence[Message]) -> Prepared:
            repaired = _repaired(recorded, model, longest_id, accepts)
            if not start.messages and not (repaired and isinstance(repaired[0], Prompt)):
                repaired.insert(0, _NO_OPENING)
            call_ids = [call.id for m in recorded if isinstance(m, Reply) for call in m.calls]
            tokens = estimate_messages(repaired)
            return start.followed_by(Prepared(repaired, [*images_in(repaired)], tokens, call_ids))

        growth = self._settled.advance_to(messages)
        if growth.starts_over:
            self._prepared = Prepared([], [], 0, [])
        if growth.newly_settled:
            self._prepared = extend(self._prepared, growth.newly_settled)
        return extend(self._prepared, growth.unsettled)


def _repaired(
    messages: Sequence[Message], model: Model, longest_id: int, accepts: Callable[[Image], bool]
) -> list[Message]:
    def safe_id(call_id: str) -> str:
        if model.traits.call_ids == "mistral":
            return call_id if _MISTRAL_ID.fullmatch(call_id) else _digest(call_id)
        return safe_name(call_id, longest_id)

    author = model.author
    repaired: list[Message] = []
    for opener, results in _steps(messages):
        if isinstance(opener, Prompt):
            parts = _prompt_parts(opener, accepts)
            # Some chat templates require the user and the assistant to alternate.
            if repaired and isinstance(repaired[-1], Prompt):
                repaired[-1] = Prompt(repaired[-1].parts + parts)
            elif parts:
                repaired.append(Prompt(parts))
        elif reply_parts := _reply_parts(opener, opener.author == author, safe_id):
            repaired.append(replace(opener, parts=reply_parts))
            answers = []
            for call in opener.calls:
                result = results.get(call.id) or ToolResult("", "", "interrupted", _NO_RESULT)
                answers.append(_result(result, safe_id(call.id), safe_name(call.name), accepts))
            has_error_flag = model.api in ("anthropic", "bedrock")
            repaired += _with_text_only_errors(answers) if has_error_flag else answers
    return repaired


def _with_text_only_errors(results: list[ToolResult]) -> Iterator[Message]:
    """Yield the results, and then the images of those that failed, which may hold only text."""
    moved: list[Text | Image] = []
    for result in results:
        if result.images and result.status != "ok":
            moved += (Text(f"The image from {result.name}:"), *result.images)
            yield replace(result, images=())
        else:
            yield result
    if moved:
        yield Prompt(tuple(moved))


def _steps(messages: Sequence[Message]) -> list[tuple[Prompt | Reply, dict[str, ToolResult]]]:
    """Pair each prompt or reply with the tool results that follow it, by call id."""
    steps: list[tuple[Prompt | Reply, dict[str, ToolResult]]] = []
    for message in messages:
        if not isinstance(message, ToolResult):
            steps.append((message, {}))
        elif steps:
            steps[-1][1][message.call_id] = message
    return steps


def _prompt_parts(prompt: Prompt, accepts: Callable[[Image], bool]) -> tuple[Text | Image, ...]:
    return tuple(
        part if isinstance(part, Text) or accepts(part) else Text(_NO_IMAGE)
        for part in prompt.parts
        if isinstance(part, Image) or part.text.strip()
    )


def _reply_parts(reply: Reply, own: bool, safe_id: Callable[[str], str]) -> tuple[ReplyPart, ...]:
    """Return the parts of a reply that can be sent back. `own` says that this model wrote it."""
    parts: list[ReplyPart] = []
    # The Responses API gives only a summary of the reasoning, which the model never said.
    keeps_reasoning = own and reply.author.api != "responses"
    for part in reply.parts:
        if part.native == NOT_SENT_BACK:
            continue
        native = part.native if own else None
        if isinstance(part, ToolCall):
            arguments = _object_text(well_formed(part.arguments))
            parts.append(ToolCall(safe_id(part.id), safe_name(part.name), arguments, native))
        elif isinstance(part, Reasoning) and native:
            parts.append(part)
        elif part.text.strip() and (keeps_reasoning or isinstance(part, Text)):
            # The model's own unsigned reasoning becomes text, with no tags for it to imitate.
            parts.append(Text(part.text, native))
    while parts and isinstance(parts[-1], Reasoning):
        parts.pop()
    return tuple(parts)


def _object_text(arguments: str) -> str:
    """Return `arguments` if they are a JSON object, or else an empty object.

    Servers parse old calls again, so one malformed call would fail every later request.
    """
    try:
        _OBJECT.decode(arguments)
    except (ValueError, RecursionError):
        return "{}"
    return arguments


def _result(
    result: ToolResult, call_id: str, name: str, accepts: Callable[[Image], bool]
) -> ToolResult:
    images = tuple(filter(accepts, result.images))
    text = result.text if result.text.strip() else "(no output)"
    if len(images) < len(result.images):
        text = f"{text}\n{_NO_IMAGE}"
    return ToolResult(call_id, name, result.status, text, images)


def images_in(messages: Sequence[Message]) -> Iterator[Image]:
    for message in messages:
        parts = message.images if isinstance(message, ToolResult) else message.parts
        yield from (part for part in parts if isinstance(part, Image))
