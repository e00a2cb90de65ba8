"""Token counts for when the server gives none, or gives one that cannot be right."""

from collections.abc import Iterable

from hookline.core.messages import Image, ReplyPart, Text, ToolCall, ToolResult, Usage
from hookline.core.text import encode_json
from hookline.models.choice import Model
from hookline.models.wire import Request

_CHARACTERS_PER_TOKEN = 4
_SMALLEST_WINDOW = 1000


def estimate_reply(parts: Iterable[ReplyPart | Image]) -> int:
    """Images and reasoning are left out, since servers differ too much in how they count them."""
    characters = 0
    for part in parts:
        if isinstance(part, Text):
            characters += len(part.text)
        elif isinstance(part, ToolCall):
            characters += len(part.name) + len(part.arguments)
    return -(-characters // _CHARACTERS_PER_TOKEN)


def estimate_request(request: Request) -> int:
    fixed = (len(request.system) + len(encode_json(request.tools))) // _CHARACTERS_PER_TOKEN
    return fixed + sum(
        len(message.text) // _CHARACTERS_PER_TOKEN
        if isinstance(message, ToolResult)
        else estimate_reply(message.parts)
        for message in request.messages
    )


def truncation_warning(model: Model, request: Request, usage: Usage) -> str | None:
    """Some servers drop the start of a long prompt in silence. Their own count gives them away."""
    read, traits = usage.input_tokens, model.traits
    if traits.context_window and read > traits.context_window:
        return (
            f"{model} counted {read:,} input tokens, more than its window of "
            f"{traits.context_window:,}, and may have dropped some. If the window is larger, "
            f"set contextWindow for it in the settings."
        )
    if model.api != "chat" or model.provider == "local" or read < _SMALLEST_WINDOW:
        return None
    sent = estimate_request(request)
    if read < 0.6 * sent and sent - read > 2 * _SMALLEST_WINDOW:
        return (
            f"{model} read {read:,} tokens of about {sent:,} sent, so the prompt was probably "
            f"truncated. Raise {traits.window_setting}."
        )
    return None
