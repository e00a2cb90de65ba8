"""Loads all the configuration that applies in one workspace, without running any of it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hookline.core.diagnostics import Findings
from hookline.core.files import real_path
from hookline.core.git import folders_above
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.lookup import load_agents
from hookline.kiro.discovery import files_under
from hookline.kiro.documents import load_prompts, load_skills, load_steering
from hookline.kiro.homes import Homes, Scope
from hookline.kiro.hooks.reader import Hook, read_hook_file
from hookline.kiro.mcp.files import McpServer, read_mcp_file
from hookline.kiro.permissions.store import STORED_SCOPES, load_permissions, permission_file
from hookline.kiro.powers import load_powers
from hookline.kiro.settings.sandbox import load_sandbox

if TYPE_CHECKING:
    from hookline.kiro.settings.lsp import LanguageServer

LSP_FILE = ".kiro/settings/lsp.json"


class KiroFolder:
    """A snapshot of the workspace's and the user's configuration, with the problems found in it."""

    def __init__(self, homes: Homes, *, ide_hooks: bool = False, v2_order: bool = False) -> None:
        self.homes = homes
        self.findings = Findings()
        self.agents = load_agents(homes, self.findings, v2_order=v2_order)
        self.steering = load_steering(homes, self.findings)
        self.skills = load_skills(homes, self.findings)
        self.prompts = load_prompts(homes, self.findings)

        self.mcp_servers = load_mcp_servers(homes, self.findings)
        self.language_servers = load_language_servers(homes, self.findings)
        """All that are configured. `ActiveAgent.language_servers` has those that may run."""
        self.powers = load_powers(homes, self.findings)

        self.sandbox = load_sandbox(homes, self.findings)
        self.permissions = load_permissions(homes, self.findings)
        self.permission_files = [permission_file(homes, scope) for scope in STORED_SCOPES]

        self.hooks: dict[Scope, list[Hook]] = {
            scope: load_hooks(folder, self.findings, ide_hooks)
            for scope, folder in homes.folders("hooks")
        }

    def hooks_of(self, agent: Agent) -> list[Hook]:
        """Return the agent's hooks, then the workspace's, then the global ones, as they run."""
        return [*agent.hooks, *(hook for hooks in self.hooks.values() for hook in hooks)]


def load_mcp_servers(homes: Homes, findings: Findings) -> dict[str, McpServer]:
    """Read both `mcp.json` files. The workspace's entries replace the user's of the same name."""
    servers: dict[str, McpServer] = {}
    for _, folder in reversed(homes.folders("settings")):
        with findings.catching():
            if os.path.lexists(folder / "mcp.json"):
                servers |= read_mcp_file(folder / "mcp.json", findings)
    return servers


def load_language_servers(homes: Homes, findings: Findings) -> list["LanguageServer"]:
    """Read both `lsp.json` files, and return the workspace's servers before the user's."""
    files: list[tuple[Path, Scope, Path | None]] = []
    if top := lsp_folder(homes):
        files.append((top / LSP_FILE, "workspace", None if top == homes.root else top))
    if os.path.lexists(users := homes.kiro / "settings/lsp.json"):
        files.append((users, "global", None))
    servers = []
    for path, scope, base in files:
        from hookline.kiro.settings.lsp import read_lsp_file

        with findings.catching():
            servers += read_lsp_file(path, scope, findings, base)
    return servers


def lsp_folder(homes: Homes) -> Path | None:
    """Return the nearest folder with an `lsp.json`, from the workspace up to its repository."""
    for folder in (homes.root, *reversed(folders_above(homes.root))):
        if os.path.lexists(folder / LSP_FILE) and real_path(folder / ".kiro") != homes.kiro:
            return folder
    return None


def load_hooks(folder: Path, findings: Findings, ide_hooks: bool) -> list[Hook]:
    """Read every hook file in a folder.

    Hooks in the IDE's older format are disabled unless `ide_hooks` is set. They are dropped if a
    file in the current format has the same name.
    """
    paths = files_under(folder, (".json", ".kiro.hook"), findings, depth=1)
    hooks = [hook for path in paths for hook in read_hook_file(path, findings, ide_hooks=ide_hooks)]
    current = {_stem(hook) for hook in hooks if not hook.from_ide}
    return [
        replace(hook, enabled=False) if hook.from_ide and not ide_hooks else hook
        for hook in hooks
        if not (hook.from_ide and _stem(hook) in current)
    ]


def _stem(hook: Hook) -> str:
    return hook.place.file.name.lower().removesuffix(".json").removesuffix(".kiro.hook")
