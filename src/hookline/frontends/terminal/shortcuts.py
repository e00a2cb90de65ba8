"""Binds the keys that switch to an agent, and switch back when pressed again."""

from collections import Counter

from prompt_toolkit.filters import Condition, has_completions

from hookline.conversation.conversation import Conversation
from hookline.frontends.terminal.composer import Composer

# A terminal sends these for Enter, Tab and Backspace, or they stop and leave.
_RESERVED = {f"c-{letter}" for letter in "cdhijmz"}
_SWAP = "/agent swap "
_SHIFTED_DIGITS = dict(zip("1234567890", "!@#$%^&*()", strict=True))


def bind_agent_keys(composer: Composer, conversation: Conversation) -> None:
    earlier = conversation.workspace.default_agent

    def toggle(name: str) -> None:
        nonlocal earlier
        queued = (
            text.removeprefix(_SWAP) for text in reversed(composer.sent) if text.startswith(_SWAP)
        )
        current = next(queued, conversation.agent.name)
        composer.send(_SWAP + (earlier if current == name else name))
        earlier = earlier if current == name else current

    composer.keys.add("s-tab", filter=~has_completions)(lambda _: toggle("kiro_planner"))
    agents = conversation.workspace.folder.agents.values()
    keys = {agent.name: _key_for(agent.file.keyboard_shortcut or "") for agent in agents}
    owners = Counter(keys.values())
    for name, key in keys.items():
        if key and key not in _RESERVED and owners[key] == 1:
            is_free = Condition(lambda key=key: len(key) > 1 or not composer.buffer.text)  # type: ignore[misc]
            composer.keys.add(key, filter=is_free)(lambda _, name=name: toggle(name))


def _key_for(shortcut: str) -> str | None:
    """Return prompt_toolkit's name for a shortcut, or None if it cannot be bound.

    With Shift alone it is an ordinary character, which counts only at an empty prompt.
    """
    *modifiers, key = shortcut.lower().split("+")
    if len(key) != 1 or not (key.isascii() and key.isalnum()):
        return None
    if "ctrl" in modifiers:
        return f"c-{key}"
    character = _SHIFTED_DIGITS.get(key, key.upper())
    return character if modifiers and character not in "!@" else None
