"""Implements `/undo` and `/redo`."""

from hookline.conversation.conversation import Conversation
from hookline.conversation.undo import LISTED_FILES, Undo, next_redo, next_undo
from hookline.core.errors import HooklineError


async def undo_command(conversation: Conversation, arguments: str) -> str:
    if arguments:
        raise HooklineError("/undo takes no argument. Repeat it, or use /rewind N --files.")
    if undo := await next_undo(conversation):
        return await _carry_out(undo)
    if not conversation.log.exists:
        return "There is nothing to undo in a new session. --resume opens the last one."
    return "There is nothing to undo."


async def redo_command(conversation: Conversation, arguments: str) -> str:
    if arguments:
        raise HooklineError("/redo takes no argument. Repeat it for each /undo.")
    redo = await next_redo(conversation)
    return await _carry_out(redo) if redo else "There is nothing to redo."


async def _carry_out(undo: Undo) -> str:
    if not await undo.confirm(f"{undo.kind.capitalize()} {undo.subject}?"):
        return "No file was changed."
    result = await undo.apply()
    verb, opposite = ("Undid", "/redo") if undo.kind == "undo" else ("Redid", "/undo")
    is_whole = not result.left and not result.gaps
    if result.changed:
        heading = (
            f"{verb} {'' if is_whole else 'some of '}{undo.subject}. {opposite} reverses this."
        )
    elif is_whole:
        heading = f"No file had to change to {undo.kind} {undo.subject}."
    else:
        heading = f"Could not {undo.kind} {undo.subject}. Another /{undo.kind} goes on to the next."
    return "\n".join((heading, *(f"  {line}" for line in result.lines(limit=LISTED_FILES))))
