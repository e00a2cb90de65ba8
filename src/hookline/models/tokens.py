"""Estimates token counts, for when the server gives none or gives one that cannot be right."""

from collections.abc import Iterable

from hookline.core.messages import Message, ToolResult
from hookline.core.sizes import text_tokens, tool_tokens, written_tokens
from hookline.models.wire import Request


def estimate_request(request: Request, message_tokens: int | None = None) -> int:
    """Estimate a request's input tokens. The caller may know those of its messages already."""
    if message_tokens is None:
        message_tokens = estimate_messages(request.messages)
    return text_tokens(request.system) + tool_tokens(request.tools) + message_tokens


def estimate_messages(messages: Iterable[Message]) -> int:
    return sum(
        text_tokens(message.text)
        if isinstance(message, ToolResult)
        else written_tokens(message.parts)
        for message in messages
    )
