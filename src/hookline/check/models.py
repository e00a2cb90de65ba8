"""Reports a model id or a provider that looks misspelt."""

import re

from hookline.core.diagnostics import Findings
from hookline.core.errors import closest, did_you_mean
from hookline.kiro.settings.files import Settings
from hookline.kiro.syntax.shapes import Sourced
from hookline.models.catalog import CLAUDE_VERSIONS, PROVIDERS

_KIRO_IDS = (
    *(f"claude-{family}-{each}" for family, served in CLAUDE_VERSIONS.items() for each in served),
    *("auto", "claude-sonnet-4", "claude-sonnet-4.5", "deepseek-3.2", "glm-5", "qwen3-coder-next"),
    *("gpt-5.6-sol", "gpt-5.6-terra", "gpt-5.6-luna", "minimax-m2.1", "minimax-m2.5"),
)
_PASSED_ON = re.compile(r"(gpt-|gemini-|o)\d.*")
"""This matches the ids that go to their maker as they are, and of which we have no full list."""


def check_model(model: Sourced, settings: Settings, findings: Findings) -> None:
    """Warn of a likely typo. Any other unknown id is a note, since it may be new or an alias."""
    if model in settings.model_aliases:
        return
    providers = [each.lower() for each in (*PROVIDERS, *settings.providers)]
    provider, colon, name = model.strip().lower().partition(":")
    if provider in providers:
        if provider == "anthropic" and (meant := _misspelt(_as_kiro_id(name))):
            fix = f"Did you mean 'anthropic:{meant.replace('.', '-')}'?"
            findings.warning("unknown-model", model.place, f"There is no model '{model}'.", fix)
    elif colon:
        hint = did_you_mean(provider, providers).strip()
        report = findings.warning if hint else findings.note
        fix = hint or "Define it under 'providers' in your settings."
        report("unknown-model", model.place, f"There is no provider '{provider}'.", fix)
    else:
        _check_bare_id(model, settings, findings)


def _check_bare_id(model: Sourced, settings: Settings, findings: Findings) -> None:
    name = _as_kiro_id(model.strip().lower())
    if name in _KIRO_IDS:
        return
    message = f"'{model}' is not a model id that Hookline knows."
    if meant := _misspelt(name) or closest(model, settings.model_aliases):
        findings.warning("unknown-model", model.place, message, f"Did you mean '{meant}'?")
    elif not _PASSED_ON.fullmatch(name):
        fix = "Check its spelling, or give it a meaning in 'modelAliases'."
        findings.note("unknown-model", model.place, message, fix)


def _as_kiro_id(name: str) -> str:
    """Drop a date or a window size from a model's name, and write its version with a dot."""
    name = re.sub(r"-(1m|latest|\d{8})$", "", name)
    return re.sub(r"(?<=\d)-(?=\d)", ".", name).removesuffix(".0")


def _misspelt(name: str) -> str | None:
    """Return the id that `name` is a typo for. Another version of a model is no typo."""
    if name in _KIRO_IDS:
        return None
    digits = re.findall(r"\d", name)
    return closest(name, [each for each in _KIRO_IDS if re.findall(r"\d", each) == digits])
