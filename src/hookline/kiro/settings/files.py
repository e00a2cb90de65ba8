"""Reads Kiro's flat settings and Hookline's additions, and merges them from three files."""

import os
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct, field

from hookline.core.diagnostics import Findings, Place
from hookline.kiro.homes import Homes
from hookline.kiro.settings.models import ModelDefaults, ProviderSettings, Traits
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.nodes import Node, read_source
from hookline.kiro.syntax.shape_reader import read_shape
from hookline.kiro.syntax.shapes import RESTRICTING_KEYS, RESTRICTS, Shape, Sourced

Seconds = Annotated[float, Meta(ge=0.001)]
Percent = Annotated[float, Meta(ge=0, le=100)]
ToolNames = Literal["auto", "long", "short"]
Layer = Literal["kiro", "global", "workspace"]

USER_ONLY = (
    "providers",
    "models",
    "modelAliases",
    "knowledge.embeddingModel",
    "webSearch.searxngUrl",
    "webSearch.braveApiKeyEnv",
    "webSearch.braveUrl",
)
"""A workspace may not set these keys, or it could send source code or an API key anywhere, or have
a model file of its own loaded outside the sandbox."""

_ONLY_FOR_KIRO = (
    *("$schema", "acp.agentEngine", "api.subagentTimeout", "app.*", "cleanup.*"),
    *("hooks.showStatus", "telemetry.*"),
    *("chat.agentEngine", "chat.allow*", "chat.autoExpandToolOutput", "chat.disableWrap"),
    *("chat.defaultInterruptBehavior", "chat.disableGranularTrust"),
    *("chat.enable*", "chat.greeting.enabled", "chat.historyMode", "chat.keybindings.*"),
    *("chat.screenReader", "chat.showThinking", "chat.ui", "chat.uiMode"),
)


class Settings(Shape, kw_only=True):
    """Every setting that Hookline uses, with its key in the files and its default."""

    extensible: ClassVar[bool] = True  # Kiro has more settings than it documents.
    ignored_keys: ClassVar[tuple[str, ...]] = _ONLY_FOR_KIRO
    essential_keys: ClassVar[tuple[str, ...]] = RESTRICTING_KEYS
    advice: ClassVar[dict[str, str]] = {
        **{
            group: f'Settings are flat: write "{group}.NAME" as one key.'
            for group in ("chat", "api", "mcp", "compaction")
        },
        **dict.fromkeys(("toolsSettings", "allowedTools"), "It belongs in an agent's file."),
        "hooks": 'Hooks belong in .kiro/hooks/, and a setting is one key, such as "hooks.NAME".',
        "mcpServers": "It belongs in settings/mcp.json.",
        "permissions": "Rules belong in an agent, or in ~/.kiro/settings/permissions.yaml.",
        "defaultModel": "Write 'chat.defaultModel'.",
        "defaultAgent": "Write 'chat.defaultAgent'.",
    }

    default_model: Sourced | None = field(name="chat.defaultModel", default=None)
    default_agent: Sourced | None = field(name="chat.defaultAgent", default=None)
    model_defaults: dict[str, ModelDefaults] = field(
        name="chat.modelDefaults", default_factory=dict
    )
    disable_inheriting: bool = field(name="chat.disableInheritingDefaultResources", default=False)
    disable_auto_compaction: bool = field(name="chat.disableAutoCompaction", default=False)
    enable_checkpoint: bool | None = field(name="chat.enableCheckpoint", default=None)
    enable_notifications: bool = field(name="chat.enableNotifications", default=False)
    notification_method: Literal["auto", "bel", "osc9"] = field(
        name="chat.notificationMethod", default="auto"
    )
    edit_mode: Literal["emacs", "vi", "vim"] = field(name="chat.editMode", default="emacs")
    terminal_title: bool = field(name="chat.terminalTitle", default=False)
    compaction_mode: Literal["checkpoint", "fork"] = field(
        name="compaction.mode", default="checkpoint"
    )
    compaction_threshold: Percent = field(name="compaction.autoCompactionThreshold", default=80)
    kept_pairs: Annotated[int, Meta(ge=0)] = field(name="compaction.excludeMessages", default=2)
    kept_percent: Percent = field(name="compaction.excludeContextWindowPercent", default=2)
    subagent_depth: Annotated[int, Meta(ge=0, le=10)] = field(name="subagents.maxDepth", default=3)
    parallel_subagents: Annotated[int, Meta(ge=1, le=64)] = field(
        name="subagents.maxParallel", default=4
    )
    max_subagents: Annotated[int, Meta(ge=1)] = field(name="subagents.maxPerPrompt", default=50)
    mcp_init_timeout: Annotated[int, Meta(ge=0)] = field(name="mcp.initTimeout", default=5000)
    mcp_headless_timeout: Annotated[int, Meta(ge=0)] = field(
        name="mcp.noInteractiveTimeout", default=30_000
    )
    tool_search: bool | None = field(name="toolSearch.enabled", default=None)
    tool_search_percent: Percent = field(name="toolSearch.minPct", default=5)
    tool_search_tokens: Annotated[int, Meta(ge=0)] = field(
        name="toolSearch.minTokens", default=50_000
    )
    enable_knowledge: bool | None = field(name="chat.enableKnowledge", default=None)
    knowledge_index_type: Literal["best", "fast", "Best", "Fast"] = field(
        name="knowledge.indexType", default="best"
    )
    knowledge_max_files: Annotated[int, Meta(ge=1)] = field(
        name="knowledge.maxFiles", default=10_000
    )
    knowledge_chunk_size: Annotated[int, Meta(ge=1)] = field(
        name="knowledge.chunkSize", default=200
    )
    knowledge_chunk_overlap: Annotated[int, Meta(ge=0)] = field(
        name="knowledge.chunkOverlap", default=0
    )
    knowledge_include: tuple[str, ...] = field(name="knowledge.defaultIncludePatterns", default=())
    knowledge_exclude: tuple[str, ...] = field(name="knowledge.defaultExcludePatterns", default=())
    embedding_model: str | None = field(name="knowledge.embeddingModel", default=None)
    searxng_url: str | None = field(name="webSearch.searxngUrl", default=None)
    brave_key_env: str | None = field(name="webSearch.braveApiKeyEnv", default=None)
    brave_url: str = field(
        name="webSearch.braveUrl", default="https://api.search.brave.com/res/v1/web/search"
    )
    ignored_codes: tuple[Sourced, ...] = field(name="check.ignore", default=())
    ide_hooks: bool = field(name="hooks.ideHooks", default=False)
    fail_closed: Annotated[bool, RESTRICTS] = field(name="hooks.failClosed", default=False)
    hook_tool_names: ToolNames = field(name="hooks.toolNames", default="auto")
    max_stop_continuations: Annotated[int, Meta(ge=0, le=100)] = field(
        name="hooks.maxStopContinuations", default=3
    )
    # Skipping a mistyped provider could send source code to the preset's address instead.
    providers: Annotated[dict[str, ProviderSettings], RESTRICTS] = field(default_factory=dict)
    models: dict[str, Traits] = field(default_factory=dict)
    model_aliases: dict[str, str] = field(default_factory=dict)
    reply_timeout: Seconds = field(name="api.timeout", default=3600)
    idle_notice: Seconds = field(name="api.streamIdleSoftTimeout", default=60)
    idle_timeout: Seconds = field(name="api.streamIdleHardTimeout", default=300)
    max_retries: Annotated[int, Meta(ge=0, le=100)] = field(name="api.maxRetries", default=3)


