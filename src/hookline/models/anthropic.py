"""Writes requests and reads streamed replies in the format of Anthropic's Messages API."""

import json
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from hookline.core.events import Emit, Notice, ReasoningDelta, TextDelta
from hookline.core.messages import (
    Image,
    Reasoning,
    ReplyPart,
    Stop,
    Text,
    ToolCall,
    ToolResult,
    Usage,
)
from hookline.core.text import Json
from hookline.models.failures import from_payload
from hookline.models.model import Model
from hookline.models.wire import (
    HttpRequest,
    ReplyReader,
    Request,
    WireFormat,
    bearer,
    by_role,
    count,
    reported_cost,
    supported_effort,
    without_none,
)

_INTERLEAVED_THINKING = "interleaved-thinking-2025-05-14"
_BINDING_CONTROLS = "thinking-binding-controls-2026-08-01"
_SMALLEST_BUDGET = 1024
_BUDGETS = {"low": 2048, "medium": 8192, "high": 16_384, "xhigh": 24_576, "max": 65_536}
_STOPS: dict[str, Stop] = {
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "refusal": "refused",
    "sensitive": "refused",
    "pause_turn": "paused",
}
_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


def write(model: Model, request: Request) -> HttpRequest:
    """Build the HTTP request that asks for one streamed reply."""
    traits = model.traits
    system: Json = {"type": "text", "text": request.system}
    older, recent = request.converted(lambda some: by_role(some, _block))
    if traits.cache_markers:
        ttl = "1h" if traits.cache_retention else None
        last_prompt = next(m for m in reversed(recent) if m["role"] == "user")
        for block in (system, last_prompt["content"][-1]):
            block["cache_control"] = without_none(type="ephemeral", ttl=ttl)
    tools = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
        for tool in request.tools
    ]
    thinking = thinking_fields(model, request)
    body = without_none(
        model=model.name,
        max_tokens=traits.max_output_tokens,
        temperature=None if thinking else traits.temperature,
        stream=True,
        tools=tools or None,
        system=[system],
        messages=[*older, *recent],
        **thinking,
    )

    headers = {"anthropic-version": "2023-06-01"}
    if model.key_env == "ANTHROPIC_AUTH_TOKEN":
        headers |= bearer(model)
    elif model.key:
        headers["x-api-key"] = model.key
    if betas := betas_for(thinking):
        headers["anthropic-beta"] = ",".join(betas)
    return HttpRequest(
        "/messages" if model.address.endswith("/v1") else "/v1/messages", headers, body
    )


def thinking_fields(model: Model, request: Request) -> Json:
    """Return the body fields that turn on extended thinking, or none if it stays off."""
    traits = model.traits
    effort = supported_effort(request.effort, traits)
    if traits.reasoning == "adaptive":
        display = "summarized" if traits.summarize_thinking else None
        # Thinking is signed with all that precedes it, which a compaction or a new day changes.
        binding = {"prefix_mismatch_behavior": "drop_block"} if traits.bound_thinking else None
        thinking = without_none(type="adaptive", display=display, block_binding=binding)
        output_config = {"effort": effort} if effort else None
        return without_none(thinking=thinking, output_config=output_config)
    if traits.reasoning == "budget" and effort:
        # Thinking counts against max_tokens, so a quarter is kept for the answer.
        budget = min(_BUDGETS[effort], (traits.max_output_tokens or 0) * 3 // 4)
        if budget >= _SMALLEST_BUDGET:
            return {"thinking": {"type": "enabled", "budget_tokens": budget}}
    return {}


def betas_for(fields: Json) -> list[str]:
    """Return the names of the beta features that the result of `thinking_fields` relies on."""
    betas = {"budget_tokens": _INTERLEAVED_THINKING, "block_binding": _BINDING_CONTROLS}
    return [beta for field, beta in betas.items() if field in fields.get("thinking", ())]


def _block(part: ReplyPart | Image | ToolResult) -> Json:
    match part:
        case ToolCall():
            arguments = msgspec.json.decode(part.arguments)
            return {"type": "tool_use", "id": part.id, "name": part.name, "input": arguments}
        case ToolResult():
            return {
                "type": "tool_result",
                "tool_use_id": part.call_id,
                "content": [_block(Text(part.text)), *map(_block, part.images)],
                "is_error": part.status != "ok",
            }
        case Text():
            return {"type": "text", "text": part.text}
        case Image():
            source = {"type": "base64", "media_type": part.media_type, "data": part.base64}
            return {"type": "image", "source": source}
        case Reasoning(native={"data": data}):
            return {"type": "redacted_thinking", "data": data}
        case Reasoning():
            return {"type": "thinking", "thinking": part.text, **(part.native or {})}


class Reader(ReplyReader):
    """Builds a reply from the content blocks of a Messages API stream."""

    def __init__(self, model: Model, emit: Emit) -> None:
        super().__init__(model, emit)
        self._blocks: dict[int, Json] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._counts: Json = {}

    def feed(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                block = self._blocks[event["index"]] = event["content_block"]
                for field in _DELTA_FIELDS.values():
                    self._extend(event["index"], field, block.get(field))
            case "content_block_delta":
                field = _DELTA_FIELDS.get(event["delta"].get("type"), "")
                self._extend(event["index"], field, event["delta"].get(field))
            case "message_delta":
                self.stop = _STOPS.get(event["delta"].get("stop_reason"), "end")
                if explanation := (event["delta"].get("stop_details") or {}).get("explanation"):
                    self.emit(Notice(f"{self.model} refused: {explanation}"))
                self._count(event.get("usage"))
            case "message_stop":
                self.complete = True
            case "error" | None if "error" in event:
                raise from_payload(self.model, event)

    def _extend(self, index: int, field: str, piece: str | None) -> None:
        if piece:
            self._pieces[index, field].append(piece)
            if field in ("text", "thinking"):
                self.show(TextDelta if field == "text" else ReasoningDelta, piece)

    def _count(self, usage: Json | None) -> None:
        if usage:
            # Proxies send null for what they reported at the start.
            self._counts |= without_none(**usage)
            read = count(self._counts, "cache_read_input_tokens")
            written = count(self._counts, "cache_creation_input_tokens")
            total = count(self._counts, "input_tokens") + read + written
            output, cost = count(self._counts, "output_tokens"), reported_cost(self._counts)
            self.usage = Usage(total, output, read, written, cost_usd=cost)

    def parts(self) -> Iterator[ReplyPart]:
        for index, block in self._blocks.items():
            joined = {name: "".join(self._pieces[index, name]) for name in _DELTA_FIELDS.values()}
            match block["type"]:
                case "text":
                    yield Text(joined["text"])
                case "thinking":
                    signature = joined["signature"]
                    native = {"signature": signature} if signature else None
                    yield Reasoning(joined["thinking"], native)
                case "redacted_thinking":
                    yield Reasoning("", {"data": block["data"]})
                case "tool_use":
                    arguments = joined["partial_json"] or json.dumps(block.get("input") or {})
                    yield ToolCall(block.get("id") or "", block["name"], arguments)


WIRE_FORMAT = WireFormat(write, Reader, max_call_id_length=64)
