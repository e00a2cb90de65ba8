"""Lists what Hookline knows about particular providers and models.

The code for each wire format reads these traits, and never tests a model's name itself.
"""

from typing import Any

from msgspec import Struct

from hookline.kiro.settings.models import EFFORTS, Api

TraitValues = dict[str, Any]
"""Values for some of the fields of `Traits`, by field name."""


class Provider(Struct, frozen=True):
    """The built-in defaults for one provider: its API, address, key variables and traits."""

    api: Api
    base_url: str
    base_url_env: str | None = None
    key_envs: tuple[str, ...] = ()
    needs_key: bool = False
    default_model: str | None = None
    traits: TraitValues = {}
    vendor_traits: TraitValues = {}
    """Traits that apply only at the vendor's own address, since other servers may refuse them."""
    default_output_limit: int | None = None
    """The limit of one reply, if no trait sets it. A small window lowers it."""
    url_path: str = ""
    """The path that the address in `base_url_env` needs, and that people may leave out."""
    header_envs: dict[str, str] = {}
    """The variable that holds the value of each optional header."""
    header_lines_env: str = ""
    """The variable that holds any further headers, as `Name: value` lines."""
    opt_in: bool = False
    """Whether the preset has no effect until it is named as `PROVIDER:NAME`.

    Its key never selects it, and commands keep that key while another provider is in use. A user's
    entry with the same name and its own address replaces it.
    """

    @property
    def is_chosen_by_key(self) -> bool:
        """Whether having its key selects the provider when no model is named."""
        return self.needs_key and not self.opt_in


PROVIDERS = {
    "anthropic": Provider(
        "anthropic",
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        needs_key=True,
        default_model="claude-sonnet-5",
        header_lines_env="ANTHROPIC_CUSTOM_HEADERS",
    ),
    "openai": Provider(
        "responses",
        "https://api.openai.com/v1",
        "OPENAI_BASE_URL",
        ("OPENAI_API_KEY",),
        needs_key=True,
        default_model="gpt-5.6-sol",
        header_envs={"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"},
        vendor_traits={
            "cache_key": True,
            "max_tokens_field": "max_completion_tokens",
            "send_store": True,
            "system_role": "developer",
        },
    ),
    "openrouter": Provider(
        "chat",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_BASE_URL",
        ("OPENROUTER_API_KEY",),
        needs_key=True,
        default_model="anthropic/claude-sonnet-5",
        traits={"reasoning": "openrouter", "send_usage_include": True},
        # With no limit, OpenRouter reserves credit for 65,536 tokens and refuses a small balance.
        default_output_limit=16_384,
    ),
    "gemini": Provider(
        "chat",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        key_envs=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        needs_key=True,
        default_model="gemini-flash-latest",
        traits={
            "unsigned_call_signature": "skip_thought_signature_validator",
        },
    ),
    "ollama": Provider(
        "chat",
        "http://127.0.0.1:11434/v1",
        "OLLAMA_HOST",
        ("OLLAMA_API_KEY",),
        traits={
            "parallel_requests": 1,
            "reasoning": "none",
            "window_setting": "OLLAMA_CONTEXT_LENGTH on the server",
        },
    ),
    "deepseek": Provider(
        "chat",
        "https://api.deepseek.com/v1",
        key_envs=("DEEPSEEK_API_KEY",),
        needs_key=True,
        traits={"always_send_reasoning": True},
        opt_in=True,
    ),
    "mistral": Provider(
        "chat",
        "https://api.mistral.ai/v1",
        key_envs=("MISTRAL_API_KEY",),
        needs_key=True,
        traits={"call_ids": "mistral", "reply_after_results": True},
        opt_in=True,
    ),
    "groq": Provider(
        "chat",
        "https://api.groq.com/openai/v1",
        key_envs=("GROQ_API_KEY",),
        needs_key=True,
        opt_in=True,
    ),
    "xai": Provider(
        "chat",
        "https://api.x.ai/v1",
        key_envs=("XAI_API_KEY",),
        needs_key=True,
        opt_in=True,
    ),
    "lmstudio": Provider(
        "chat",
        "http://127.0.0.1:1234/v1",
        traits={
            "parallel_requests": 1,
            "reasoning": "none",
            "window_setting": "the model's context length in LM Studio",
        },
        opt_in=True,
    ),
    "azure": Provider(
        "responses",
        "",  # Each resource has an address of its own.
        "AZURE_OPENAI_ENDPOINT",
        ("AZURE_OPENAI_API_KEY",),
        needs_key=True,
        url_path="/openai/v1",
        opt_in=True,
    ),
    "bedrock": Provider(
        "bedrock",
        "https://bedrock-runtime.amazonaws.com",  # botocore finds the regional address.
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        ("AWS_BEARER_TOKEN_BEDROCK",),
        default_model="global.anthropic.claude-sonnet-5",
    ),
    "local": Provider(
        "chat",
        "http://127.0.0.1",  # The port is known once the server has started.
        default_model="default",
        traits={
            "images": False,
            "max_output_tokens": 8192,
            "parallel_requests": 1,
            "reasoning": "template",
        },
    ),
}

_BUDGET: TraitValues = {"reasoning": "budget", "efforts": EFFORTS}
_ADAPTIVE: TraitValues = {"reasoning": "adaptive", "efforts": ("low", "medium", "high", "max")}
_SUMMARIZED: TraitValues = {**_ADAPTIVE, "efforts": EFFORTS, "summarize_thinking": True}

