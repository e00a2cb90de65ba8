"""Reading and changing single settings."""

import json
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec

from hookline.core.diagnostics import Findings
from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.secrets import MASK
from hookline.kiro.settings.files import KEYS, USER_ONLY, Layer, Settings, settings_files
from hookline.kiro.syntax.json_editor import rewrite, with_key, without_key
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.keywords import keyword
from hookline.kiro.syntax.shape_reader import read_shape
from hookline.workspace.workspace import Workspace


class SettingsEditor:
    """Reads and changes settings: in the workspace's file with `in_workspace`, else in ours."""

    def __init__(self, workspace: Workspace, *, in_workspace: bool = False) -> None:
        self._workspace = workspace
        files = settings_files(workspace.homes)
        if in_workspace and "workspace" not in files:
            raise HooklineError("The home folder has no workspace settings; they are the global.")
        self._layers: tuple[Layer, ...] = ("workspace",) if in_workspace else ("kiro", "global")
        self._files = files
        self._writer = workspace.homes.writer
        self.path = files[self._layers[-1]]

    def values(self, *, only_mine: bool = False) -> dict[str, tuple[Any, str]]:
        """Return each key's value, and whether it is `global` or from the `workspace`."""
        self._workspace.require_settings()
        secrets = self._workspace.models.providers.possible_secrets()
        return {
            key: (_masked(value, secrets), "workspace" if layer == "workspace" else "global")
            for layer, written in self._workspace.loaded_settings.written.items()
            if layer in self._layers or not only_mine
            for key, value in written.items()
        }

    @staticmethod
    def defaults() -> dict[str, Any]:
        defaults: dict[str, Any] = msgspec.to_builtins(Settings())
        return defaults

    @staticmethod
    def require_known(key: str) -> None:
        if key not in KEYS.values() and not any(fnmatchcase(key, k) for k in Settings.ignored_keys):
            hint = did_you_mean(key, [*KEYS.values(), *Settings.ignored_keys])
            raise HooklineError(f"There is no setting '{key}'.{hint} See 'settings list --all'.")

    def set(self, key: str, text: str) -> Path:
        """Save a setting, reading `text` as JSON if that suits it and otherwise as plain text."""
        self.require_known(key)
        if key in USER_ONLY and "workspace" in self._layers:
            raise HooklineError(f"A workspace cannot set '{key}'. Leave out --workspace.")
        if MASK in text:
            raise HooklineError(
                f"The value holds {MASK} in place of a secret. Use 'settings open'."
            )
        readings: list[Any] = [text]
        with suppress(ValueError, RecursionError):
            readings.insert(0, json.loads(text))
        readings = [_respelled(key, value) for value in readings]
        problems = [self._problem(key, value) for value in readings]
        if all(problems):
            raise HooklineError(problems[0])
        value = readings[problems.index("")]
        rewrite(self.path, lambda old: with_key(old, self.path, key, value), self._writer)
        return self.path

    def delete(self, key: str) -> list[Path]:
        written = self._workspace.loaded_settings.written
        paths = [self._files[layer] for layer in self._layers if key in written.get(layer, {})]
        if not paths:
            self._workspace.require_settings()
            scope = "in the workspace" if "workspace" in self._layers else "globally"
            raise HooklineError(f"'{key}' is not set {scope}.")
        for path in paths:
            rewrite(path, partial(without_key, path=path, key=key), self._writer)
        return paths

    def _problem(self, key: str, value: Any) -> str:
        findings = Findings()
        with findings.catching():
            read_shape(
                Settings, parse_json(json.dumps({key: value}), self.path, findings), findings
            )
        if not findings:
            return ""
        first = findings[0]
        return first.message if first.code == "wrong-type" else f"{first.message} {first.fix}"


def _respelled(key: str, value: Any) -> Any:
    """Return the choice that `value` spells in another letter case, or else `value` itself."""
    for field in msgspec.structs.fields(Settings):
        if field.encode_name == key and get_origin(field.type) is Literal:
            return keyword(value, get_args(field.type)) if isinstance(value, str) else value
    return value


def _masked(value: Any, secrets: set[str]) -> Any:
    """Return a setting's value with each secret masked, wherever it stands as a word of its own."""
    if isinstance(value, dict):
        return {name: _masked(member, secrets) for name, member in value.items()}
    if isinstance(value, list):
        return [_masked(item, secrets) for item in value]
    if isinstance(value, str):
        for secret in sorted(secrets, key=len, reverse=True):
            value = re.sub(rf"(?<![\w./:-]){re.escape(secret)}(?![\w./:-])", MASK, value)
    return value
