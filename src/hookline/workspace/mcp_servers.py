"""The MCP servers that are configured, and the state of those that run."""

import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from hookline.agent.calls.processes import ToolProcesses
from hookline.agent.toolbox import Toolbox
from hookline.core.diagnostics import Findings
from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.frontend import Frontend
from hookline.core.text import plural
from hookline.kiro.mcp.files import McpServer, read_mcp_file
from hookline.kiro.mcp.selection import SelectedServer
from hookline.tools.mcp.connection import Connection
from hookline.tools.mcp.launch import Launch, Wrap
from hookline.tools.mcp.pool import ServerPool
from hookline.workspace.grants import server_grants
from hookline.workspace.options import Options
from hookline.workspace.permissions import policy_for, trust_from
from hookline.workspace.trust import FolderTrust
from hookline.workspace.workspace import Agent, Workspace


class McpStartupError(HooklineError):
    """An MCP server failed to start under `--require-mcp-startup`."""

    exit_code = 3


def require_started(toolbox: Toolbox) -> None:
    if failed := [c for c in toolbox.connections.values() if c.state != "ready"]:
        causes = "; ".join(f"'{connection.name}': {connection.problem}" for connection in failed)
        raise McpStartupError(f"An MCP server is required, and did not start. {causes}.")


def state_of(connection: Connection) -> str:
    if connection.state != "ready":
        return f"{connection.state}: {connection.problem}".rstrip(": ")
    tools = plural(len(connection.tools), "tool")
    prompts = plural(len(connection.prompts), "prompt")
    doubt = f", but {connection.problem}" if connection.problem else ""
    return f"ready, with {tools} and {prompts}{doubt}"


def configured(workspace: Workspace) -> Iterator[tuple[str, str, McpServer]]:
    """Yield each server's scope or agent, its name and its entry, the default agent's first."""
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
    """Return a server's command or URL, without anything that may be a key."""
    if server.command:
        launch = Launch(server, {}, {}, Path(), Path())
        where = launch.without_secrets(shlex.join((server.command, *server.args)))
    else:
        where = re.sub(r"(?<=//)[^/?#]*@|(?<=[^/:])[/?#].*", "", server.url or "")
    return where + (" (disabled)" if server.disabled else "")


async def try_server(
    workspace: Workspace, name: str, options: Options, frontend: Frontend
) -> Connection:
    """Start a server, learn what it offers, and end it again."""
    entries = list(configured(workspace))
    if not (server := next((server for _, each, server in entries if each == name), None)):
        raise HooklineError(
            f"There is no MCP server '{name}'.{did_you_mean(name, (e[1] for e in entries))}"
        )
    if server.disabled:
        raise HooklineError(f"'{name}' is disabled, in {server.place}.")
    selected, settings = SelectedServer(name, server), workspace.settings
    trust = FolderTrust(workspace, options, frontend)
    await trust.require(lambda: list(server_grants([selected], workspace)))
    async with AsyncExitStack() as cleanup:
        startup_timeout = settings.mcp_headless_timeout / 1000
        servers = ServerPool(
            workspace.homes, workspace.environ, workspace.secrets, startup_timeout, frontend.show
        )
        wrap = _sandbox_wrap(workspace, options, frontend, cleanup)
        cleanup.push_async_callback(servers.close)
        await (connection := servers.connect(selected, None, "", wrap)).settled.wait()
        return connection


def _sandbox_wrap(
    workspace: Workspace, options: Options, frontend: Frontend, cleanup: AsyncExitStack
) -> Wrap | None:
    """Return what puts a server in the default agent's sandbox, if the files ask for that."""
    session = trust_from(options, workspace.folder.sandbox)
    if not session.sandboxes_servers:
        return None
    from hookline.sandbox.network.questions import HostQuestions
    from hookline.sandbox.sandbox import Sandbox

    questions = HostQuestions(frontend, lambda: False)
    sandbox = Sandbox(workspace.homes, workspace.environ, frontend.show, questions)
    cleanup.push_async_callback(sandbox.close)
    policy = policy_for(workspace, workspace.agent(), session, trusted=False)
    return partial(ToolProcesses(workspace.secrets, lambda: sandbox).wrap_server, policy)
