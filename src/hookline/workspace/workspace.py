"""A folder, with the configuration that applies in it."""

import os
from collections.abc import Mapping
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hookline.check.workspace import check_workspace
from hookline.core.diagnostics import ConfigError, Diagnostic, Findings, errors_in, in_order
from hookline.core.errors import HooklineError
from hookline.core.secrets import Secrets
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.lookup import DEFAULT_AGENT, UnusableAgentError, find_agent
from hookline.kiro.folder import KiroFolder, load_language_servers, load_mcp_servers
from hookline.kiro.homes import Homes
from hookline.kiro.hooks.reader import Dialect
from hookline.kiro.powers import load_powers
from hookline.kiro.settings.files import load_settings
from hookline.models.choice import ModelChooser, NoModelError

if TYPE_CHECKING:
    from hookline.models.offers import Offers

__all__ = ["Agent", "NoModelError", "Workspace"]


class Workspace:
    """One reading of a folder's configuration. It runs nothing, and never changes once read.

    Whatever is wrong with the files is in `findings`. To see later changes, make a new reading
    with `reread`; folder trust then judges that one again.
    """

    def __init__(self, root: Path | None = None, environ: Mapping[str, str] = os.environ) -> None:
        try:
            self.homes = Homes.find(root or Path.cwd(), environ)
        except FileNotFoundError:
            raise HooklineError("The current folder no longer exists. Change to another.") from None
        self.environ = environ
        self._v2_order = False
        self.settings_findings = Findings()
        self.loaded_settings = load_settings(self.homes, self.settings_findings)
        self.settings = self.loaded_settings.values
        self.models = ModelChooser(self.settings, self.environ)
        providers = self.models.providers
        key_variables = (*providers.key_variables(), self.settings.brave_key_env or "")
        self.secrets = Secrets(self.environ, key_variables, providers.declared_secrets())

    @cached_property
    def folder(self) -> KiroFolder:
        return KiroFolder(self.homes, ide_hooks=self.settings.ide_hooks, v2_order=self._v2_order)

    @cached_property
    def findings(self) -> list[Diagnostic]:
        found = check_workspace(self.folder, self.settings, self.environ)
        return in_order([*self.settings_findings, *found])

    def for_engine(self, engine: Dialect | None) -> "Workspace":
        """Return the workspace as `engine` reads it. Kiro 2.x prefers JSON to a Markdown twin."""
        if engine not in ("v1", "v2"):
            return self
        other = self.reread()
        other._v2_order = True
        return other

    def reread(self) -> "Workspace":
        """Return a new reading of the agents, hooks, rules and documents, with these settings."""
        other = copy(self)
        for name in ("folder", "findings"):
            vars(other).pop(name, None)
        return other

    def offers(self) -> "Offers":
        """Return what works out which models are set up."""
        from hookline.models.offers import Offers

        return Offers(self.settings, self.environ)

    def reread_powers(self) -> "Workspace":
        """Return this reading with the powers that are installed now."""
        other = self._with_own_folder()
        other.folder.powers = load_powers(self.homes, Findings())
        return other

    def reread_servers(self, findings: Findings) -> "Workspace":
        """Return this reading with the `mcp.json` files as they are now, or raise `ConfigError`."""
        other = self._with_own_folder()
        other.folder.mcp_servers = load_mcp_servers(self.homes, findings)
        if errors := errors_in(findings):
            raise ConfigError(*errors)
        return other

    def reread_language_servers(self, findings: Findings) -> "Workspace":
        """Return this reading with the `lsp.json` files as they are now, or raise `ConfigError`."""
        other = self._with_own_folder()
        other.folder.language_servers = load_language_servers(self.homes, findings)
        if errors := errors_in(findings):
            raise ConfigError(*errors)
        return other

    def _with_own_folder(self) -> "Workspace":
        """Return a copy whose `folder` can have a part replaced without changing this reading."""
        other = copy(self)
        other.folder = copy(self.folder)
        return other

    @property
    def default_agent(self) -> str:
        return str(self.settings.default_agent or DEFAULT_AGENT)

    @property
    def hook_errors(self) -> list[Diagnostic]:
        folders = [folder for _, folder in self.homes.folders("hooks")]
        errors = errors_in(self.findings)
        return [error for error in errors if any(map(error.place.file.is_relative_to, folders))]

    def require_settings(self) -> None:
        """Raise `ConfigError` if the settings cannot be used."""
        if errors := errors_in(self.settings_findings):
            raise ConfigError(*errors)

    def findings_of(self, agent: Agent) -> list[Diagnostic]:
        files = {definition.place.file for definition in agent.definitions}
        return [finding for finding in self.findings if finding.place.file in files]

    def agent(self, name: str | None = None) -> Agent:
        """Return the named agent, or the default one if no name is given.

        Raises `UnusableAgentError` if it is missing or broken. No other agent ever stands in.
        """
        self.require_settings()
        agent = find_agent(self.folder.agents, name or self.default_agent)
        if errors := errors_in(self.findings_of(agent)):
            causes = "".join(f"\n  {error}" for error in errors)
            raise UnusableAgentError(f"The agent '{agent.name}' cannot be used:{causes}")
        return agent
