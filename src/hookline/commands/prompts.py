"""Implements `/prompts`, which lists, shows and runs saved prompts and those of MCP servers."""

from hookline.commands.server_prompts import find_server_prompt, run_server_prompt, server_prompts
from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.events import Outcome
from hookline.core.text import columns, first_words


async def prompts_command(conversation: Conversation, arguments: str) -> Outcome | str:
    verb, name, rest = first_words(arguments, 2)
    if verb in ("", "list"):
        return await _table(conversation)
    if verb not in ("get", "details") or not name:
        raise HooklineError("Use '/prompts list', '/prompts details NAME' or '/prompts get NAME'.")
    saved = {each.name.lower(): each for each in conversation.active.context.library.prompts}
    if document := saved.get(name.lower()):
        return document.body if verb == "details" else await conversation.send(rest, document)
    if prompt := await find_server_prompt(conversation, name):
        if verb == "details":
            return f"{prompt.full_name} {' '.join(prompt.parameters)}: {prompt.description}"
        return await run_server_prompt(conversation, prompt, rest)
    known = (*saved, *(prompt.name for prompt in server_prompts(conversation)))
    raise HooklineError(f"There is no prompt '{name}'.{did_you_mean(name, known)}")


async def _table(conversation: Conversation) -> str:
    await conversation.active.toolbox.settle()
    saved = conversation.active.context.library.prompts
    rows = [(document.name, str(document.scope), document.description) for document in saved]
    for prompt in server_prompts(conversation):
        rows.append((prompt.full_name, " ".join(prompt.parameters), prompt.description))
    return columns(rows) or "There are none. Save one as .kiro/prompts/NAME.md."
