"""Writes requests and reads streamed replies for OpenAI's Responses API, without server state."""

from collections.abc import Iterator

from hookline.core.events import Emit, ReasoningDelta, TextDelta
from hookline.core.messages import (
    Image,
    Message,
    Prompt,
    Reasoning,
    ReplyPart,
    Text,
    ToolCall,
    ToolResult,
    Usage,
)
from hookline.core.text import Json
from hookline.kiro.settings.models import Traits
from hookline.models.failures import ModelError, from_payload
from hookline.models.history import safe_name
from hookline.models.model import Model
from hookline.models.wire import (
    HttpRequest,
    ReplyReader,
    Request,
    WireFormat,
    bearer,
    count,
    reported_cost,
    supported_effort,
    without_none,
)


def write(model: Model, request: Request) -> HttpRequest:
    """Build the HTTP request that asks for one streamed reply."""
    traits = model.traits
    reasons = traits.reasoning != "none"
    effort = supported_effort(request.effort, traits)
    summary = "auto" if traits.reasoning_summary else None
    tools = [
        {
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.schema,
            "strict": False,
        }
        for tool in request.tools
    ]
    older, recent = request.converted(lambda some: (item for m in some for item in _items(m)))
    body = without_none(
        model=model.name,
        stream=True,
        store=False,
        include=["reasoning.encrypted_content"] if reasons else None,
        reasoning=without_none(effort=effort, summary=summary) if effort else None,
        max_output_tokens=traits.max_output_tokens,
        temperature=traits.temperature,
        prompt_cache_key=request.session_id,
        **_cache_lifetime(traits),
        tools=tools or None,
        instructions=request.system,
        input=[*older, *recent],
    )
    return HttpRequest("/responses", bearer(model), body)


def _cache_lifetime(traits: Traits) -> Json:
    if traits.cache_retention and traits.cache_options:
        return {"prompt_cache_options": {"ttl": "12h"}}  # This is the only long lifetime there is.
    return {"prompt_cache_retention": "24h"} if traits.cache_retention == "24h" else {}


def _items(message: Message) -> list[Json]:
    if isinstance(message, Prompt):
        return [{"type": "message", "role": "user", "content": list(map(_content, message.parts))}]
    if isinstance(message, ToolResult):
        with_images = [_content(Text(message.text)), *map(_content, message.images)]
        output = with_images if message.images else message.text
        return [{"type": "function_call_output", "call_id": message.call_id, "output": output}]
    return list(map(_replayed, message.parts))


def _content(part: Text | Image) -> Json:
    if isinstance(part, Text):
        return {"type": "input_text", "text": part.text}
    return {"type": "input_image", "image_url": part.data_url, "detail": "auto"}


def _replayed(part: ReplyPart) -> Json:
    """Turn a part of an earlier reply into an input item.

    The server pairs item ids with its own reasoning, so another model's parts carry no id.
    """
    native = part.native or {}
    item_id = safe_name(str(native["id"])) if native.get("id") else None
    if isinstance(part, Reasoning):
        return without_none(**{**native, "id": item_id})
    if isinstance(part, ToolCall):
        if item_id and not item_id.startswith("fc"):
            item_id = safe_name(f"fc_{item_id}")
        return without_none(
            type="function_call",
            id=item_id,
            call_id=part.id,
            name=part.name,
            arguments=part.arguments,
        )
    message = without_none(type="message", role="assistant", phase=native.get("phase"))
    if not item_id:
        return message | {"content": part.text}
    content = [{"type": "output_text", "text": part.text, "annotations": []}]
    return message | {"id": item_id, "status": "completed", "content": content}


class Reader(ReplyReader):
    """Builds a reply from the finished items of a Responses stream. Deltas are only displayed."""

    def __init__(self, model: Model, emit: Emit) -> None:
        super().__init__(model, emit)
        self._items: list[Json] = []
        self._text_shown = False

    def feed(self, event: Json) -> None:
        match event.get("type", "error").removeprefix("response."):
            case "output_text.delta" | "refusal.delta":
                self._text_shown = True
                self.show(TextDelta, event["delta"])
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self.show(ReasoningDelta, event["delta"])
            case "output_item.done":
                self._add(event["item"])
            case "completed" | "incomplete":
                self._finish(event["response"], event["type"].removeprefix("response."))
            case "failed":
                raise from_payload(self.model, event["response"].get("error") or "it failed")
            case "cancelled":
                raise ModelError(self.model, "broken", "the server cancelled it")
            case "error" if event.keys() & {"error", "message"}:
                raise from_payload(self.model, event)

    def _add(self, item: Json) -> None:
        self._items.append(item)
        if item["type"] == "message":
            if not self._text_shown:
                self.show(TextDelta, _text_of(item.get("content")))
            self._text_shown = False
            if any(part.get("type") == "refusal" for part in item.get("content") or ()):
                self.stop = "refused"

    def _finish(self, response: Json, ending: str) -> None:
        output = response.get("output") or []
        # An item that was cut off may get no event of its own.
        for item in output[len(self._items) :]:
            self._add(item)
        # Azure may give the encrypted reasoning only here.
        encrypted = {item.get("id"): item.get("encrypted_content") for item in output}
        for item in self._items:
            if not item.get("encrypted_content") and (content := encrypted.get(item.get("id"))):
                item["encrypted_content"] = content
        if "incomplete" in (ending, response.get("status")):
            reason = (response.get("incomplete_details") or {}).get("reason")
            self.stop = "refused" if reason == "content_filter" else "cut_off"
        if usage := response.get("usage"):
            details = usage.get("input_tokens_details")
            self.usage = Usage(
                count(usage, "input_tokens"),
                count(usage, "output_tokens"),
                count(details, "cached_tokens"),
                count(details, "cache_write_tokens"),
                cost_usd=reported_cost(usage),
            )
        self.complete = True

    def parts(self) -> Iterator[ReplyPart]:
        # Nothing is stored, so reasoning that is only an id is gone, and so is all paired with it.
        replayable = all(
            item.get("encrypted_content") or item.get("content")
            for item in self._items
            if item["type"] == "reasoning"
        )
        for item in self._items:
            item_id = item.get("id") if replayable else None
            native = without_none(id=item_id, phase=item.get("phase")) or None
            match item["type"]:
                case "reasoning":
                    text = _text_of(item.get("summary"), "\n\n") or _text_of(item.get("content"))
                    yield Reasoning(text, item if replayable else None)
                case "message":
                    yield Text(_text_of(item.get("content")), native)
                case "function_call":
                    arguments = item.get("arguments") or ""
                    yield ToolCall(item.get("call_id") or "", item["name"], arguments, native)


def _text_of(parts: list[Json] | None, separator: str = "") -> str:
    return separator.join(part.get("text") or part.get("refusal") or "" for part in parts or ())


WIRE_FORMAT = WireFormat(write, Reader, max_call_id_length=64)
