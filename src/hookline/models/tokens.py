"""Estimates token counts, for when the server gives none or gives one that cannot be right."""

from hookline.core.messages import Message, ToolResult
from hookline.core.sizes import text_tokens, tool_tokens, written_tokens
from hookline.models.incremental import HistoryCache
from hookline.models.wire import Request


def estimate_request(request: Request, memo: HistoryCache[int]) -> int:
    """Estimate the number of input tokens in a request."""
    sizes = memo(request.messages, lambda some: map(_size, some))
    return text_tokens(request.system) + tool_tokens(request.tools) + sum(sizes)


def _size(message: Message) -> int:
    return (
        text_tokens(message.text)
        if isinstance(message, ToolResult)
        else written_tokens(message.parts)
    )
