"""MCP entries in files, and the state of running servers."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AsyncExitStack
from pathlib import Path

from hookline.agent.servers import Servers
from hookline.agent.toolbox import Toolbox
from hookline.api.agent_files import agent_file
from hookline.api.options import Options
from hookline.api.trust import FolderTrust, server_needs
from hookline.api.workspace import Agent, Workspace
from hookline.core.diagnostics import ConfigError, Findings, errors_in
from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.events import Frontend
from hookline.core.files import short_path
from hookline.core.text import Json, plural
from hookline.kiro.json_editor import rewrite, with_block, with_key, without_key
from hookline.kiro.json_reader import parse_json
from hookline.kiro.mcp_files import McpFile, McpServer, read_mcp_file
from hookline.kiro.mcp_selection import Selected
from hookline.kiro.nodes import read_source
from hookline.kiro.shapes import read_shape
from hookline.tools.mcp.connection import Connection
from hookline.tools.mcp.launch import Launch


class McpStartupError(HooklineError):
    exit_code = 3


def require_started(toolbox: Toolbox) -> None:
    if failed := [c for _, _, c in toolbox.connections.values() if c.state != "ready"]:
        causes = "; ".join(f"'{connection.name}': {connection.problem}" for connection in failed)
        raise McpStartupError(f"An MCP server is required, and did not start. {causes}.")


def state_of(connection: Connection) -> str:
    if connection.state != "ready":
        return f"{connection.state}: {connection.problem}".rstrip(": ")
    tools = plural(len(connection.tools), "tool")
    prompts = plural(len(connection.prompts), "prompt")
    return f"ready, with {tools} and {prompts}"


def file_for(workspace: Workspace, scope: str, agent: str | None) -> Path:
    if agent:
        if (path := agent_file(workspace, agent)).suffix.lower() != ".json":
            raise HooklineError(
                f"{short_path(path)} is Markdown. Use 'hookline agent edit {agent}'."
            )
        return path
    homes = workspace.homes
    return (homes.kiro if scope == "global" else homes.workspace_kiro) / "settings/mcp.json"


def add_servers(path: Path, entries: Mapping[str, Json], *, force: bool) -> None:
    def edited(text: str) -> str:
        existing = _entries(text, path)
        if not force and (taken := existing.keys() & entries.keys()):
            raise HooklineError(f"'{min(taken)}' is already in {short_path(path)}. Add --force.")
        return _with_entries(text, path, existing | dict(entries))

    rewrite(path, edited)


def remove_server(path: Path, name: str) -> None:
    def edited(text: str) -> str:
        if name not in (existing := _entries(text, path)):
            raise HooklineError(
                f"'{name}' is not in {short_path(path)}.{did_you_mean(name, existing)}"
            )
        return _with_entries(
            text, path, {key: entry for key, entry in existing.items() if key != name}
        )

    rewrite(path, edited)


def entries_in(path: Path) -> dict[str, Json]:
    findings = Findings()
    if not read_mcp_file(path, findings) or errors_in(findings):
        raise ConfigError(*findings) if findings else HooklineError(f"{path} has no mcpServers.")
    return _entries(read_source(path), path)


def servers_from(entries: Mapping[str, Mapping[str, object]]) -> dict[str, McpServer]:
    """Entries that a front end was given, and that no file holds."""
    document = parse_json(json.dumps({"mcpServers": entries}), Path("(the editor)"), Findings())
    return (read_shape(McpFile, document, Findings()) or McpFile()).mcp_servers


def configured(workspace: Workspace) -> Iterator[tuple[str, str, McpServer]]:
    """Each entry's scope or agent, its name and itself. The default agent's choice comes first."""
    agents = workspace.folder.agents
    default = [agent for name, agent in agents.items() if name == workspace.default_agent]
    yield from _of_agents(default)
    for scope, folder in workspace.homes.folders("settings"):
        if (folder / "mcp.json").exists():
            servers = read_mcp_file(folder / "mcp.json", Findings())
            yield from ((scope, name, server) for name, server in servers.items())
    yield from _of_agents(agent for agent in agents.values() if agent not in default)


def _of_agents(agents: Iterable[Agent]) -> Iterator[tuple[str, str, McpServer]]:
    for agent in agents:
        yield from ((f"agent {agent.name}", n, s) for n, s in agent.file.mcp_servers.items())


def address_of(server: McpServer) -> str:
    """Without what may be a key."""
    if server.command:
        launch = Launch(server, {}, {}, Path())
        where = launch.without_secrets(shlex.join((server.command, *server.args)))
    else:
        where = re.sub(r"(?<=//)[^/?#]*@|(?<=[^/:])[/?#].*", "", server.url or "")
    return where + " (disabled)" * server.disabled


async def try_server(
    workspace: Workspace, name: str, options: Options, frontend: Frontend
) -> Connection:
    """Start it, see what it offers, and end it."""
    entries = list(configured(workspace))
    if not (server := next((server for _, each, server in entries if each == name), None)):
        raise HooklineError(
            f"There is no MCP server '{name}'.{did_you_mean(name, (e[1] for e in entries))}"
        )
    if server.disabled:
        raise HooklineError(f"'{name}' is disabled, in {server.place}.")
    selected, settings = Selected(name, server), workspace.settings
    await FolderTrust(workspace, options).require(
        list(server_needs([selected], workspace)), frontend
    )
    async with AsyncExitStack() as cleanup:
        patience = settings.mcp_headless_timeout / 1000
        servers = Servers(
            workspace.homes, workspace.environ, workspace.secrets, patience, frontend.show
        )
        cleanup.push_async_callback(servers.close)
        await (connection := servers.connect(selected)).settled.wait()
        return connection


def _entries(text: str, path: Path) -> dict[str, Json]:
    node = parse_json(text, path, Findings()).members.get("mcpServers")
    return {name: entry.plain() for name, entry in (node.members if node else {}).items()}


def _with_entries(text: str, path: Path, entries: Mapping[str, Json]) -> str:
    """Entries that stay keep their comments."""
    text = text if text.strip() else '{\n  "mcpServers": {}\n}\n'
    node = parse_json(text, path, Findings()).members.get("mcpServers")
    if not node or not node.members:
        return with_block(text, path, "mcpServers", dict(entries))
    inner = text[slice(*node.span)]
    for name in node.members.keys() - entries.keys():
        inner = without_key(inner, path, name)
    for name, entry in entries.items():
        if name not in node.members or node.members[name].plain() != entry:
            inner = with_key(inner, path, name, entry)
    return text[: node.span[0]] + inner + text[node.span[1] :]
