"""Writes requests and reads streamed replies for Amazon Bedrock's Converse API.

Both have the form that botocore uses, which is dictionaries and not JSON text.
"""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from hookline.core.events import Emit, ReasoningDelta, TextDelta
from hookline.core.messages import (
    Image,
    Message,
    Reasoning,
    ReplyPart,
    Stop,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
)
from hookline.core.text import Json
from hookline.kiro.settings.models import Traits
from hookline.models.anthropic import betas_for, thinking_fields
from hookline.models.model import Model
from hookline.models.wire import (
    AFTER_RESULTS,
    HttpRequest,
    ReplyReader,
    Request,
    WireFormat,
    by_role,
    count,
    without_none,
)

_STOPS: dict[str, Stop] = {
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "guardrail_intervened": "refused",
    "content_filtered": "refused",
    "refusal": "refused",
}
_NOT_IN_GOVCLOUD = {"display": None, "block_binding": None}
# Bedrock refuses a history that has calls in it unless some tool is defined.
_NO_TOOL = ToolSpec(
    "none", "There are no tools now. Never call this.", {"type": "object", "properties": {}}
)


def write(model: Model, request: Request) -> HttpRequest:
    """Build a request whose body holds the arguments of botocore's `converse_stream`."""
    traits = model.traits
    older, recent = request.converted(lambda some: _messages(some, traits), store=dict)
    system: list[Json] = [{"text": request.system}]
    if traits.cache_markers:
        point = {
            "cachePoint": without_none(type="default", ttl="1h" if traits.cache_retention else None)
        }
        system.append(point)
        last_prompt = next(m for m in reversed(recent) if m["role"] == "user")
        last_prompt["content"].append(point)
    has_calls = any(isinstance(message, ToolResult) for message in request.messages)
    tools = [
        {
            "toolSpec": {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": {"json": tool.schema},
            }
        }
        for tool in request.tools or ([_NO_TOOL] if has_calls else [])
    ]
    extra = thinking_fields(model, request)
    if betas := betas_for(extra):
        extra["anthropic_beta"] = betas
    limits = without_none(
        maxTokens=traits.max_output_tokens, temperature=None if extra else traits.temperature
    )
    body = without_none(
        modelId=model.name,
        system=system,
        messages=[*older, *recent],
        inferenceConfig=limits or None,
        toolConfig={"tools": tools} if tools else None,
        additionalModelRequestFields=extra or None,
    )
    return HttpRequest("", {}, body)


def for_govcloud(body: Json) -> Json:
    """Adapt a request to GovCloud, which lacks global profiles and the newer thinking options."""
    body = body | {"modelId": re.sub(r"^global\.", "us-gov.", body["modelId"])}
    if extra := body.get("additionalModelRequestFields"):
        thinking = without_none(**extra.get("thinking", {}) | _NOT_IN_GOVCLOUD)
        betas = [b for b in extra.get("anthropic_beta", ()) if not b.startswith("thinking-binding")]
        changed = {"thinking": thinking or None, "anthropic_beta": betas or None}
        body["additionalModelRequestFields"] = without_none(**extra | changed)
    return body


def _messages(history: Sequence[Message], traits: Traits) -> Iterator[Json]:
    """Yield the history as Converse messages, with tool results as this model accepts them."""
    for message in by_role(history, _block):
        results = [block for block in message["content"] if "toolResult" in block]
        others = [block for block in message["content"] if "toolResult" not in block]
        for block in results:
            result = block["toolResult"]
            if not traits.send_result_status:
                del result["status"]
            if not traits.images_in_results:
                text, *images = result["content"]
                result["content"] = [text]
                others += images
        if results and others and traits.reply_after_results:
            yield {"role": "user", "content": results}
            yield {"role": "assistant", "content": [{"text": AFTER_RESULTS}]}
            yield {"role": "user", "content": others}
        else:
            yield {"role": message["role"], "content": results + others}


def _block(part: ReplyPart | Image | ToolResult) -> Json:
    match part:
        case ToolCall():
            return {
                "toolUse": {
                    "toolUseId": part.id,
                    "name": part.name,
                    "input": msgspec.json.decode(part.arguments),
                }
            }
        case ToolResult():
            content = [{"text": part.text}, *map(_block, part.images)]
            status = "success" if part.status == "ok" else "error"
            return {"toolResult": {"toolUseId": part.call_id, "content": content, "status": status}}
        case Text():
            return {"text": part.text}
        case Image():
            source = {"bytes": base64.b64decode(part.base64)}
            return {"image": {"format": part.media_type.removeprefix("image/"), "source": source}}
        case Reasoning(native={"redacted": data}):
            return {"reasoningContent": {"redactedContent": base64.b64decode(data)}}
        case Reasoning():
            signature = (part.native or {}).get("signature") or None  # Only Claude has one.
            return {
                "reasoningContent": {
                    "reasoningText": without_none(text=part.text, signature=signature)
                }
            }


class Reader(ReplyReader):
    """Builds a reply from the events of a Converse stream."""

    def __init__(self, model: Model, emit: Emit) -> None:
        super().__init__(model, emit)
        self._calls: dict[int, Json] = {}
        self._pieces: defaultdict[int, defaultdict[str, list[str]]] = defaultdict(
            lambda: defaultdict(list)
        )

    def feed(self, event: Json) -> None:
        match event:
            case {"contentBlockStart": {"contentBlockIndex": index, "start": {"toolUse": call}}}:
                self._calls[index] = call
                self._pieces[index]["input"].append("")
            case {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}:
                self._extend(self._pieces[index], delta)
            case {"messageStop": {"stopReason": reason}}:
                self.stop = _STOPS.get(reason, "end")
                # A malformed reply counts as incomplete, so that the request is retried.
                self.complete = not reason.startswith("malformed_")
            case {"metadata": {"usage": usage}}:
                read = count(usage, "cacheReadInputTokens")
                written = count(usage, "cacheWriteInputTokens")
                total = count(usage, "inputTokens") + read + written
                self.usage = Usage(total, count(usage, "outputTokens"), read, written)

    def _extend(self, pieces: defaultdict[str, list[str]], delta: Json) -> None:
        match delta:
            case {"text": text}:
                pieces["text"].append(text)
                self.show(TextDelta, text)
            case {"toolUse": {"input": text}}:
                pieces["input"].append(text)
            case {"reasoningContent": {"text": text}}:
                pieces["reasoning"].append(text)
                self.show(ReasoningDelta, text)
            case {"reasoningContent": {"signature": text}}:
                pieces["signature"].append(text)
            case {"reasoningContent": {"redactedContent": data}}:
                pieces["redacted"].append(data.hex())

    def parts(self) -> Iterator[ReplyPart]:
        for index, pieces in self._pieces.items():
            joined = defaultdict(str, {kind: "".join(texts) for kind, texts in pieces.items()})
            if call := self._calls.get(index):
                yield ToolCall(call["toolUseId"], call["name"], joined["input"] or "{}")
            elif joined["redacted"]:
                yield Reasoning(
                    "", {"redacted": base64.b64encode(bytes.fromhex(joined["redacted"])).decode()}
                )
            elif joined["reasoning"] or joined["signature"]:
                yield Reasoning(joined["reasoning"], {"signature": joined["signature"]})
            else:
                yield Text(joined["text"])


WIRE_FORMAT = WireFormat(write, Reader, max_call_id_length=64)
