"""Runs what the user typed: a slash command, or else a turn."""

from collections.abc import Awaitable, Callable

from msgspec import Struct

from hookline.api.conversation import Conversation
from hookline.api.workspace import Workspace
from hookline.commands.agents import agent_command, plan_command
from hookline.commands.context import context_command, prompts_command
from hookline.commands.hooks import hooks_command
from hookline.commands.sessions import (
    chat_command,
    clear_command,
    compact_command,
    load_command,
    rewind_command,
    save_command,
    session_id_command,
    transcript_command,
)
from hookline.commands.tools import accept_all_command, tools_command
from hookline.core.events import Frontend, Outcome
from hookline.core.text import columns


class Command(Struct, frozen=True):
    usage: str
    about: str
    run: Callable[[Conversation, str], Awaitable[Outcome | str]]
    """Returns text for the user, or the outcome of a turn that it ran."""


async def _help(conversation: Conversation, _: str) -> str:
    rows = [(f"/{name} {command.usage}", command.about) for name, command in COMMANDS.items()]
    rows.append(("/quit", "Leave"))
    documents = (
        d for name, d in conversation.active.mentions.invocable().items() if name not in COMMANDS
    )
    return columns(rows + [(f"/{d.name}", f"({d.kind}) {d.description[:80]}") for d in documents])


async def _upgrade(conversation: Conversation, arguments: str) -> str:
    return await upgrade_without_a_model(conversation.workspace, conversation.frontend, arguments)


async def upgrade_without_a_model(workspace: Workspace, frontend: Frontend, arguments: str) -> str:
    from hookline.commands.upgrade import upgrade_command  # The proof is slow to import.

    return await upgrade_command(workspace, frontend, arguments)


COMMANDS = {
    "acceptall": Command("", "The same as /tools trust-all", accept_all_command),
    "agent": Command("[list|swap NAME]", "List the agents, or change to one", agent_command),
    "chat": Command(
        "[new|resume|save|load]", "Change to another session, or copy one", chat_command
    ),
    "clear": Command("", "Empty the history, in the same session", clear_command),
    "compact": Command("[INSTRUCTIONS]", "Summarise the history to make room", compact_command),
    "context": Command(
        "[add|remove|clear]", "Show or change what is in the context", context_command
    ),
    "help": Command("", "Show this list", _help),
    "hooks": Command("[run NAME]", "Show the hooks and their last runs", hooks_command),
    "load": Command("PATH", "The same as /chat load", load_command),
    "plan": Command(
        "[PROMPT]", "Change to the planner, which cannot change anything", plan_command
    ),
    "prompts": Command("[list|get NAME]", "List the saved prompts, or run one", prompts_command),
    "rewind": Command("[N]", "Undo your last N messages, in a new session", rewind_command),
    "save": Command("[-f] PATH", "The same as /chat save", save_command),
    "session-id": Command("", "Show the id that --resume-id takes", session_id_command),
    "transcript": Command("[save FILE]", "Show or save all that was said", transcript_command),
    "tools": Command("[trust T|untrust T|trust-all|reset]", "Show or change trust", tools_command),
    "upgrade-agent": Command("[run|diagnostics]", "Convert 2.x agents to V3", _upgrade),
}


async def submit(conversation: Conversation, text: str) -> Outcome | str:
    """Text whose first word names no command is a prompt. Raises `HooklineError`."""
    word, arguments = [*text.split(None, 1), "", ""][:2]
    name = word[1:].lower() if word.startswith("/") else ""
    if name in COMMANDS:
        return await COMMANDS[name].run(conversation, arguments.strip())
    if document := conversation.active.mentions.invocable().get(name):
        return await conversation.send(arguments.strip(), document)
    return await conversation.send(text)
