"""OpenAI's Chat Completions API, as the scripted server speaks it."""

import json
import re

from tests.support.script import check_schema, halves, require

PATH = "/chat/completions"
REQUEST = "openai.types.chat.completion_create_params:CompletionCreateParamsStreaming"
EVENT = "openai.types.chat:ChatCompletionChunk"
END = [b"data: [DONE]\n\n"]


def extensions(body, headers):
    return {"cache_control"} if "claude-" in body["model"] else set()


def _check_tools(body):
    effort, problem = (
        body.get("reasoning_effort"),
        "Function tools with reasoning_effort are not supported",
    )
    for index, tool in enumerate(body.get("tools", ())):
        check_schema(tool["function"]["parameters"], f"tools[{index}].function.parameters")
        if body["model"].startswith("gpt-5.6"):
            require(effort == "none", problem)
        elif body["model"].startswith(("gpt-5.4", "gpt-5.5")):
            require(effort is None, problem)


def check(body, headers):
    _check_tools(body)
    waiting = []
    for position, message in enumerate(body["messages"]):
        is_system = message["role"] in ("system", "developer")
        require(is_system == (position == 0), "the system message must be first, and alone")
        require(message.get("content") or message.get("tool_calls"), "a message is empty")
        if message["role"] == "tool":
            require(message["tool_call_id"] in waiting, "a result answers no call")
            waiting.remove(message["tool_call_id"])
            continue
        require(not waiting, "each call needs a result before the next message")
        for call in message.get("tool_calls", ()):
            require(0 < len(call["id"]) <= 40 and call["id"] not in waiting, "bad call id")
            require(re.fullmatch("[a-zA-Z0-9_-]{1,64}", call["function"]["name"]), "bad name")
            require(isinstance(json.loads(call["function"]["arguments"]), dict), "bad arguments")
            waiting.append(call["id"])
    require(not waiting, "the last calls have no results")


def chunk(delta=None, finish_reason=None, **fields):
    choices = [{"index": 0, "delta": delta or {}, "finish_reason": finish_reason}]
    envelope = {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return envelope | {"choices": choices} | fields


def events(reply):
    yield chunk({"role": "assistant"})
    yield from (chunk({"reasoning_content": piece}) for piece in halves(reply.reasoning))
    yield from (chunk({"content": piece}) for piece in halves(reply.text))
    for index, call in enumerate(reply.calls):
        opening = {"id": call.id, "type": "function", "function": {"name": call.name}}
        pieces = ({"function": {"arguments": piece}} for piece in halves(call.arguments))
        yield from (chunk({"tool_calls": [{"index": index, **p}]}) for p in (opening, *pieces))
    yield chunk({}, "length" if reply.cut_off else "tool_calls" if reply.calls else "stop")
    usage = {"prompt_tokens": reply.input_tokens, "completion_tokens": reply.output_tokens}
    yield chunk(choices=[], usage=usage | {"total_tokens": sum(usage.values())})


def system(body):
    return _text(body["messages"][0])


def tools(body):
    return [tool["function"]["name"] for tool in body.get("tools", ())]


def prompts(body):
    return [_text(message) for message in body["messages"] if message["role"] == "user"]


def results(body):
    return [_text(message) for message in body["messages"] if message["role"] == "tool"]


def _text(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)
