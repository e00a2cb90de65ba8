"""Token counts for when the server gives none, or gives one that cannot be right."""

from hookline.core.messages import ToolResult, Usage
from hookline.core.sizes import text_tokens, tool_tokens, written_tokens
from hookline.models.choice import Model
from hookline.models.wire import Request

_SMALLEST_WINDOW = 1000


def estimate_request(request: Request) -> int:
    sizes = (
        text_tokens(m.text) if isinstance(m, ToolResult) else written_tokens(m.parts)
        for m in request.messages
    )
    return text_tokens(request.system) + tool_tokens(request.tools) + sum(sizes)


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