# Every row whose pattern fits "API PROVIDER:NAME" applies, and later rows win.
MODELS: tuple[tuple[str, TraitValues], ...] = (
    (
        "^anthropic |^bedrock .*claude-([a-z]+-[4-9]|3-7)",
        {"cache_markers": True, "max_output_tokens": 8192, **_BUDGET},
    ),
    (r"^(anthropic|bedrock) .*claude-[a-z]+-[4-9]", {"max_output_tokens": 32_000}),
    (r"^(anthropic|bedrock) .*claude-[a-z]+-4[.-]6\b", _ADAPTIVE),
    (r"^(anthropic|bedrock) .*claude-[a-z]+-(4[.-][7-9]\b|[5-9])", _SUMMARIZED),
    (
        r"^(anthropic|bedrock) .*claude-([a-z]+-(5[.-][5-9]\b|[6-9])|(fable|mythos)-5[.-][1-4]\b)",
        {"bound_thinking": True, "max_output_tokens": 128_000},
    ),
    (" openrouter:anthropic/", {"cache_markers": True}),
    ("^chat (?!(local|ollama|lmstudio):)[^:]+:.*(?i:claude)", {"cache_markers": True}),
    (" openrouter:.*(claude-[a-z]+-[4-9]|gpt-[5-9])", {"max_output_tokens": 32_000}),
    # This ARN hides its model. If that is Claude, it stops at 4,096 tokens unless given a limit.
    ("^bedrock .*:application-inference-profile/", {"max_output_tokens": 8192}),
    (r"^bedrock .*\b(meta\.llama|mistral\.)", {"reply_after_results": True}),
    (r"^bedrock .*\bwriter\.", {"send_result_status": False}),
    (r"^bedrock .*\bqwen\.", {"images_in_results": False}),
    (r"[:/.](gpt-(4\.1|[5-9]|oss)|codex)", {"apply_patch": True}),
    ("(?i)kimi|moonshot", {"typed_properties": True}),
    ("[:/]gpt-4", {"reasoning": "none"}),
    # Past this size, GPT-5 refuses the input, and its successors charge double for it.
    ("[:/.]gpt-[5-9]", {"context_window": 272_000}),
    (r"[:/]gpt-(5\.[2-9]|[6-9])", {"efforts": ("low", "medium", "high", "xhigh")}),
    (r"[:/]gpt-5\.[45]", {"effort_with_tools": "unset"}),
    (
        r"[:/]gpt-(5\.[6-9]|[6-9])",
        {"efforts": EFFORTS, "effort_with_tools": "none", "cache_options": True},
    ),
    # A local window takes memory, so a file named after a hosted model must not get that size.
    (r"^\w+ local:", {"context_window": 32_768}),
    (" local:tiny$", {"context_window": 8192, "max_output_tokens": 256, "temperature": 0}),
)

# Models that have their maker's window on any server: (name pattern, the maker in the price table,
# the window of a model that the table lacks).
FAMILIES = (
    ("claude-", "anthropic", 200_000),
    (r"(?<![^/])(gpt-4|o[134])", "openai", 128_000),
    (r"(?<![^/])gemini-", "google", 1_000_000),
)

# How a Kiro model id is spelt at each provider that serves it: (id pattern, name). In the name,
# {id} is the id and {dashed} is the id with dashes for dots.
KIRO_IDS: dict[str, tuple[tuple[str, str], ...]] = {
    "anthropic": ((r"claude-[a-z]+-4", "{id}-0"), (r"claude-.*", "{dashed}")),
    "bedrock": (
        (r"claude-sonnet-4", "global.anthropic.{dashed}-20250514-v1:0"),
        (r"claude-sonnet-4\.5", "global.anthropic.{dashed}-20250929-v1:0"),
        (r"claude-haiku-4\.5", "global.anthropic.{dashed}-20251001-v1:0"),
        (r"claude-opus-4\.5", "global.anthropic.{dashed}-20251101-v1:0"),
        (r"claude-opus-4[.-]6", "global.anthropic.{dashed}-v1"),
        (r"claude-.*", "global.anthropic.{dashed}"),
    ),
    "openai": ((r"gpt-.*|o[134].*", "{id}"),),
    "gemini": ((r"gemini-.*", "{id}"),),
    "openrouter": (
        (r"claude-.*", "anthropic/{id}"),
        (r"gpt-.*", "openai/{id}"),
        (r"qwen.*", "qwen/{id}"),
        (r"minimax-.*", "minimax/{id}"),
        (r"glm-.*", "z-ai/{id}"),
        (r"deepseek-3\.2", "deepseek/deepseek-v3.2"),
    ),
}

# The versions of each Claude family that are still served, oldest first.
CLAUDE_VERSIONS = {
    "haiku": ("4.5", "5.5"),
    "sonnet": ("4.6", "5", "5.5", "5.6"),
    "opus": ("4.5", "4.6", "4.7", "4.8", "5", "5.5", "5.6"),
    "fable": ("5", "5.1", "5.2"),
}
RETIRED = ("anthropic:claude-sonnet-4-0", "anthropic:claude-sonnet-4-5")

# At OPENAI_BASE_URL, these models and hosts get the Responses API. Other servers often lack it.
RESPONSES_MODELS = r"(.*/)?(gpt-[5-9]|o[134]\b).*"
RESPONSES_HOSTS = (".openai.com", ".azure.com")


class Download(Struct, frozen=True):
    """A model file on Hugging Face that the `local` provider can download and run."""

    repo: str
    file: str
    size: str
    about: str


EMBEDDED = {
    "default": Download(
        "unsloth/Qwen3-4B-Instruct-2507-GGUF",
        "Qwen3-4B-Instruct-2507-Q4_K_M.gguf",
        "about 2.5 GB",
        "Qwen3 4B; needs about 8 GB of memory",
    ),
    "tiny": Download(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "model.safetensors",
        "270 MB",
        "SmolLM2 135M; far too small for real work",
    ),
}
