"""Lists the words that may follow each slash command, for tab completion."""

from collections.abc import Callable, Iterable, Sequence

from hookline.commands.model import SAVE, known_models
from hookline.conversation.conversation import Conversation
from hookline.workspace.settings import SettingsEditor

Names = Callable[[Conversation], Iterable[str]]
Arguments = Callable[[Conversation, Sequence[str]], Iterable[str]]


def verbs(*plain: str, **followed: Names) -> Arguments:
    """Return a completer for subcommands. Each keyword also completes the names after it."""

    def arguments(conversation: Conversation, words: Sequence[str]) -> Iterable[str]:
        if not words:
            return sorted((*plain, *followed))
        return followed[words[0]](conversation) if words[0] in followed else ()

    return arguments


def one_of(names: Names) -> Arguments:
    """Return a completer for a command that takes a single name."""
    return lambda conversation, words: () if words else names(conversation)


def agents(conversation: Conversation) -> Iterable[str]:
    return sorted(conversation.workspace.folder.agents)


def models(conversation: Conversation) -> Iterable[str]:
    return (*known_models(conversation), SAVE)


def tools(conversation: Conversation) -> Iterable[str]:
    return ("read", "write", "shell", *conversation.active.tools)


def prompts(conversation: Conversation) -> Iterable[str]:
    return (prompt.name for prompt in conversation.active.context.library.prompts)


def manual_hooks(conversation: Conversation) -> Iterable[str]:
    return (hook.name for hook in conversation.active.hooks.on("Manual"))


def jobs(conversation: Conversation) -> Iterable[str]:
    return (*map(str, conversation.services.jobs.running()), "all")


def sessions(conversation: Conversation) -> Iterable[str]:
    return (session.name or session.id for session in conversation.sessions.listing())


def settings(_: Conversation) -> Iterable[str]:
    return sorted(SettingsEditor.defaults())


def servers(conversation: Conversation) -> Iterable[str]:
    return list(conversation.active.toolbox.connections)


def powers(conversation: Conversation) -> Iterable[str]:
    return conversation.workspace.folder.powers
