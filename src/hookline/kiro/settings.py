"""Kiro's flat settings, and Hookline's additions, layered from three files."""

from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, field

from hookline.core.diagnostics import Findings
from hookline.kiro.homes import Homes
from hookline.kiro.json_editor import rewrite, with_key
from hookline.kiro.json_reader import parse_json
from hookline.kiro.model_settings import ProviderSettings, Traits
from hookline.kiro.nodes import read_source
from hookline.kiro.shapes import RESTRICTS, Shape, Sourced, read_shape

Seconds = Annotated[float, Meta(ge=0.001)]


class Settings(Shape, kw_only=True):
    default_model: Sourced | None = field(name="chat.defaultModel", default=None)
    # Skipping a mistyped provider could send source code to the preset's address instead.
    providers: Annotated[dict[str, ProviderSettings], RESTRICTS] = field(default_factory=dict)
    models: dict[str, Traits] = field(default_factory=dict)
    model_aliases: dict[str, str] = field(default_factory=dict)
    reply_timeout: Seconds = field(name="api.timeout", default=3600)
    idle_notice: Seconds = field(name="api.streamIdleSoftTimeout", default=60)
    idle_timeout: Seconds = field(name="api.streamIdleHardTimeout", default=300)
    max_retries: Annotated[int, Meta(ge=0, le=100)] = field(name="api.maxRetries", default=3)


def own_settings_file(homes: Homes) -> Path:
    return homes.hookline / "settings.json"


def load_settings(homes: Homes, findings: Findings) -> Settings:
    """Later files win, key by key. Raises `ConfigError` if one cannot be parsed."""
    values: dict[str, Any] = {}
    for path in (homes.kiro / "settings" / "cli.json", own_settings_file(homes)):
        if path.exists():
            document = parse_json(read_source(path), path, findings)
            layer = read_shape(Settings, document, findings) or Settings()
            values |= {name: getattr(layer, name) for name in layer.written}
    return Settings(**values)


def save_setting(path: Path, key: str, value: object) -> None:
    rewrite(path, lambda text: with_key(text, path, key, value))
