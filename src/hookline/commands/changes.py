"""Implements `/diff` and `/rewind`."""

import asyncio
import re
from collections.abc import Sequence

from hookline.conversation.conversation import Conversation
from hookline.conversation.diff import diff_of, recent_steps
from hookline.conversation.rewind import label_of, rewind, turn_back, undo_from
from hookline.conversation.undo import LISTED_FILES
from hookline.core.errors import HooklineError
from hookline.core.events import DiffText
from hookline.core.frontend import Question, options_from
from hookline.core.restored import Restored
from hookline.core.snapshot import Snapshot
from hookline.core.text import one_line, plural
from hookline.snapshots.counts import net_changes
from hookline.snapshots.patches import statistics


async def diff_command(conversation: Conversation, count: str) -> str:
    if count and not re.fullmatch("[1-9][0-9]{0,8}", count):
        raise HooklineError("Use /diff for the whole session, or /diff N for the last N turns.")
    if not conversation.log.exists:
        return "Nothing has changed in a new session. --resume opens the last one."
    steps = await recent_steps(conversation, int(count) if count else None)
    where = f"the last {plural(int(count), 'turn').removeprefix('1 ')}" if count else "this session"
    summary = await summary_of(conversation, steps, f"in {where}")
    diff = await diff_of(conversation, steps)
    return DiffText(f"{summary}\n\n{diff[:-1]}") if diff else summary


async def summary_of(conversation: Conversation, steps: Sequence[Snapshot], where: str) -> str:
    """Return the files that `steps` changed with their line counts, and what was not recorded."""
    files = await asyncio.to_thread(net_changes, steps, conversation.changes.blobs)
    listing = statistics(files) if files else f"No changes to files are recorded {where}."
    return "\n".join((listing, *dict.fromkeys(step.gap for step in steps if step.gap)))


async def rewind_command(conversation: Conversation, arguments: str) -> str:
    words = arguments.split()
    flags = {word for word in words if word.startswith("--")}
    if len(flags) > 1 or flags - {"--files", "--no-files"}:
        raise HooklineError("Use /rewind [N] [--files|--no-files].")
    timeline, frontend = await conversation.changes.timeline(), conversation.frontend
    if (
        not (count := " ".join(word for word in words if word not in flags))
        and timeline.current_turns
    ):
        labels = [label_of(timeline, turn) for turn in reversed(timeline.current_turns)]
        if not frontend.can_ask:
            return "\n".join(f"/rewind {n}  {label}" for n, label in enumerate(labels, 1))
        index = await frontend.choose(Question("Go back to before:", options_from(labels)))
        if index is None:
            return ""
        count = str(index + 1)
    turn = turn_back(conversation, timeline, count)
    undo = undo_from(conversation, timeline, turn.position)
    can_restore = bool(undo and not undo.other_folder and (await undo.preview()).changed)
    restores: bool | None = "--files" in flags
    if undo and can_restore and not flags and frontend.can_ask:
        restores = await undo.confirm("Restore the files too?")
    if restores is None:
        return "Nothing was changed."
    original = conversation.id
    restored = await rewind(conversation, turn.position, undo if restores else None)
    heading = f"Back before '{one_line(turn.prompt, 70)}', in the new session {conversation.id}."
    hint = ["/diff shows the changes that stay, and /undo takes them back."]
    return "\n".join(
        (heading, *report(restored, original), *(hint if can_restore and not restores else ()))
    )


def report(restored: Restored | None, original: str) -> list[str]:
    """Return the lines that say what going back did to the files, and where the original is."""
    lines = [f"  {line}" for line in restored.lines(limit=LISTED_FILES)] if restored else []
    has_changed = restored and restored.changed
    outcome = "/redo brings the changes back." if has_changed else "No file was changed back."
    return [*lines, f"{outcome} The original is {original}."]
