"""Anthropic's Messages API, as the scripted server speaks it."""

import json
import re
from hashlib import sha256

from tests.support.script import RejectedError, check_schema, halves, require

PATH = "/messages"
REQUEST = "anthropic.types.message_create_params:MessageCreateParamsStreaming"
EVENT = "anthropic.types:RawMessageStreamEvent"
END = []

_RETIRED = re.compile("claude-sonnet-4-(0|5|20250514|5-20250929)")
_BOUND = re.compile(r"claude-(\w+-5-[5-9]|fable-5-\d)")
_BINDING_BETA = "thinking-binding-controls-2026-08-01"


def extensions(body, headers):
    has_beta = _BINDING_BETA in headers.get("anthropic-beta", "").split(",")
    return {"block_binding"} if has_beta and "-4-" not in body["model"] else set()


def signature(body, earlier):
    """The signature of thinking that follows `earlier`. On a recent model it covers all of that."""
    if not _BOUND.fullmatch(body["model"]):
        return "signed"
    prefix = [system(body), body.get("tools")]
    for message in earlier:
        for block in message["content"]:
            if "thinking" not in block["type"]:
                prefix.append({key: block[key] for key in block if key != "cache_control"})
    return sha256(json.dumps(prefix).encode()).hexdigest()


def _check_signatures(body):
    binding = body.get("thinking", {}).get("block_binding", {})
    if binding.get("prefix_mismatch_behavior") == "drop_block":
        return
    for index, message in enumerate(body["messages"]):
        for block in message["content"]:
            if block["type"] == "thinking":
                is_valid = block["signature"] == signature(body, body["messages"][:index])
                require(is_valid, f"messages.{index}: Invalid `signature` in `thinking` block")


def check(body, headers):
    if _RETIRED.fullmatch(body["model"]):
        raise RejectedError(f"model: {body['model']}", 404, "not_found_error")
    if _BOUND.fullmatch(body["model"]):
        _check_signatures(body)
    require(body["max_tokens"] <= 128_000, "max_tokens is too large")
    for index, tool in enumerate(body.get("tools", ())):
        check_schema(tool["input_schema"], f"tools.{index}.custom.input_schema")
    require(headers.get("anthropic-version"), "anthropic-version is missing")
    require(json.dumps(body).count('"cache_control": {') <= 4, "more than 4 cache markers")
    budget = body.get("thinking", {}).get("budget_tokens")
    require(budget is None or 1024 <= budget < body["max_tokens"], "bad thinking budget")
    require(body["messages"][0]["role"] == "user", "the first message must be the user's")
    waiting = []
    for message in body["messages"]:
        blocks = message["content"]
        require(blocks, "a message is empty")
        require("thinking" not in blocks[-1]["type"], "a message ends in thinking")
        leading = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(leading == answered == waiting, "each tool_use needs a tool_result right after it")
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        require(len(set(waiting)) == len(waiting), "tool_use ids repeat")
        for block in blocks:
            _check_block(block)
    require(not waiting, "the last calls have no results")


def _check_block(block):
    match block["type"]:
        case "text":
            require(block["text"].strip(), "a text block is blank")
        case "thinking":
            require(block["signature"], "thinking is unsigned")
        case "tool_use":
            for name in (block["id"], block["name"]):
                require(re.fullmatch("[a-zA-Z0-9_-]{1,64}", name), f"bad id or name: {name}")
        case "tool_result":
            for inner in block["content"]:
                is_allowed = inner["type"] == "text" or not block.get("is_error")
                require(is_allowed, "all content must be type `text` if `is_error` is true")
                _check_block(inner)


def events(reply):
    usage = {"input_tokens": reply.input_tokens, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    for index, (block, deltas) in enumerate(_blocks(reply)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn"
    usage = {"output_tokens": reply.output_tokens}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _blocks(reply):
    if reply.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": p} for p in halves(reply.reasoning)]
        deltas.append({"type": "signature_delta", "signature": reply.signature})
        yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
    if reply.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in halves(reply.text)]
        yield {"type": "text", "text": ""}, deltas
    for call in reply.calls:
        deltas = [{"type": "input_json_delta", "partial_json": p} for p in halves(call.arguments)]
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, deltas


def system(body):
    return body["system"][0]["text"]


def tools(body):
    return [tool["name"] for tool in body.get("tools", ())]


def prompts(body):
    return [block["text"] for block in _user_blocks(body) if block["type"] == "text"]


def results(body):
    found = (block for block in _user_blocks(body) if block["type"] == "tool_result")
    return [block["content"][0]["text"] for block in found]


def _user_blocks(body):
    return [block for m in body["messages"] if m["role"] == "user" for block in m["content"]]
