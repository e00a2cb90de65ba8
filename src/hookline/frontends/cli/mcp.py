"""Defines `hookline mcp`, which manages the configured MCP servers."""

import json
import re
from contextlib import suppress
from pathlib import Path

import click

from hookline.core.files import short_path
from hookline.core.text import Json, columns, one_line
from hookline.frontends.output import print_out

_SCOPES = click.Choice(["workspace", "global"])
_name = click.option("--name", required=True)
_scope = click.option("--scope", type=_SCOPES, default="workspace", show_default=True)
_agent = click.option("--agent", help="Use this agent's file, instead of mcp.json.")
_force = click.option("--force", is_flag=True, help="Replace an entry of the same name.")


@click.group()
def mcp() -> None:
    """Add, remove, list and try MCP servers."""


@mcp.command()
@_name
@click.option("--command", help="The program of a local server.")
@click.option("--args", multiple=True, help="One argument, or a JSON list of them.")
@click.option("--env", multiple=True, metavar="K=V,K=V")
@click.option("--url", help="The address of a remote server.")
@click.option("--timeout", type=click.IntRange(min=0), metavar="MS", help="For each request.")
@click.option("--disabled", is_flag=True)
@_scope
@_agent
@_force
def add(
    name: str,
    args: tuple[str, ...],
    env: tuple[str, ...],
    scope: str,
    agent: str | None,
    force: bool,
    **fields: object,
) -> None:
    """Add a server."""
    from hookline.workspace.mcp_entries import add_servers, file_for
    from hookline.workspace.workspace import Workspace

    if bool(fields["command"]) == bool(fields["url"]) or not re.fullmatch(r"\w[\w.-]*", name):
        raise click.UsageError("Give a plain --name, and either --command or --url.")
    pairs = [pair.partition("=") for text in env for pair in re.split(r",(?=\w+=)", text)]
    if not all(equals for _, equals, _ in pairs):
        raise click.UsageError("Write --env as NAME=VALUE.")
    entry: Json = {
        "command": fields["command"],
        "args": [word for given in args for word in _words(given)],
        "env": {key: value for key, _, value in pairs},
    }
    entry = {key: value for key, value in (entry | fields).items() if value}
    if fields["timeout"] == 0:  # This is not the default: it turns the limit off.
        entry["timeout"] = 0
    workspace = Workspace()
    path = file_for(workspace, scope, agent)
    add_servers(path, {name: entry}, workspace.homes.writer, force=force)
    print_out(f"Added {name} to {short_path(path)}.")


def _words(given: str) -> list[str]:
    """Return the arguments in one `--args` value, which may be a JSON list."""
    with suppress(ValueError):
        if given.startswith("["):
            return list(map(str, json.loads(given)))
    return [given]


@mcp.command()
@_name
@_scope
@_agent
def remove(name: str, scope: str, agent: str | None) -> None:
    """Remove a server."""
    from hookline.workspace.mcp_entries import file_for, remove_server
    from hookline.workspace.workspace import Workspace

    workspace = Workspace()
    path = file_for(workspace, scope, agent)
    remove_server(path, name, workspace.homes.writer)
    print_out(f"Removed {name} from {short_path(path)}.")


@mcp.command("list")
@click.argument("scope", type=_SCOPES, required=False)
def list_servers(scope: str | None) -> None:
    """List the servers that are configured, the strongest first. None is started."""
    from hookline.workspace.mcp_servers import address_of, configured
    from hookline.workspace.workspace import Workspace

    entries = (entry for entry in configured(Workspace()) if scope in (None, entry[0]))
    print_out(
        columns((name, where, address_of(server)) for where, name, server in entries)
        or "There is none."
    )


@mcp.command("import")
@click.option("--file", "source", type=Path, required=True)
@click.argument("scope", type=_SCOPES, default="workspace")
@_force
def import_servers(source: Path, scope: str, force: bool) -> None:
    """Copy the servers of another mcp.json."""
    from hookline.workspace.mcp_entries import add_servers, entries_in, file_for
    from hookline.workspace.workspace import Workspace

    workspace = Workspace()
    path = file_for(workspace, scope, None)
    entries = entries_in(source)
    add_servers(path, entries, workspace.homes.writer, force=force)
    print_out(f"Added {', '.join(entries)} to {short_path(path)}.")


@mcp.command()
@_name
@click.option("--trust-workspace", is_flag=True, help="Trust this folder for this run.")
def status(name: str, trust_workspace: bool) -> int:
    """Start a server, and show what it offers. Exits with 3 if it fails."""
    import asyncio

    from hookline.frontends.headless import Headless
    from hookline.workspace.mcp_servers import state_of, try_server
    from hookline.workspace.options import Options
    from hookline.workspace.workspace import Workspace

    options = Options(trust_workspace=trust_workspace)
    connection = asyncio.run(try_server(Workspace(), name, options, Headless()))
    print_out(f"{name} ({connection.launch.server.place}): {state_of(connection)}")
    if tools := [tool for tool in connection.tools if connection.launch.server.offers(tool.name)]:
        print_out(
            columns((f"  {tool.name}", one_line(tool.description or "", 80)) for tool in tools)
        )
    return 0 if connection.state == "ready" else 3
