"""Writes requests in the format of OpenAI's Chat Completions API, and defines its wire format."""

from collections.abc import Iterator, Sequence

from hookline.core.messages import (
    Image,
    Message,
    Prompt,
    Reasoning,
    Reply,
    Text,
    ToolResult,
    ToolSpec,
)
from hookline.core.text import Json
from hookline.kiro.settings.models import Traits
from hookline.models.chat_reader import Reader
from hookline.models.model import Model
from hookline.models.wire import (
    AFTER_RESULTS,
    HttpRequest,
    Request,
    WireFormat,
    bearer,
    supported_effort,
    without_none,
)


def write(model: Model, request: Request) -> HttpRequest:
    """Build the HTTP request that asks for one streamed reply."""
    traits = model.traits
    system = {"role": traits.system_role, "content": request.system}
    older, recent = request.converted(lambda some: _messages(some, traits))
    if traits.cache_markers:
        _mark_for_cache(system)
        _mark_for_cache(next(m for m in reversed(recent) if m["role"] != "assistant"))
    # Proxies to Claude refuse a history of calls that comes without this field.
    send_tools = request.tools or any(isinstance(m, ToolResult) for m in request.messages)
    body = without_none(
        model=model.name,
        stream=True,
        stream_options={"include_usage": True} if traits.send_stream_options else None,
        store=False if traits.send_store else None,
        usage={"include": True} if traits.send_usage_include else None,
        prompt_cache_key=request.session_id if traits.cache_key else None,
        temperature=traits.temperature,
        **{str(traits.max_tokens_field): traits.max_output_tokens},
        **_reasoning(request, traits),
        tools=[_tool(tool, traits) for tool in request.tools] if send_tools else None,
        messages=[system, *older, *recent],
    )
    return HttpRequest("/chat/completions", bearer(model), body)


def _reasoning(request: Request, traits: Traits) -> Json:
    if request.tools and traits.reasoning == "effort" and traits.effort_with_tools != "any":
        return {"reasoning_effort": "none"} if traits.effort_with_tools == "none" else {}
    effort = supported_effort(request.effort, traits)
    if effort is None:
        return {}
    if traits.reasoning == "template":
        return {"chat_template_kwargs": {"enable_thinking": effort != "low"}}
    if traits.reasoning == "openrouter":
        return {"reasoning": {"effort": effort}}
    return {"reasoning_effort": effort}


def _tool(tool: ToolSpec, traits: Traits) -> Json:
    function = without_none(
        name=tool.name,
        description=tool.description,
        parameters=tool.schema,
        strict=False if traits.send_strict else None,
    )
    return {"type": "function", "function": function}


def _messages(history: Sequence[Message], traits: Traits) -> Iterator[Json]:
    """Yield the history as Chat Completions messages.

    A tool message can hold only text, so images from tools follow the last result in a user
    message.
    """
    user_parts: list[Text | Image] = []
    after_results = False
    for message in (*history, None):
        if isinstance(message, ToolResult):
            result = {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
            yield result | {"name": message.name} if traits.name_results else result
            if message.images:
                user_parts += (Text(f"The image from {message.name}:"), *message.images)
            after_results = True
        elif isinstance(message, Prompt):
            user_parts += message.parts
        else:
            if user_parts and after_results and traits.reply_after_results:
                yield {"role": "assistant", "content": AFTER_RESULTS}
            if user_parts:
                yield _user_message(user_parts)
            if message:
                yield _assistant_message(message, traits)
            user_parts, after_results = [], False


def _user_message(parts: list[Text | Image]) -> Json:
    texts = [part.text for part in parts if isinstance(part, Text)]
    if len(texts) == len(parts):
        return {"role": "user", "content": "\n\n".join(texts)}
    content = [
        {"type": "text", "text": part.text}
        if isinstance(part, Text)
        else {"type": "image_url", "image_url": {"url": part.data_url}}
        for part in parts
    ]
    return {"role": "user", "content": content}


def _assistant_message(reply: Reply, traits: Traits) -> Json:
    message: Json = {"role": "assistant"}
    if (text := reply.text) or traits.send_empty_content:
        message["content"] = text
    if traits.always_send_reasoning:
        message["reasoning_content"] = ""
    for part in reply.parts:
        if isinstance(part, Reasoning) and part.native:
            if field := part.native.get("field"):
                message[field] = part.text
            if details := part.native.get("details"):
                message["reasoning_details"] = details
    if calls := reply.calls:
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
                **(call.native or {}),
            }
            for call in calls
        ]
        if traits.unsigned_call_signature and not calls[0].native:
            signature = {"google": {"thought_signature": traits.unsigned_call_signature}}
            message["tool_calls"][0]["extra_content"] = signature
    return message


def _mark_for_cache(message: Json) -> None:
    if isinstance(message["content"], str):
        message["content"] = [{"type": "text", "text": message["content"]}]
    last_text: Json = next((p for p in reversed(message["content"]) if p["type"] == "text"), {})
    last_text["cache_control"] = {"type": "ephemeral"}


WIRE_FORMAT = WireFormat(write, Reader, max_call_id_length=40)
