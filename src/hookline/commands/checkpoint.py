"""Implements `/checkpoint`, with the subcommands of Amazon Q."""

import asyncio
import re
import shutil
from contextlib import suppress

from hookline.commands.changes import report, summary_of
from hookline.conversation.checkpoints import Checkpoints
from hookline.conversation.conversation import Conversation
from hookline.conversation.rewind import rewind, undo_from
from hookline.core.errors import HooklineError
from hookline.core.files import short_path
from hookline.core.frontend import YES_OR_NO, Question, options_from
from hookline.core.text import first_words

_USAGE = (
    "Use /checkpoint with init, list [--limit N], expand TAG, diff TAG [TAG], "
    "restore [TAG] [--hard] or clean."
)


async def checkpoint_command(conversation: Conversation, arguments: str) -> str:
    verb, rest = first_words(arguments)
    words = rest.split()
    checkpoints = Checkpoints(await conversation.changes.timeline(), conversation.changes.blobs)
    match verb.lower(), words:
        case "init", []:
            return _init(conversation)
        case (("list" | ""), []):
            return "\n".join(await asyncio.to_thread(checkpoints.listing))
        case "list", _ if limit := re.fullmatch(r"(?:--limit|-l)[ =]*([1-9][0-9]{0,8})", rest):
            return "\n".join((await asyncio.to_thread(checkpoints.listing))[-int(limit[1]) :])
        case "expand", [tag]:
            return checkpoints.expanded(tag)
        case "diff", [first] | [first, "HEAD"]:
            steps = checkpoints.steps_between(first, None)
            return await summary_of(conversation, steps, f"since {first}")
        case "diff", [first, last]:
            steps = checkpoints.steps_between(first, last)
            return await summary_of(conversation, steps, f"between {first} and {last}")
        case "restore", _ if len(tags := [word for word in words if word != "--hard"]) < 2:
            is_hard = "--hard" in words
            return await _restore(conversation, checkpoints, "".join(tags), is_hard=is_hard)
        case "clean", []:
            return await _clean(conversation)
    raise HooklineError(_USAGE)


def _init(conversation: Conversation) -> str:
    if conversation.workspace.settings.enable_checkpoint or conversation.changes.is_switched_on:
        return "Checkpoints are already on."
    conversation.changes.switch_on(saves_session=not conversation.frontend.can_ask)
    return (
        "Checkpoints cover commands in this session, also when you resume it. "
        "For every session, set chat.enableCheckpoint to true."
    )


async def _restore(
    conversation: Conversation, checkpoints: Checkpoints, tag: str, *, is_hard: bool
) -> str:
    if not tag:
        listing = await asyncio.to_thread(checkpoints.listing)
        if not conversation.frontend.can_ask:
            return "\n".join((*listing, "Choose one with /checkpoint restore TAG."))
        labels = listing[::-1]
        index = await conversation.frontend.choose(Question("Restore:", options_from(labels)))
        if index is None:
            return ""
        tag = str(len(labels) - 1 - index)
    point, timeline = checkpoints.point(tag), checkpoints.timeline
    notes = []
    if any(s.id in timeline.undone for s in timeline.between(0, point.files) if s.files):
        notes.append("Earlier changes that you undid stay undone.")
    undo = undo_from(conversation, timeline, point.files, keeps_new_files=not is_hard)
    is_latest = tag == str(len(timeline.current_turns)) or point.conversation == len(timeline.lines)
    if is_latest and not undo:
        return " ".join((f"Nothing has happened since checkpoint {tag}.", *notes))
    if undo and not is_hard and any(not f.before for step in undo.steps for f in step.files):
        notes.append("Files that the agent has created since are kept. --hard deletes them.")
    if undo and not await undo.confirm(f"Restore checkpoint {tag}, with its conversation?"):
        return "Nothing was changed."
    original = conversation.id
    restored = await rewind(conversation, point.conversation, undo)
    heading = f"Back at checkpoint {tag}, in the new session {conversation.id}."
    return "\n".join((heading, *report(restored, original), *notes))


async def _clean(conversation: Conversation) -> str:
    store, frontend = conversation.changes.blobs.folder.parent, conversation.frontend
    if not store.exists():
        return "This session has no stored copies of files."
    consequence = "The changes so far cannot be undone, here or in this session's forks."
    question = Question("Delete the stored copies of files?", YES_OR_NO, (consequence,), default=1)
    if frontend.can_ask and await frontend.choose(question) != 0:
        return "Nothing was deleted."
    await conversation.changes.close()
    try:
        with suppress(FileNotFoundError):
            await asyncio.to_thread(shutil.rmtree, store)
    except OSError as error:
        raise HooklineError(f"Cannot delete {short_path(store)}: {error.strerror}.") from None
    return f"Deleted the stored copies of files. {consequence}"
