"""Implements `/powers`."""

from hookline.conversation import powers
from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError
from hookline.core.files import absolute_path, short_path
from hookline.core.text import columns, first_words, one_line
from hookline.workspace.mcp_servers import address_of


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
