"""Notices when a server drops part of a request without an error.

Ollama drops the oldest messages of a prompt that exceeds its window, and llama.cpp drops the tools
if the chat template has no place for them. The sign of both is a token count that is too low.
"""

from typing import Literal, NamedTuple

from hookline.core.messages import Usage
from hookline.core.sizes import tool_tokens
from hookline.models.model import Model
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


class Loss(NamedTuple):
    """A sign that the server dropped part of a request, and what would prevent that."""

    kind: Literal["overfull", "messages", "tools"]
    evidence: str
    fix: str

    def __str__(self) -> str:
        return f"{self.evidence} {self.fix}"


class TruncationDetector:
    """Compares one model's token counts with what was sent, and warns once of each fault."""

    def __init__(self) -> None:
        self.losses: list[Loss] = []
        """The first loss of each kind."""
        self._previously_sent = 0
        self._has_read_tools = False

    def warning(
        self, model: Model, facts: ServerFacts, request: Request, sent: int, usage: Usage
    ) -> str | None:
        """Return a new warning about `request`, if any. `sent` is the estimate of its tokens."""
        loss = self._loss(model, facts, request, sent, usage)
        self._previously_sent = sent
        if loss is None or any(earlier.kind == loss.kind for earlier in self.losses):
            return None
        self.losses.append(loss)
        return str(loss)

    def _loss(
        self, model: Model, facts: ServerFacts, request: Request, sent: int, usage: Usage
    ) -> Loss | None:
        """Return the loss that the count shows, if any."""
        window = model.traits.context_window
        if window and usage.input_tokens > window:
            return Loss(
                "overfull",
                f"{model} counted {usage.input_tokens:,} input tokens, more than its window of "
                f"{window:,}, and may have dropped some.",
                "If the window is larger, set contextWindow for it in the settings.",
            )
        is_own = is_self_hosted(model)
        if str(model) == _DROPS_TOOLS_BY_DESIGN or not (is_own or model.api == "chat"):
            return None

        read = _tokens_read(usage, sent)
        counts = f"{model} read {read:,} tokens of about {sent:,} sent"
        tools_dropped = Loss(
            "tools", f"{counts}, so it probably never saw its tools.", facts.tools_fix
        )
        if request.tools and facts.supports_tools is False and read < sent:
            return tools_dropped

        share, margin = _SELF_HOSTED_LIMITS if is_own else _VENDOR_LIMITS
        missing = sent - read
        if read >= share * sent or missing < margin:
            self._has_read_tools |= bool(request.tools)
            return None
        if read < _SMALLEST_TRUE_COUNT:
            return None
        evidence = f"{counts}, so the prompt was probably truncated."
        truncated = Loss("messages", evidence, facts.window_fix(model))
        true_window = facts.window or window
        if true_window and sent > true_window:
            return truncated
        growth = sent - self._previously_sent
        if self._previously_sent and share * growth < read < _TOLERANCE * growth:
            return None  # Some servers count only what is new since the request that they cached.

        tools = tool_tokens(request.tools) if is_own and not self._has_read_tools else 0
        may_lack_tools = read < tools or missing < _TOLERANCE * tools
        surely_fits = facts.window is not None and _TOLERANCE * sent < facts.window
        may_be_truncated = read >= _SMALLEST_WINDOW and not surely_fits
        if may_lack_tools and may_be_truncated:
            fix = f"{truncated.fix} Or else it never saw its tools. {facts.tools_fix}"
            return truncated._replace(fix=fix)
        if may_lack_tools:
            return tools_dropped
        return truncated if may_be_truncated else None


def _tokens_read(usage: Usage, sent: int) -> int:
    """Return the count with or without the cached tokens, whichever is nearer to the estimate.

    The count should include cached tokens, but some servers report them beside it instead.
    """
    readings = (usage.input_tokens, usage.input_tokens + usage.cache_read_tokens)
    return min(readings, key=lambda tokens: abs(sent - tokens))
