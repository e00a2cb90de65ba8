"""Declares the settings that describe a model server and its models."""

from typing import Annotated, Any, ClassVar, Literal, get_args

from msgspec import Meta, field

from hookline.kiro.syntax.shapes import Shape

Api = Literal["anthropic", "responses", "chat", "bedrock"]
Effort = Literal["low", "medium", "high", "xhigh", "max"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)
Count = Annotated[int, Meta(ge=1)]
Dollars = Annotated[float, Meta(ge=0)]


class Price(Shape, kw_only=True):
    """What a model costs, in dollars for a million tokens. A cache's prices default to `input`."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class Traits(Shape, kw_only=True):
    """What a model can do and which request format its server expects. See docs/models.md."""

    context_window: Count | None = None
    max_output_tokens: Count | None = None
    temperature: float | None = None
    price: Price | None = None
    images: bool = True
    apply_patch: bool = False
    typed_properties: bool = False
    parallel_requests: Count = 16
    window_setting: str = "the server's context size"

    reasoning: Literal["none", "effort", "adaptive", "budget", "template", "openrouter"] = "effort"
    efforts: tuple[Effort, ...] = ("low", "medium", "high")
    effort_with_tools: Literal["any", "unset", "none"] = "any"
    summarize_thinking: bool = False
    bound_thinking: bool = False
    reasoning_summary: bool = True
    always_send_reasoning: bool = False
    unsigned_call_signature: str | None = None

    region: str | None = None
    profile: str | None = None
    base_model: str | None = None
    send_result_status: bool = True
    images_in_results: bool = True

    cache_markers: bool = False
    cache_key: bool = False
    cache_options: bool = False
    cache_retention: Literal["1h", "24h"] | None = None

    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    system_role: Literal["system", "developer"] = "system"
    call_ids: Literal["standard", "mistral"] = "standard"
    send_store: bool = False
    send_strict: bool = False
    send_stream_options: bool = True
    send_usage_include: bool = False
    send_empty_content: bool = False
    name_results: bool = False
    reply_after_results: bool = False


class EffortSection(Shape, kw_only=True):
    """A part of a model's defaults that may hold an effort, among values that only Kiro uses."""

    extensible: ClassVar[bool] = True

    effort: Effort | None = None


class ModelDefaults(EffortSection, kw_only=True):
    """One model's entry in `chat.modelDefaults`, which follows the vendor's request format."""

    output_config: EffortSection | None = field(name="output_config", default=None)
    reasoning: EffortSection | None = None

    @property
    def level(self) -> Effort | None:
        """Return the reasoning effort, from whichever section sets it."""
        for section in (self.output_config, self.reasoning):
            if section and section.effort:
                return section.effort
        return self.effort


class ProviderSettings(Traits, kw_only=True):
    """The settings of one model server. Its traits apply to all of its models."""

    api: Api | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    api_key_command: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    extra_body: dict[str, Any] = field(default_factory=dict)
