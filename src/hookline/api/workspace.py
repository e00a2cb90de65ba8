"""A folder, with the configuration that applies in it."""

import os
from collections.abc import Mapping
from pathlib import Path

from hookline.core.diagnostics import ConfigError, Findings, errors_in
from hookline.core.errors import HooklineError
from hookline.core.secrets import Secrets
from hookline.kiro.homes import Homes
from hookline.kiro.settings import load_settings, own_settings_file, save_setting
from hookline.models.choice import OFFERS, ModelChooser, NoModelError, Offer

__all__ = ["OFFERS", "NoModelError", "Offer", "Workspace"]


class Workspace:
    def __init__(self, root: Path | None = None, environ: Mapping[str, str] = os.environ) -> None:
        """Raises `ConfigError` if the settings cannot be used."""
        try:
            self.homes = Homes.find(root or Path.cwd(), environ)
        except FileNotFoundError:
            raise HooklineError("The current folder no longer exists. Change to another.") from None
        self.environ = environ
        self._load()

    def remember_model(self, model: str) -> Path:
        """Make `model` the default, and return the file that says so."""
        path = own_settings_file(self.homes)
        save_setting(path, "chat.defaultModel", model)
        self._load()
        return path

    def _load(self) -> None:
        self.findings = Findings()
        self.settings = load_settings(self.homes, self.findings)
        if errors := errors_in(self.findings):
            raise ConfigError(*errors)
        self.models = ModelChooser(self.settings, self.environ)
        self.secrets = Secrets(self.environ, self.models.key_variables())
