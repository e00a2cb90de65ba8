"""Implements `/sandbox` and `/autonomous`."""

from collections.abc import Iterable, Sequence

from hookline.conversation.conversation import Conversation
from hookline.conversation.sandbox_switch import NETWORK_MODES, NetworkAccess
from hookline.core.errors import HooklineError
from hookline.core.frontend import Question, options_from
from hookline.workspace.sandbox_view import NETWORK_MEANINGS, sandbox_view

_USAGE = "Use /sandbox, alone or with on, off, project on, project off or network MODE."


async def autonomous_command(conversation: Conversation, arguments: str) -> str:
    session = conversation.state.trust
    match arguments.lower().split():
        case ["on"]:
            await conversation.sandbox_switch.go_autonomous()
        case ["off"]:
            session.is_autonomous = False
        case [_, *_]:
            raise HooklineError("Use /autonomous, alone or with on or off.")
    if not session.is_autonomous:
        return (
            f"Autonomous mode is off, and the sandbox is {'on' if session.is_sandboxed else 'off'}."
        )
    return (
        "Autonomous mode is on: commands run in the sandbox, and neither they nor edits in the "
        "workspace ask. Your denies, asks and hooks stand.\n"
        f"The network reaches {NETWORK_MEANINGS[session.sandbox.network]}. See /sandbox."
    )


async def sandbox_command(conversation: Conversation, arguments: str) -> str:
    switch, lines = conversation.sandbox_switch, list[str]()
    match arguments.lower().split():
        case ["on" | "off" as state]:
            lines = await switch.set_enabled("global", is_on=state == "on")
        case ["project", "on" | "off" as state]:
            lines = await switch.set_enabled("workspace", is_on=state == "on")
        case ["network", *words]:
            if mode := await _network_mode(conversation, " ".join(words)):
                lines = switch.set_network(mode)
        case ["setup"]:
            await conversation.services.sandbox.require()
            lines = ["The sandbox works on this machine, and needs no set-up."]
        case [_, *_]:
            raise HooklineError(_USAGE)
    return "\n".join((*lines, str(sandbox_view(conversation.active.policy))))


def sandbox_arguments(_: Conversation, words: Sequence[str]) -> Iterable[str]:
    followed = {"project": ("off", "on"), "network": NETWORK_MODES}
    return followed.get(" ".join(words), ()) if words else ("network", "off", "on", "project")


async def _network_mode(conversation: Conversation, name: str) -> NetworkAccess | None:
    """Return the mode of that name, or else the one that the user picks."""
    if not name and conversation.frontend.can_ask:
        options = options_from(f"{mode}: {NETWORK_MEANINGS[mode]}" for mode in NETWORK_MODES)
        current = NETWORK_MODES.index(conversation.state.trust.sandbox.network)
        question = Question(
            "What may sandboxed commands reach?", options, default=current, current=current
        )
        index = await conversation.frontend.choose(question)
        return None if index is None else NETWORK_MODES[index]
    for mode in NETWORK_MODES:
        if mode == name.upper().replace("-", "_"):
            return mode
    raise HooklineError(f"Use /sandbox network with one of: {', '.join(NETWORK_MODES)}.")
