"""Estimates token counts, for when the server gives none or gives one that cannot be right."""

from hookline.core.messages import Message, ToolResult, Usage
from hookline.core.sizes import text_tokens, tool_tokens, written_tokens
from hookline.models.choice import Model
from hookline.models.incremental import HistoryCache
from hookline.models.wire import Request

_SMALLEST_WINDOW = 1000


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


def truncation_warning(model: Model, sent: int, usage: Usage) -> str | None:
    """Return a warning if the server's token count suggests that it cut the prompt short.

    Some servers silently drop the start of a long prompt. `sent` is Hookline's own estimate.
    """
    read, traits = usage.input_tokens, model.traits
    if traits.context_window and read > traits.context_window:
        return (
            f"{model} counted {read:,} input tokens, more than its window of "
            f"{traits.context_window:,}, and may have dropped some. If the window is larger, "
            f"set contextWindow for it in the settings."
        )
    if model.api != "chat" or model.provider == "local" or read < _SMALLEST_WINDOW:
        return None
    if read < 0.6 * sent and sent - read > 2 * _SMALLEST_WINDOW:
        return (
            f"{model} read {read:,} tokens of about {sent:,} sent, so the prompt was probably "
            f"truncated. Raise {traits.window_setting}."
        )
    return None
