"""Implements `/knowledge`."""

import shlex
import time
from argparse import ArgumentParser
from collections.abc import Callable
from typing import NoReturn

from hookline.conversation.conversation import Conversation
from hookline.conversation.knowledge import Base, KnowledgeBases, Query, bases_of
from hookline.core.errors import HooklineError
from hookline.core.events import Notice
from hookline.core.files import absolute_path
from hookline.core.frontend import YES_OR_NO, Question
from hookline.core.text import first_words, unquoted

_SECONDS_BETWEEN_NOTICES = 3
_USAGE = (
    "Use /knowledge with show, add --name NAME --path PATH, search QUERY, update [NAME], "
    "remove NAME, clear or cancel [ID]."
)
_ADD_USAGE = (
    "Use /knowledge add --name NAME --path PATH, and if you like --include GLOB, --exclude GLOB "
    "and --index-type Fast or Best."
)


async def knowledge_command(conversation: Conversation, arguments: str) -> str:
    workspace = conversation.workspace
    if workspace.settings.enable_knowledge is False:
        raise HooklineError("Knowledge bases are off. Use /settings chat.enableKnowledge true.")
    bases = bases_of(conversation.active, workspace, conversation.services)
    verb, rest = first_words(arguments)
    match verb.lower():
        case "" | "show" | "status":
            return await bases.show()
        case "search" if rest:
            found = await bases.search(bases.select(None), Query(rest), _reporter(conversation))
            return workspace.secrets.mask(found)
        case "update":
            return await _update(conversation, bases, bases.select(unquoted(rest)))
        case "cancel":
            return await bases.cancel(rest)
        case "add":
            bases.add(base := _new_base(conversation, rest))
            await _rebuild_agent(conversation)
            return await _update(conversation, bases, [base])
        case "remove" | "rm" if unquoted(rest):
            text = await bases.remove(bases.select(unquoted(rest)))
        case "clear" if rest in ("", "--yes"):
            if not rest and not await _confirms_clearing(conversation):
                return "Nothing was removed."
            text = await bases.clear()
        case _:
            raise HooklineError(_USAGE)
    await _rebuild_agent(conversation)
    return text


async def _update(conversation: Conversation, bases: KnowledgeBases, chosen: list[Base]) -> str:
    """Index in the background, unless the run would end before that does."""
    if conversation.frontend.can_ask:
        return bases.start_update(chosen)
    return await bases.update(chosen)


def _reporter(conversation: Conversation) -> Callable[[str], None]:
    """Return a function that shows a line of progress, at most once in a few seconds."""
    shown_at = time.monotonic()

    def report(line: str) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at >= _SECONDS_BETWEEN_NOTICES:
            shown_at = time.monotonic()
            conversation.frontend.show(Notice(line, "info"))

    return report


async def _rebuild_agent(conversation: Conversation) -> None:
    """Build the agent again, since its tool lists the bases."""
    await conversation.agent_switch.rebuild()


async def _confirms_clearing(conversation: Conversation) -> bool:
    if not conversation.frontend.can_ask:
        raise HooklineError("Nobody is here to confirm that. Use /knowledge clear --yes.")
    text = f"Remove all knowledge bases of {conversation.agent.name}? Your files stay as they are."
    question = Question(text, YES_OR_NO, default=1)
    return await conversation.frontend.choose(question) == 0


class _Parser(ArgumentParser):
    """An argument parser that raises `HooklineError` instead of exiting."""

    def error(self, message: str) -> NoReturn:
        raise HooklineError(f"{message[:1].upper()}{message[1:]}. {_ADD_USAGE}")


def _new_base(conversation: Conversation, arguments: str) -> Base:
    parser = _Parser(add_help=False)
    parser.add_argument("-n", "--name")
    parser.add_argument("-p", "--path")
    parser.add_argument("--include", action="append", default=[])
    parser.add_argument("--exclude", action="append", default=[])
    parser.add_argument("--index-type", type=str.lower, choices=("fast", "best"))
    parser.add_argument("words", nargs="*")  # Older versions of Kiro take NAME PATH.
    try:
        given = parser.parse_intermixed_args(shlex.split(arguments))
    except ValueError as error:
        parser.error(str(error))
    words = iter(given.words)
    name, path = given.name or next(words, None), given.path or next(words, None)
    if not name or not path or "\0" in path or list(words):
        raise HooklineError(_ADD_USAGE)
    return Base(
        name=name,
        path=str(absolute_path(path, conversation.workspace.homes.root)),
        include=tuple(given.include),
        exclude=tuple(given.exclude),
        index_type=given.index_type,
    )