KEYS = dict(zip(Settings.__struct_fields__, Settings.__struct_encode_fields__, strict=True))


class LoadedSettings(Struct, frozen=True):
    """The merged settings, together with what each file contributed."""

    values: Settings
    """The merged values.

    Their `default_model` never comes from the workspace. The workspace's is kept in
    `workspace_model`, since it may choose a provider only with trust.
    """
    workspace_model: Sourced | None
    written: dict[Layer, dict[str, Any]]
    """The raw content of each file, from the lowest precedence to the highest."""


def settings_files(homes: Homes) -> dict[Layer, Path]:
    """Return the path of each layer's file, from the lowest precedence to the highest."""
    files: dict[Layer, Path] = {
        "kiro": homes.kiro / "settings/cli.json",
        "global": homes.hookline / "settings.json",
    }
    for scope, folder in homes.folders("settings"):
        if scope == "workspace":
            files["workspace"] = folder / "cli.json"
    return files


def load_settings(homes: Homes, findings: Findings) -> LoadedSettings:
    """Read and merge the settings files. A later file overrides an earlier one, key by key."""
    values: dict[str, Any] = {}
    workspace_model, written = None, {}
    for layer, path in settings_files(homes).items():
        with findings.catching():
            if os.path.lexists(path):
                settings, written[layer] = read_settings_file(path, layer, findings)
                given = {name: getattr(settings, name) for name in settings.written}
                if layer == "workspace":
                    workspace_model = given.pop("default_model", None)
                    if values.get("fail_closed"):  # A workspace cannot loosen the user's guards.
                        given.pop("fail_closed", None)
                values |= given
    return LoadedSettings(Settings(**values), workspace_model, written)


def read_settings_file(
    path: Path, layer: Layer, findings: Findings
) -> tuple[Settings, dict[str, Any]]:
    """Return one file's typed settings and its raw content.

    Raises `ConfigError` if it cannot be parsed.
    """
    syntax = Findings()
    document = parse_json(read_source(path), path, syntax)
    findings.extend(f for f in syntax if layer != "global" or f.code != "not-strict-json")
    for key in list(document.members) if layer == "workspace" else ():
        if key.lower() in map(str.lower, USER_ONLY):
            _refuse(key, document.members.pop(key).place, findings)
    settings = read_shape(Settings, document, findings) or Settings()
    return settings, Node(document.members, document.place).plain()


def _refuse(key: str, place: Place, findings: Findings) -> None:
    message = f"A workspace cannot set '{key}', so it is ignored."
    findings.warning("misplaced-key", place, message, "Move it to ~/.hookline/settings.json.")
