"""Runs the slash commands that need the user's own editor or clipboard."""

import re
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path

from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError
from hookline.core.events import Outcome, UserMessage
from hookline.core.messages import Prompt, Reply, Text
from hookline.core.text import plural
from hookline.frontends.terminal.clipboard import copy
from hookline.frontends.terminal.console import Console


async def _editor(_: Conversation, console: Console, text: str) -> str:
    console.draft(await _edited(console, text))
    return ""


async def _reply(conversation: Conversation, console: Console, text: str) -> Outcome | str:
    if not (answer := conversation.last_answer):
        raise HooklineError("There is no answer to reply to yet.")
    quoted = "\n".join(f"> {line}" for line in answer.splitlines())
    message = await _edited(console, f"{quoted}\n\n{text}")
    if not message or message.split() == quoted.split():  # Editors may trim or convert line ends.
        return "You added nothing, so nothing was sent."
    console.show(UserMessage(message))
    return await conversation.send(message)


async def _edited(console: Console, text: str) -> str:
    """Return `text` as the user's editor left it. If that fails, any edit becomes the draft."""
    with tempfile.TemporaryDirectory(prefix="hookline-") as folder:
        (path := Path(folder, "message.md")).write_text(text, "utf-8", "replace")

        def saved() -> str:
            return path.read_text("utf-8-sig", "replace").strip() if path.is_file() else ""

        try:
            await console.edit(path)
        except BaseException:
            if saved() != text.strip():
                console.draft(saved())
            raise
        return saved()


async def _paste(_: Conversation, console: Console, text: str) -> str:
    from hookline.frontends.terminal.clipboard_image import paste_image

    console.draft(f"{await paste_image()} {text}")
    return ""


async def _copy(conversation: Conversation, _: Console, arguments: str) -> str:
    asked = re.fullmatch(r"(last\b)?\s*([1-9][0-9]{0,8})?", arguments.strip().lower())
    if not asked:
        raise HooklineError("Write /copy, /copy N for the Nth newest answer, or /copy last N.")
    count, said = int(asked[2] or 1), _said(conversation)
    answers = [text for speaker, text in said if speaker == "Assistant"]
    if not answers:
        raise HooklineError("There is no answer to copy yet.")
    if asked[1]:
        text = "\n\n".join(f"{speaker}:\n{text}" for speaker, text in said[-count:])
        what = f"the last {plural(len(said[-count:]), 'message')}"
    elif count > len(answers):
        raise HooklineError(f"The history has only {plural(len(answers), 'answer')}.")
    else:
        text = answers[-count]
        what = "the last answer" if count == 1 else f"answer {count} from the end"
    return f"Sent {what}, {plural(len(text), 'character')}, to {await copy(text)}."


def _said(conversation: Conversation) -> list[tuple[str, str]]:
    """Return each speaker and text, oldest first, without attachments and tool calls."""
    said = []
    for message in conversation.history.messages:
        match message:
            case Reply() if message.text:
                said.append(("Assistant", message.text))
            case Prompt(parts=(Text(text), *_), source="user"):
                said.append(("User", text))
    return said


DRAFT_COMMANDS: dict[str, Callable[[Conversation, Console, str], Awaitable[Outcome | str]]] = {
    "/copy": _copy,
    "/editor": _editor,
    "/paste": _paste,
    "/reply": _reply,
}
