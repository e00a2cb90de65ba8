"""OpenAI's Responses API, as the scripted server speaks it."""

import re

from tests.support.script import check_schema, halves, require

PATH = "/responses"
REQUEST = "openai.types.responses.response_create_params:ResponseCreateParamsStreaming"
EVENT = "openai.types.responses:ResponseStreamEvent"
END = []


def extensions(body, headers):
    return set()


def check(body, headers):
    for index, tool in enumerate(body.get("tools", ())):
        check_schema(tool["parameters"], f"tools[{index}].parameters")
    is_recent = body["model"].startswith("gpt-5.6")
    require(not (is_recent and "prompt_cache_retention" in body), "retention is deprecated")
    items, waiting = body["input"], []
    for item, following in zip(items, [*items[1:], {}], strict=True):
        for name in (item.get(key) for key in ("id", "call_id", "name")):
            require(name is None or re.fullmatch("[a-zA-Z0-9_-]{1,64}", name), f"bad id: {name}")
        match item["type"]:
            case "reasoning":
                require(item.get("encrypted_content") or body.get("store"), "item not found")
                require(following.get("id"), "reasoning lacks the item that it led to")
            case "function_call":
                require(item.get("id", "fc").startswith("fc"), "a call's id must start with fc")
                waiting.append(item["call_id"])
            case "function_call_output":
                require(item["call_id"] in waiting, "an output answers no call")
                waiting.remove(item["call_id"])
            case "message" if item["role"] == "user":
                require(not waiting, "each call needs an output before the next message")
    require(not waiting, "the last calls have no outputs")


def events(reply):
    for number, event in enumerate(_events(reply)):
        yield event | {"type": f"response.{event['type']}", "sequence_number": number}


def _events(reply):
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "output": []}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    yield {"type": "created", "response": response}
    items = list(_items(reply))
    for index, (item, text, delta) in enumerate(items):
        yield {"type": "output_item.added", "output_index": index, "item": item}
        for piece in halves(text):
            yield delta | {"item_id": item["id"], "output_index": index, "delta": piece}
        yield {"type": "output_item.done", "output_index": index, "item": item}
    status = "incomplete" if reply.cut_off else "completed"
    ending = {
        "status": status,
        "incomplete_details": {"reason": "max_output_tokens"} if reply.cut_off else None,
        "output": [item for item, _, _ in items],
        "usage": {
            "input_tokens": reply.input_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": reply.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": reply.input_tokens + reply.output_tokens,
        },
    }
    yield {"type": status, "response": response | ending}


def _items(reply):
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        item = {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "x"}
        yield item, reply.reasoning, {"type": "reasoning_summary_text.delta", "summary_index": 0}
    if reply.text:
        item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
        item["content"] = [{"type": "output_text", "text": reply.text, "annotations": []}]
        yield item, reply.text, {"type": "output_text.delta", "content_index": 0, "logprobs": []}
    for call in reply.calls:
        item = {"type": "function_call", "id": f"fc_{call.id}", "call_id": call.id}
        item |= {"name": call.name, "arguments": call.arguments}
        yield item, call.arguments, {"type": "function_call_arguments.delta"}


def system(body):
    return body["instructions"]


def tools(body):
    return [tool["name"] for tool in body.get("tools", ())]


def prompts(body):
    parts = (p for item in body["input"] if item.get("role") == "user" for p in item["content"])
    return [part["text"] for part in parts if "text" in part]


def results(body):
    outputs = (item["output"] for item in body["input"] if "output" in item)
    return [output if isinstance(output, str) else output[0]["text"] for output in outputs]
