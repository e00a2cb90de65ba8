"""Installing, removing and activating powers at the user's request."""

from pathlib import Path

from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError, did_you_mean
from hookline.kiro.power_installer import install_power, uninstall_power
from hookline.kiro.powers import Power
from hookline.tools.session.powers import guidance_of


async def install(conversation: Conversation, source: Path) -> Power:
    power = install_power(source, conversation.workspace.homes)
    await conversation.agent_switch.reread_powers()
    return power


async def uninstall(conversation: Conversation, name: str) -> None:
    uninstall_power(_named(conversation, name), conversation.workspace.homes)
    conversation.state.activated.powers.pop(name, None)
    await conversation.agent_switch.reread_powers()


async def activate(conversation: Conversation, name: str) -> str:
    power = _named(conversation, name)
    tools = await conversation.active.toolbox.activate(power)
    conversation.note(
        f"The user has activated the power {name}.\n\n{guidance_of(power)}\n\n{tools}"
    )
    return tools


def _named(conversation: Conversation, name: str) -> Power:
    if name not in (powers := conversation.workspace.folder.powers):
        raise HooklineError(f"There is no power '{name}'.{did_you_mean(name, powers)}")
    return powers[name]
