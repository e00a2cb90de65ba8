"""Finds and runs the prompts that MCP servers offer."""

import re
from collections.abc import Sequence

from msgspec import Struct

from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError, ToolError
from hookline.core.events import Outcome
from hookline.core.messages import Image, Text
from hookline.core.text import one_line, unquoted

# Quotes group words, as for a saved prompt. An apostrophe inside a word is no quote.
_WORD = re.compile(r"""(?:[^\s="']+=)?(?:"[^"]*"|'[^']*'(?!\w))|\S+""")


class ServerPrompt(Struct, frozen=True):
    """A prompt of an MCP server, with the names of the arguments that it takes."""

    server: str
    name: str
    parameters: tuple[str, ...]
    description: str

    @property
    def full_name(self) -> str:
        return f"{self.server}/{self.name}"


def server_prompts(conversation: Conversation) -> list[ServerPrompt]:
    """Return the prompts of the servers that have started so far."""
    return [
        ServerPrompt(
            server,
            prompt.name,
            tuple(argument.name for argument in prompt.arguments or ()),
            one_line(prompt.description or ""),
        )
        for server, connection in conversation.active.toolbox.connections.items()
        for prompt in connection.prompts
    ]


async def find_server_prompt(conversation: Conversation, name: str) -> ServerPrompt | None:
    """Wait for the servers, and return the prompt that `NAME` or `SERVER/NAME` stands for.

    Letter case does not count. If several servers have the name, the first one's is returned.
    """
    await conversation.active.toolbox.settle()
    for prompt in server_prompts(conversation):
        if name.lower() in (prompt.name.lower(), prompt.full_name.lower()):
            return prompt
    return None


async def run_server_prompt(
    conversation: Conversation,
    prompt: ServerPrompt,
    arguments: str,
    attached: Sequence[Text | Image] = (),
) -> Outcome:
    """Fetch a prompt's text from its server, and run a turn on it."""
    values, remark = bind_arguments(prompt.parameters, arguments)
    connection = conversation.active.toolbox.connections[prompt.server]
    try:
        text = await connection.requests.prompt(prompt.name, values)
    except ToolError as error:
        raise HooklineError(str(error)) from None
    conversation.begin(f"/{prompt.full_name} {arguments}".strip())
    conversation.note(text)  # A server wrote it, so an `@path` in it attaches nothing.
    message = f"Follow the prompt {prompt.full_name} above. {remark}".strip()
    return await conversation.send(message, attached=attached)


def bind_arguments(parameters: Sequence[str], arguments: str) -> tuple[dict[str, str], str]:
    """Return the value of each parameter, and the words that no parameter takes.

    Values are given as `NAME=VALUE` or in order. The last one in order takes all remaining words.
    """
    values, words = {}, []
    for word in _WORD.findall(arguments):
        name, equals, value = word.partition("=")
        if equals and name in parameters:
            values[name] = unquoted(value)
        else:
            words.append(word)
    unfilled = [name for name in parameters if name not in values]
    if not unfilled:
        return values, " ".join(words)
    last = len(unfilled) - 1
    values.update(zip(unfilled, map(unquoted, words), strict=False))
    if len(words) > len(unfilled):
        values[unfilled[last]] = " ".join(words[last:])
    return values, ""
