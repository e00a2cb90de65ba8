"""Declares the slash commands, and runs what the user typed as a command or as a prompt."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from msgspec import Struct

from hookline.commands import arguments as names
from hookline.commands.agents import agent_command, plan_command
from hookline.commands.arguments import Arguments, one_of, verbs
from hookline.commands.changes import diff_command, rewind_command
from hookline.commands.checkpoint import checkpoint_command
from hookline.commands.context import context_command
from hookline.commands.goal import goal_command
from hookline.commands.hooks import hooks_command
from hookline.commands.jobs import jobs_command
from hookline.commands.kiro_only import KIRO_ONLY_COMMANDS
from hookline.commands.mcp import mcp_command
from hookline.commands.model import effort_command, model_command, usage_command
from hookline.commands.powers import powers_command
from hookline.commands.prompts import prompts_command
from hookline.commands.sandbox import autonomous_command, sandbox_arguments, sandbox_command
from hookline.commands.server_prompts import find_server_prompt, run_server_prompt, server_prompts
from hookline.commands.session_list import sessions_command
from hookline.commands.sessions import (
    chat_command,
    clear_command,
    compact_command,
    load_command,
    rename_command,
    save_command,
    session_id_command,
    transcript_command,
)
from hookline.commands.settings import settings_command
from hookline.commands.specs import spec_command, todos_command
from hookline.commands.tangent import tangent_arguments, tangent_command
from hookline.commands.tools import accept_all_command, tools_command
from hookline.commands.undo import redo_command, undo_command
from hookline.conversation.conversation import Conversation
from hookline.conversation.documents import Document
from hookline.conversation.specs import spec_names
from hookline.core.errors import HooklineError
from hookline.core.events import Notice, Outcome
from hookline.core.frontend import Frontend
from hookline.core.mention_syntax import leading_prompt_name
from hookline.core.messages import Image, Text
from hookline.core.text import first_words
from hookline.workspace.options import EFFORTS
from hookline.workspace.workspace import Workspace


class Command(Struct, frozen=True):
    """A slash command, with its help text, its handler and its completion."""

    usage: str
    about: str
    run: Callable[[Conversation, str], Awaitable[Outcome | str]]
    """The handler, which returns text for the user or the outcome of a turn that it ran."""
    arguments: Arguments = verbs()


QUIT = ("/quit", "/exit", "/q")
_TERMINAL_COMMANDS = {
    "copy": "Copy the last answer, or with N the Nth newest",
    "editor": "Write the message in your editor",
    "paste": "Attach the clipboard's image to the draft",
    "quit": "Leave",
    "reply": "Answer in your editor, quoting the last answer",
    "title": "Show or set the terminal's title",
}


def by_command_name(documents: Mapping[str, Document]) -> dict[str, Document]:
    """Key each document by the name that runs it, which is `KIND:NAME` if a command has `NAME`."""
    return {f"{d.kind}:{name}" if _is_built_in(name) else name: d for name, d in documents.items()}


def warn_if_shadowing(conversation: Conversation, name: str) -> None:
    """If the command `name` hides a skill, prompt or steering file, say how to run that."""
    if document := conversation.active.mentions.invocable().get(name):
        kind = document.kind
        text = f"/{name} is a built-in command. For your {kind} of that name, write /{kind}:{name}."
        conversation.frontend.show(Notice(text))


def _is_built_in(name: str) -> bool:
    return name in COMMANDS or name in _TERMINAL_COMMANDS or f"/{name}" in QUIT


def command_names(conversation: Conversation) -> dict[str, str]:
    """Map each name that may follow a slash to its help, which is empty if only Kiro has it."""
    documents = by_command_name(conversation.active.mentions.invocable())
    return {
        **dict.fromkeys(KIRO_ONLY_COMMANDS, ""),
        **{p.name.lower(): f"(prompt) {p.description[:80]}" for p in server_prompts(conversation)},
        **{name: f"({d.kind}) {d.description[:80]}" for name, d in documents.items()},
        **{name: command.about for name, command in COMMANDS.items()},
        **_TERMINAL_COMMANDS,
    }


async def _help(conversation: Conversation, topic: str) -> str:
    from hookline.commands.help import help_text

    rows = {name: (f"/{name}", about) for name, about in _TERMINAL_COMMANDS.items()}
    rows |= {name: (f"/{name} {c.usage}".strip(), c.about) for name, c in COMMANDS.items()}
    documents = by_command_name(conversation.active.mentions.invocable())
    topic = topic.lower().removeprefix("/").removeprefix("--legacy")
    if topic in KIRO_ONLY_COMMANDS and topic not in documents:
        return _kiro_only_message(topic)
    return help_text(topic, rows, documents)


def _kiro_only_message(name: str) -> str:
    return f"/{name} is a command of Kiro's that Hookline does not have. {KIRO_ONLY_COMMANDS[name]}"


async def _code(conversation: Conversation, arguments: str) -> Outcome | str:
    from hookline.commands.code import code_command

    return await code_command(conversation, arguments)


async def _knowledge(conversation: Conversation, arguments: str) -> str:
    from hookline.commands.knowledge import knowledge_command

    return await knowledge_command(conversation, arguments)


async def _upgrade(conversation: Conversation, arguments: str) -> str:
    from hookline.commands.upgrade import upgrade_command

    workspace, frontend = conversation.workspace, conversation.frontend
    return await upgrade_command(
        workspace, frontend, arguments, conversation.agent_switch.reread_workspace
    )


async def upgrade_without_a_model(workspace: Workspace, frontend: Frontend, arguments: str) -> str:
    """Run `/upgrade-agent` outside a conversation, so that it needs no model."""
    from hookline.commands.upgrade import upgrade_command  # It is slow to import.

    return await upgrade_command(workspace, frontend, arguments)


COMMANDS = {
    "acceptall": Command("", "The same as /tools trust-all", accept_all_command),
    "agent": Command(
        "[swap|create|edit]",
        "Choose, list or change the agents",
        agent_command,
        verbs("list", "create", swap=names.agents, edit=names.agents),
    ),
    "autonomous": Command(
        "[on|off]", "Work in the sandbox without asking", autonomous_command, verbs("on", "off")
    ),
    "chat": Command(
        "[new|resume|save|load]",
        "Change to another session, or copy one",
        chat_command,
        verbs("new", "rename", "save", "load", resume=names.sessions),
    ),
    "checkpoint": Command(
        "[list|diff|restore]",
        "List the states of the files, or restore one",
        checkpoint_command,
        verbs("init", "list", "expand", "diff", "restore", "clean"),
    ),
    "clear": Command("", "Empty the history, in the same session", clear_command),
    "code": Command(
        "[init|logs|overview]",
        "Set up language servers, or map the code",
        _code,
        verbs("init", "status", "logs", "overview", "summary"),
    ),
    "compact": Command("[INSTRUCTIONS]", "Summarise the history to make room", compact_command),
    "context": Command(
        "[add|remove|clear]",
        "Show or change what is in the context",
        context_command,
        verbs("show", "add", "remove", "clear"),
    ),
    "diff": Command("[N]", "Show the agent's changes, or its last N turns'", diff_command),
    "effort": Command("[LEVEL]", "Set how hard the model thinks", effort_command, verbs(*EFFORTS)),
    "goal": Command(
        "[--max N] TEXT",
        "Keep the agent working until a goal is met",
        goal_command,
        verbs("--max", "clear"),
    ),
    "help": Command("[NAME|skills]", "Show the commands and keys", _help, verbs("skills")),
    "hooks": Command(
        "[run NAME]",
        "Show the hooks and their last runs",
        hooks_command,
        verbs(run=names.manual_hooks),
    ),
    "jobs": Command(
        "[stop N|all]",
        "List the background jobs, or stop them",
        jobs_command,
        verbs("list", stop=names.jobs),
    ),
    "knowledge": Command(
        "[add|search|remove]",
        "Show, search or change the knowledge bases",
        _knowledge,
        verbs("show", "add", "search", "update", "remove", "clear", "cancel"),
    ),
    "load": Command("PATH", "The same as /chat load", load_command),
    "mcp": Command(
        "[reload|resources|restart NAME|logout NAME]",
        "Show the MCP servers",
        mcp_command,
        verbs("reload", "resources", restart=names.servers, logout=names.servers),
    ),
    "model": Command("[NAME]", "Change the model", model_command, one_of(names.models)),
    "plan": Command("[PROMPT]", "Change to the planner, which only reads", plan_command),
    "powers": Command(
        "[install FOLDER]",
        "List, install or activate powers",
        powers_command,
        verbs("install", activate=names.powers, uninstall=names.powers),
    ),
    "prompts": Command(
        "[get NAME]",
        "List the saved prompts, or run one",
        prompts_command,
        verbs("list", get=names.prompts, details=names.prompts),
    ),
    "redo": Command("", "Bring back what /undo took back", redo_command),
    "rename": Command("[NAME]", "Name this session, to resume it by name", rename_command),
    "rewind": Command(
        "[N] [--files]",
        "Undo your last N messages, in a new session",
        rewind_command,
        lambda _, words: ("--files", "--no-files") if len(words) < 2 else (),
    ),
    "sandbox": Command(
        "[on|off|project|network]",
        "Show or change what commands can reach",
        sandbox_command,
        sandbox_arguments,
    ),
    "save": Command("[-f] PATH", "The same as /chat save", save_command),
    "session-id": Command("", "Show the id that --resume-id takes", session_id_command),
    "sessions": Command(
        "[TEXT|delete NAME]",
        "Search and resume the sessions of all folders",
        sessions_command,
        verbs("adopt", delete=names.sessions),
    ),
    "settings": Command(
        "[KEY [VALUE]]", "Show the settings, or set one", settings_command, one_of(names.settings)
    ),
    "spec": Command(
        "[new|view|run] NAME",
        "Plan a feature, and carry out its tasks",
        spec_command,
        verbs("new", view=spec_names, run=spec_names),
    ),
    "tangent": Command(
        "[NAME|ls|merge]",
        "Start a side conversation, or go back",
        tangent_command,
        tangent_arguments,
    ),
    "todos": Command("", "Show the agent's task list", todos_command),
    "tools": Command(
        "[trust|untrust|reset]",
        "Show or change what runs unasked",
        tools_command,
        verbs("trust-all", "reset", trust=names.tools, untrust=names.tools),
    ),
    "transcript": Command(
        "[save FILE]",
        "Show or save all that was said",
        transcript_command,
        verbs("save", "--plain", "--json"),
    ),
    "undo": Command("", "Take back the latest turn's changes to files", undo_command),
    "upgrade-agent": Command(
        "[diagnostics] [--verbose]",
        "Convert 2.x agents to V3",
        _upgrade,
        verbs("run", "diagnostics", "--verbose"),
    ),
    "usage": Command("", "Show the tokens used and their cost", usage_command),
}


def command_in(text: str) -> tuple[str, str]:
    """Return the command's name and its arguments. The name is empty if there is no slash."""
    word, arguments = first_words(text)
    return word[1:].lower() if word.startswith("/") else "", arguments


