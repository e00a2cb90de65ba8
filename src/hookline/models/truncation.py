"""Notices when a server drops part of a request without an error.

Ollama drops the oldest messages of a prompt that exceeds its window, and llama.cpp drops the tools
if the chat template has no place for them. The sign of both is a token count that is too low.
"""

from hookline.core.messages import Usage
from hookline.core.sizes import tool_tokens
from hookline.models.choice import Model
from hookline.models.self_hosted import ServerFacts, is_self_hosted
from hookline.models.wire import Request

# A count is clearly too low if it is under this share of the estimate, and short by this many
# tokens. Vendors seldom truncate, so they get more benefit of the doubt.
_SELF_HOSTED_LIMITS = (0.75, 300)
_VENDOR_LIMITS = (0.6, 2000)
_SMALLEST_TRUE_COUNT = 100
"""A lower count is a placeholder, or covers only what the server had not cached."""
_SMALLEST_WINDOW = 1000
_TOLERANCE = 1.5
"""How many times the estimate a true count may be."""
_DROPS_TOOLS_BY_DESIGN = "local:tiny"


class TruncationDetector:
    """Compares one model's token counts with what was sent, and warns once of each fault."""

    def __init__(self) -> None:
        self._warned: set[str] = set()
        self._previously_sent = 0
        self._has_read_tools = False

    def warning(
        self, model: Model, facts: ServerFacts, request: Request, sent: int, usage: Usage
    ) -> str | None:
        """Return a new warning about `request`, if any. `sent` is the estimate of its tokens."""
        fault = self._fault(model, facts, request, sent, usage)
        self._previously_sent = sent
        if fault is None:
            return None
        kind, text = fault
        if kind in self._warned:
            return None
        self._warned.add(kind)
        return text

    def _fault(
        self, model: Model, facts: ServerFacts, request: Request, sent: int, usage: Usage
    ) -> tuple[str, str] | None:
        """Return the kind of fault that the count shows, and the warning for it."""
        window = model.traits.context_window
        if window and usage.input_tokens > window:
            return "overfull", (
                f"{model} counted {usage.input_tokens:,} input tokens, more than its window of "
                f"{window:,}, and may have dropped some. If the window is larger, "
                f"set contextWindow for it in the settings."
            )
        is_own = is_self_hosted(model)
        if str(model) == _DROPS_TOOLS_BY_DESIGN or not (is_own or model.api == "chat"):
            return None

        read = _tokens_read(usage, sent)
        counts = f"{model} read {read:,} tokens of about {sent:,} sent"
        tools_dropped = f"{counts}, so it probably never saw its tools. {facts.tools_fix}"
        if request.tools and facts.supports_tools is False and read < sent:
            return "tools", tools_dropped

        share, margin = _SELF_HOSTED_LIMITS if is_own else _VENDOR_LIMITS
        missing = sent - read
        if read >= share * sent or missing < margin:
            self._has_read_tools |= bool(request.tools)
            return None
        if read < _SMALLEST_TRUE_COUNT:
            return None
        truncated = f"{counts}, so the prompt was probably truncated. {facts.window_fix(model)}"
        true_window = facts.window or window
        if true_window and sent > true_window:
            return "window", truncated
        if self._previously_sent and read < _TOLERANCE * (sent - self._previously_sent):
            return None  # Some servers count only what is new since the request that they cached.

        tools = tool_tokens(request.tools) if is_own and not self._has_read_tools else 0
        may_lack_tools = read < tools or missing < _TOLERANCE * tools
        surely_fits = facts.window is not None and _TOLERANCE * sent < facts.window
        may_be_truncated = read >= _SMALLEST_WINDOW and not surely_fits
        if may_lack_tools and may_be_truncated:
            return "window", f"{truncated} Or else it never saw its tools. {facts.tools_fix}"
        if may_lack_tools:
            return "tools", tools_dropped
        return ("window", truncated) if may_be_truncated else None


def _tokens_read(usage: Usage, sent: int) -> int:
    """Return the count with or without the cached tokens, whichever is nearer to the estimate.

    The count should include cached tokens, but some servers report them beside it instead.
    """
    readings = (usage.input_tokens, usage.input_tokens + usage.cache_read_tokens)
    return min(readings, key=lambda tokens: abs(sent - tokens))
