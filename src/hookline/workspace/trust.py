"""Folder trust: a workspace runs nothing, and grants nothing, until the user agrees."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from hookline.core.errors import HooklineError
from hookline.core.events import Frontend, Notice, Question
from hookline.core.files import short_path
from hookline.core.text import one_line
from hookline.kiro.agents.agent import Agent
from hookline.kiro.hooks.reader import Hook
from hookline.kiro.mcp.selection import Selected
from hookline.kiro.permissions.store import save_folder_trust
from hookline.models.choice import Model
from hookline.policy.summary import grants_of
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace

_LISTED_HEADLESS = 10


class FolderTrust:
    def __init__(self, workspace: Workspace, options: Options) -> None:
        self._workspace = workspace
        self._options = options
        saved = workspace.folder.permissions.get("workspace")
        self.granted = (
            options.trust_workspace
            or options.trust_all_tools
            or workspace.environ.get("HOOKLINE_TRUST_WORKSPACE") == "1"
            or bool(saved and saved.workspace_trusted)
        )

    def speaks_for_workspace(self, agent: Agent) -> bool:
        """Whether the workspace wrote the agent, or chose it for the user."""
        chosen = self._workspace.loaded_settings.written.get("workspace", {})
        by_setting = not self._options.agent and chosen.get("chat.defaultAgent") == agent.name
        return agent.scope == "workspace" or by_setting

    def needs(
        self,
        agent: Agent,
        model: Model | None,
        outside: Iterable[Path],
        servers: Sequence[Selected],
    ) -> list[str]:
        """What the workspace would run or grant in this run, in words that follow "would"."""
        is_its_agent = self.speaks_for_workspace(agent)
        standalone = self._workspace.folder.hooks.get("workspace", [])
        hooks = [*agent.hooks, *standalone] if is_its_agent else standalone
        return [
            *(self._model_needs(agent, model) if model else ()),
            *(_hook_need(hook) for hook in hooks if hook.enabled),
            *server_needs(servers, self._workspace),
            *(grants_of(agent, self._workspace.homes) if is_its_agent else ()),
            *(f"read {short_path(path)}, outside the workspace" for path in outside),
        ]

    def _model_needs(self, agent: Agent, model: Model) -> Iterator[str]:
        """Source must not go to a provider, nor a download start, on a workspace's word."""
        models, from_settings = self._workspace.models, self._workspace.loaded_settings
        wishes = [agent.file.model, from_settings.workspace_model]
        own = [] if self.speaks_for_workspace(agent) else wishes[:1]
        harmless = [w for w in wishes if w and (w in own or not models.names_provider(w))]
        with suppress(HooklineError):
            usual, _ = models.choose(self._options.model, *harmless)
            if usual.provider == model.provider and (usual == model or model.provider != "local"):
                return
        yield f"use the model {model}"

    async def require(self, needs: Sequence[str], frontend: Frontend) -> None:
        """Raises `HooklineError` unless the user trusts the folder, now or from before."""
        if self.granted or not needs:
            return
        homes = self._workspace.homes
        if not frontend.can_ask:
            listed = "".join(f"\n  {one_line(need)}" for need in needs[:_LISTED_HEADLESS])
            more = "\n  and more" if len(needs) > _LISTED_HEADLESS else ""
            raise HooklineError(
                f"This folder is not trusted, and its configuration would:{listed}{more}\n"
                "If you trust it, add --trust-workspace or set HOOKLINE_TRUST_WORKSPACE=1."
            )
        options = ("Trust it, and remember that", "Trust it for this session", "Do not trust it")
        text = f"Do you trust {homes.root}? Its configuration would:"
        answer = await frontend.choose(Question(text, options, tuple(needs)))
        if answer not in (0, 1):
            raise HooklineError("The folder is not trusted, so nothing of it was started.")
        self.granted = True
        if answer == 0 and homes.root != homes.user:
            path = short_path(save_folder_trust(homes))
            frontend.show(Notice(f"Saved as workspaceTrusted in {path}.", "info"))


def _hook_need(hook: Hook) -> str:
    commands = filter(None, (hook.confirm.confirm_command if hook.confirm else None, hook.command))
    action = f"run `{'` and `'.join(commands)}`" if hook.command else "instruct the agent"
    return f"{action} on {hook.trigger} ({hook.place})"


def server_needs(servers: Iterable[Selected], workspace: Workspace) -> Iterator[str]:
    """Of those that the workspace itself configures."""
    homes = workspace.homes
    own = () if homes.root == homes.user else (homes.workspace_kiro, homes.root / ".amazonq")
    for selected in servers:
        server = selected.server
        if any(map(server.place.file.is_relative_to, own)):
            target = shlex.join((server.command, *server.args)) if server.command else server.url
            given = (f"{name}={value}" for name, value in (server.env | server.headers).items())
            folder = [f"the working directory {server.cwd}"] if server.cwd else []
            extras = (*folder, *given, *(f"{tool} unasked" for tool in server.auto_approve))
            more = f", with {', '.join(extras)}" if extras else ""
            yield f"start the MCP server {selected.name}: `{target}`{more} ({server.place})"
