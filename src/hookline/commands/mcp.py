"""Implements `/mcp` and `/powers`, and runs the prompts of MCP servers."""

import asyncio
import shlex

from hookline.conversation import powers
from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError, ToolError, did_you_mean
from hookline.core.events import Outcome
from hookline.core.files import absolute_path, short_path
from hookline.core.text import columns, first_words, one_line
from hookline.workspace.mcp_servers import address_of, state_of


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


async def server_prompts(conversation: Conversation) -> list[tuple[str, str, str]]:
    """Return the name, argument names and description of each MCP server's prompts."""
    toolbox = conversation.active.toolbox
    await toolbox.settle()
    return [
        (
            f"{name}/{p.name}",
            " ".join(a.name for a in p.arguments or ()),
            one_line(p.description or ""),
        )
        for name, connection in toolbox.connections.items()
        for p in connection.prompts
    ]


async def run_server_prompt(
    conversation: Conversation, name: str, names: str, given: str
) -> Outcome:
    """Run an MCP server's prompt, with arguments given in order or as NAME=VALUE."""
    server, _, prompt = name.partition("/")
    connection = conversation.active.toolbox.connections[server]
    try:
        words, keys = shlex.split(given), names.split()
        named = dict(
            word.split("=", 1) for word in words if word.partition("=")[0] in keys and "=" in word
        )
        rest = [word for word in words if word.partition("=")[0] not in named]
        values = dict(zip((key for key in keys if key not in named), rest, strict=False)) | named
        text = await connection.requests.prompt(prompt, values)
    except (ToolError, ValueError) as error:
        raise HooklineError(str(error)) from None
    conversation.begin(f"/prompts get {name}")
    conversation.note(text)  # A server wrote it, so an `@path` in it attaches nothing.
    return await conversation.send(f"Follow the prompt {name} above.")


async def powers_command(conversation: Conversation, arguments: str) -> str:
    verb, name = first_words(arguments)
    try:
        if verb == "install" and name:
            source = absolute_path(name.strip("\"'"), conversation.workspace.homes.root)
            power = await powers.install(conversation, source)
            servers = (f"  Once active, it starts: {address_of(s)}" for s in power.servers.values())
            return "\n".join((f"Installed {power.name} in {short_path(power.folder)}.", *servers))
        if verb == "uninstall" and name:
            await powers.uninstall(conversation, name)
            return f"Uninstalled {name}."
    except OSError as error:
        raise HooklineError(f"That failed: {error}.") from None
    if verb == "activate" and name:
        return f"{name} is active. {await powers.activate(conversation, name)}".strip()
    if verb not in ("", "list"):
        raise HooklineError(
            "Use /powers, alone or with install FOLDER, uninstall NAME or activate NAME."
        )
    installed = conversation.workspace.folder.powers.values()
    table = columns((power.name, one_line(power.description, 100)) for power in installed)
    return table or "There is no power. Add one with '/powers install FOLDER'."
