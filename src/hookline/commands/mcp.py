"""Implements `/mcp`."""

import asyncio

from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError, ToolError, did_you_mean
from hookline.core.text import columns, first_words
from hookline.workspace.mcp_servers import state_of


async def mcp_command(conversation: Conversation, arguments: str) -> str:
    verb, name = first_words(arguments)
    if verb == "resources":
        return await _resources(conversation)
    if verb == "reload":
        await conversation.agent_switch.reread_servers()
    toolbox = conversation.active.toolbox
    if verb not in ("", "list", "reload"):
        if verb not in ("restart", "auth", "logout"):
            raise HooklineError(
                "Use /mcp with reload, resources, restart, auth or logout. "
                "See also 'hookline mcp --help'."
            )
        if name not in toolbox.connections:
            raise HooklineError(
                f"This agent has no server '{name}'.{did_you_mean(name, toolbox.connections)}"
            )
        if verb == "logout":
            return await _sign_out(conversation, name)
        await toolbox.restart(name)
    await toolbox.settle()
    await asyncio.gather(*(connection.check() for connection in toolbox.connections.values()))
    rows = [
        (name, state_of(c), str(toolbox.entry_of(name).server.place))
        for name, c in toolbox.connections.items()
    ]
    return columns(rows) or "This agent has no MCP server. Add one with 'hookline mcp add'."


async def _resources(conversation: Conversation) -> str:
    """List each server's first page of resources, as they would be mentioned."""
    toolbox, lines = conversation.active.toolbox, []
    await toolbox.settle()
    for name, connection in toolbox.servers_with_resources().items():
        try:
            listed = (await connection.requests.list_resources(None)).splitlines()
        except ToolError as error:
            lines.append(str(error))
        else:
            lines += (line if line.startswith("[") else f"@{name}:{line}" for line in listed)
    return "\n".join(lines) or "None of this agent's MCP servers has a resource."


async def _sign_out(conversation: Conversation, name: str) -> str:
    connection = conversation.active.toolbox.connections[name]
    try:
        was_signed_in = bool(connection.launch.server.url) and await connection.requests.sign_out()
    except ToolError as error:
        raise HooklineError(str(error)) from None
    return f"Signed out of {name}." if was_signed_in else f"You were not signed in to {name}."
