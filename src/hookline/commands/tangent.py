"""Implements `/tangent`."""

from collections.abc import Iterable, Sequence

from hookline.conversation.conversation import Conversation
from hookline.conversation.tangents import ROOT, Tangents
from hookline.core.errors import HooklineError
from hookline.core.frontend import Question, options_from
from hookline.core.text import first_words

_USAGE = "Use /tangent [NAME], /tangent ls, /tangent root or /tangent merge [DEST]."


async def tangent_command(conversation: Conversation, arguments: str) -> str:
    tangents = Tangents(conversation)
    word, rest = first_words(arguments)
    match word.lower():
        case "merge":
            return await _merge(tangents, rest)
        case _ if rest:
            raise HooklineError(f"A tangent's name is one word. {_USAGE}")
        case "ls" | "list":
            return await _pick(conversation, tangents)
        case "tail":
            raise HooklineError("Leaving a tangent keeps it. /tangent merge sends its findings.")
        case "" if tangents.current != ROOT:
            return await _go_to(tangents, tangents.parent)
    if name := tangents.find(word):
        return await _go_to(tangents, name)
    await tangents.create(name := word or tangents.unused_name())
    return f"Started the tangent {name}, with the same history and files. /tangent goes back."


def tangent_arguments(conversation: Conversation, words: Sequence[str]) -> Iterable[str]:
    names = [name for _, name in Tangents(conversation).outline()]
    if not words:
        return "ls", "merge", *names
    return names if list(words) == ["merge"] else ()


async def _go_to(tangents: Tangents, name: str) -> str:
    if name == tangents.current:
        return f"You are in {_described(name)} already."
    await tangents.go_to(name)
    return f"Now in {_described(name)}. Files stay as they are."


async def _pick(conversation: Conversation, tangents: Tangents) -> str:
    outline = tangents.outline()
    names = [name for _, name in outline]
    if names in ([], [ROOT]):
        return "This session has no tangent. /tangent [NAME] starts one."
    labels = ["· " * depth + name for depth, name in outline]
    here = names.index(tangents.current) if tangents.current in names else None
    if not conversation.frontend.can_ask:
        return "\n".join(label + " (current)" * (n == here) for n, label in enumerate(labels))
    question = Question("Go to which tangent?", options_from(labels), (), here or 0, here)
    index = await conversation.frontend.choose(question)
    return "" if index is None else await _go_to(tangents, names[index])


async def _merge(tangents: Tangents, destination: str) -> str:
    if tangents.current == ROOT:
        raise HooklineError("Only a tangent can be merged. /tangent ls lists them.")
    destination = destination or tangents.parent
    summary = await tangents.merge_into(destination)
    return f"{summary}\n\nSent that to {destination}. You are still in {tangents.current}."


def _described(name: str) -> str:
    return "the main session" if name == ROOT else f"the tangent {name}"