async def submit(
    conversation: Conversation, text: str, attached: Sequence[Text | Image] = ()
) -> Outcome | str:
    """Run the command, skill or prompt that `text` names, or else send it as a message.

    Raise `HooklineError` if the command fails or is not available here.
    """
    name, arguments = command_in(text)
    if name in COMMANDS:
        warn_if_shadowing(conversation, name)
        return await COMMANDS[name].run(conversation, arguments)
    if document := conversation.active.mentions.named(name):
        return await conversation.send(arguments, document, attached)
    if name in _TERMINAL_COMMANDS:
        raise HooklineError(f"/{name} works only at the terminal.")
    wanted = name or _unsaved_prompt_name(conversation, text)
    if wanted and (prompt := await find_server_prompt(conversation, wanted)):
        return await run_server_prompt(conversation, prompt, arguments, attached)
    if name in KIRO_ONLY_COMMANDS:
        raise HooklineError(_kiro_only_message(name))
    return await conversation.send(text, None, attached)


def _unsaved_prompt_name(conversation: Conversation, text: str) -> str:
    """Return the name in a leading `@NAME`, unless that is a file or a saved prompt."""
    name = leading_prompt_name(text, conversation.workspace.homes.root).lower()
    return "" if name and conversation.active.mentions.named(f"prompt:{name}") else name
