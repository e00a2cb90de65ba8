"""Implements `/code`, which sets up language servers and describes the workspace's code."""

import shlex
from collections.abc import Mapping, Sequence
from getopt import GetoptError, gnu_getopt

import msgspec

from hookline.commands.sessions import save_file
from hookline.conversation import language_servers
from hookline.conversation.code_overview import overview_of
from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.events import Outcome
from hookline.core.frontend import Question, options_from
from hookline.core.text import columns, encode_json, first_words, one_line, printable

_USAGES = {
    "init": "[-f]",
    "status": "",
    "logs": "[-l LEVEL] [-n N] [-p FILE [-f]]",
    "overview": "[PATH] [--silent]",
    "summary": "[AGENTS.md|README.md|CONTRIBUTING.md]",
}
_LONG_OPTIONS = {"--force": "-f", "--level": "-l", "--lines": "-n", "--path": "-p"}
_CONTENTS = {
    "AGENTS.md": "what a coding agent must know: the layout, the commands that build, test and "
    "lint, and the conventions that the code does not make plain",
    "README.md": "what the project is, and how to install and use it",
    "CONTRIBUTING.md": "how to set the project up, where things are, and how to test a change",
}


async def code_command(conversation: Conversation, arguments: str) -> Outcome | str:
    verb, rest = first_words(arguments)
    match verb := verb.lower() or "status":
        case "init":
            options, _ = _parse(verb, rest, "f", ["force"])
            return await language_servers.init(conversation, restart="-f" in options)
        case "status":
            _parse(verb, rest)
            return await language_servers.status(conversation)
        case "logs":
            options, _ = _parse(verb, rest, "fl:n:p:", ["force", "level=", "lines=", "path="])
            return _logs(conversation, options)
        case "overview":
            options, path = _parse(verb, rest, "", ["silent"], takes_name=True)
            text = await _share_overview(conversation, path or ".")
            return "The model has the overview." if "--silent" in options else text
        case "summary":
            return await _summary(conversation, _parse(verb, rest, takes_name=True)[1])
    raise HooklineError(
        f"Use /code with init, status, logs, overview or summary.{did_you_mean(verb, _USAGES)}"
    )


def _parse(
    verb: str, text: str, short: str = "", long: Sequence[str] = (), *, takes_name: bool = False
) -> tuple[dict[str, str], str]:
    """Return the options, by their short names, and the remaining words as one name."""
    usage = f"/code {verb} {_USAGES[verb]}".strip()
    try:
        options, words = gnu_getopt(shlex.split(text), short, list(long))
    except (GetoptError, ValueError) as error:
        raise HooklineError(f"Cannot read that: {error}. Use {usage}.") from None
    if "\0" in text or (words and not takes_name):
        raise HooklineError(f"Use {usage}.")
    return {_LONG_OPTIONS.get(name, name): value for name, value in options}, " ".join(words)


def _logs(conversation: Conversation, options: Mapping[str, str]) -> str:
    level, count = options.get("-l", "ERROR"), options.get("-n", "20")
    entries = language_servers.log_entries(conversation, level, count)
    if "-p" in options:
        data = msgspec.json.format(encode_json(msgspec.to_builtins(entries))) + b"\n"
        return save_file(conversation, options["-p"], data, force="-f" in options)
    rows = [
        (f"{entry.time:%H:%M:%S}", entry.level, printable(one_line(entry.server)), entry.message)
        for entry in entries
    ]
    return columns(rows) or "Nothing is logged at that level. /code logs -l TRACE shows all."


async def _share_overview(conversation: Conversation, given: str) -> str:
    """Give the model the overview of a folder for its next turn, and return it."""
    text = await overview_of(conversation, given)
    if not text:
        raise HooklineError(f"{given} has no source file that this agent may read.")
    conversation.begin(f"/code overview {given}")
    conversation.note(f"The user ran /code overview on {given}:\n{text}")
    return text


async def _summary(conversation: Conversation, given: str) -> Outcome | str:
    """Have the agent draft a document. It writes the file with its ordinary tools."""
    names = list(_CONTENTS)
    if given:
        names = [name for name in names if given.lower() in (name.lower(), name[:-3].lower())]
        if not names:
            raise HooklineError(f"Use /code summary {_USAGES['summary']}.")
    choice: int | None = 0
    if not given and conversation.frontend.can_ask:
        question = Question("Which file should the agent draft?", options_from(names))
        choice = await conversation.frontend.choose(question)
    if choice is None:
        return ""
    name = names[choice]
    text = await overview_of(conversation, ".")
    conversation.begin(f"/code summary {name}")
    if text:  # As a note, an `@path` in it attaches nothing.
        conversation.note(f"An overview of the workspace's code:\n{text}")
    return await conversation.send(
        f"Write this project's {name}, briefly: {_CONTENTS[name]}. Read the code and the build "
        "files first, and state only what they show. If the file exists, keep what is still true."
    )
