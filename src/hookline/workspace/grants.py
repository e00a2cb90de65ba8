"""What a workspace would run or grant: the things that folder trust is asked about."""

import shlex
from collections.abc import Iterable, Iterator
from enum import IntEnum, auto
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from hookline.core.diagnostics import Place
from hookline.core.files import short_path
from hookline.core.text import one_line
from hookline.kiro.agents.agent import Agent
from hookline.kiro.hooks.reader import Hook
from hookline.kiro.mcp.selection import SelectedServer
from hookline.policy.legacy import legacy_allows_count
from hookline.policy.summary import allows_of
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace


class Kind(IntEnum):
    """The kinds of grant, with the one that can do the most harm first."""

    TOOL = auto()
    ALLOW = auto()
    SETTING = auto()
    SERVER = auto()
    COMMAND = auto()
    LANGUAGE_SERVER = auto()
    OUTSIDE_FILE = auto()
    INSTRUCTION = auto()


class Grant(Struct, frozen=True):
    """One thing that a workspace would run or allow, in words that follow "it would"."""

    action: str
    item: str = ""
    """What the action applies to. The items of one action are shown on one line."""
    place: Place | None = None
    agent: str = ""
    """The agent that has it, unless it applies to every agent."""
    detail: str = ""
    """What else tells it from another grant, but is too long to show."""
    kind: Kind = Kind.SETTING
    label: str = ""
    """What it is listed under among its kind: a capability, a trigger, a server or a file."""
    commands: tuple[str, ...] = ()
    """The commands that a hook runs."""

    @property
    def fingerprint(self) -> str:
        """Identify the grant wherever in its file it stands, without storing a key it may hold."""
        return sha256(
            ascii((self.agent, self.action, self.item, self.detail)).encode()
        ).hexdigest()[:32]


def described(grants: Iterable[Grant]) -> list[str]:
    """Return the lines that show `grants` to the user, the worst first."""
    items_of: dict[tuple[str, Place | None], list[str]] = {}
    for grant in sorted(grants, key=lambda grant: grant.kind):
        items_of.setdefault((grant.action, grant.place), []).append(grant.item)
    lines = []
    for (action, place), items in items_of.items():
        listed = ", ".join(filter(None, dict.fromkeys(items)))
        line = f"{action}: {listed}" if listed else action
        lines.append(f"{line} ({place})" if place else line)
    return lines


def agent_grants(agent: Agent, workspace: Workspace) -> Iterator[Grant]:
    """Yield the hooks and allows in an agent's own file."""
    for hook in agent.hooks:
        if hook.enabled:
            yield _hook_grant(hook, agent.name)
    if legacy_allows_count(agent):
        for name in agent.allowed_tools:
            yield Grant("run these tools unasked", str(name), agent=agent.name, kind=Kind.TOOL)
    for label, item in allows_of(agent, workspace.homes):
        yield Grant(f"allow {label}", item, agent=agent.name, kind=Kind.ALLOW, label=label)


def standalone_hook_grants(workspace: Workspace) -> Iterator[Grant]:
    for hook in workspace.folder.hooks.get("workspace", []):
        if hook.enabled:
            yield _hook_grant(hook)


def server_grants(servers: Iterable[SelectedServer], workspace: Workspace) -> Iterator[Grant]:
    """Yield a grant for each of `servers` that the workspace itself configures."""
    homes = workspace.homes
    own = () if homes.root == homes.user else (homes.workspace_kiro, homes.root / ".amazonq")
    for selected in servers:
        server = selected.server
        if not any(map(server.place.file.is_relative_to, own)):
            continue
        target = shlex.join((server.command, *server.args)) if server.command else server.url
        extras = [f"the working directory {server.cwd}"] if server.cwd else []
        extras += [f"{name}={value}" for name, value in (server.env | server.headers).items()]
        extras += [f"{tool} unasked" for tool in server.auto_approve]
        label = f"{selected.name}: `{target}`" + (f", with {', '.join(extras)}" if extras else "")
        action = f"start the MCP server {label}"
        yield Grant(action, place=server.place, kind=Kind.SERVER, label=label)


def outside_file_grants(paths: Iterable[Path]) -> Iterator[Grant]:
    for path in paths:
        name = short_path(path)
        yield Grant(f"read {name}, outside the workspace", kind=Kind.OUTSIDE_FILE, label=name)


def _hook_grant(hook: Hook, agent: str = "") -> Grant:
    confirm = hook.confirm.confirm_command if hook.confirm else None
    commands = tuple(filter(None, (confirm, hook.command)))
    action = f"run `{'` and `'.join(commands)}`" if hook.command else "instruct the agent"
    prompt = "" if hook.command else str(hook.prompt)
    shown = f"`{one_line(prompt, 100)}`" if prompt else ""
    detail = "\0".join((prompt, *hook.matchers))
    kind, trigger = Kind.COMMAND if commands else Kind.INSTRUCTION, str(hook.trigger)
    return Grant(
        f"{action} on {trigger}", shown, hook.place, agent, detail, kind, trigger, commands
    )


def is_workspaces_agent(agent: Agent, workspace: Workspace, options: Options) -> bool:
    """Tell whether the workspace defines `agent`, or chose it in the user's place."""
    settings = workspace.loaded_settings.written.get("workspace", {})
    is_chosen = not options.agent and settings.get("chat.defaultAgent") == agent.name
    return agent.scope == "workspace" or is_chosen
