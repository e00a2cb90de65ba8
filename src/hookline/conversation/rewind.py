"""Goes back to an earlier point of a session, in a fork that still knows the state of the files."""

from collections.abc import Iterator

from msgspec.structs import replace

from hookline.agent.changes.step import new_id
from hookline.conversation.conversation import Conversation
from hookline.conversation.undo import Undo, undo_of, unfinished_reversal
from hookline.core.errors import HooklineError
from hookline.core.messages import Prompt
from hookline.core.restored import Restored
from hookline.core.snapshot import Snapshot
from hookline.core.text import one_line
from hookline.sessions.log import SessionLog
from hookline.sessions.reader import Line
from hookline.sessions.turns import Timeline, Turn

_FILES_NAMED = 3


def turn_back(conversation: Conversation, timeline: Timeline, count: str) -> Turn:
    """Return the first of the last `count` turns. Raises `HooklineError` if there is none."""
    if not (turns := timeline.current_turns):
        header = conversation.log.header
        parent = header.parent if header.origin == "compaction" else None
        earlier = f" Earlier ones are in the session {parent}." if parent else ""
        raise HooklineError(f"This session has no message to go back to.{earlier}")
    if count not in map(str, range(1, len(turns) + 1)):
        raise HooklineError(f"Say how many of your messages to undo, from 1 to {len(turns)}.")
    return turns[-int(count)]


def label_of(timeline: Timeline, turn: Turn) -> str:
    """Return the start of the turn's prompt, and the files that it changed."""
    paths = sorted({file.path for step in timeline.remaining(turn.steps) for file in step.files})
    if not paths:
        return one_line(turn.prompt, 70)
    more = f" and {len(paths) - _FILES_NAMED:,} more" if paths[_FILES_NAMED:] else ""
    return f"{one_line(turn.prompt, 40)}  ({one_line(', '.join(paths[:_FILES_NAMED]), 60)}{more})"


def undo_from(
    conversation: Conversation, timeline: Timeline, position: int, *, keeps_new_files: bool = False
) -> Undo | None:
    """Prepare to take back the changes from a line of the log on, if any are in effect.

    Some may be in effect only because an undo of them was cut short, which is then finished too.
    """
    since = timeline.between(position)
    rest = unfinished_reversal(conversation, timeline, "undo")
    if rest and not any(step.id in rest.steps[0].reverses for step in since):
        rest = None
    if not (steps := timeline.remaining(since)):
        return rest
    undo = undo_of(conversation, timeline, steps, keeps_new_files=keeps_new_files)
    return replace(undo, unfinished=rest)


async def rewind(conversation: Conversation, end: int, undo: Undo | None = None) -> Restored | None:
    """Carry out `undo`, and go on in a fork whose conversation stops before the line `end`.

    The undo comes first, so that the original session has a record of it too.
    """
    restored = await undo.apply() if undo else None
    timeline = await conversation.changes.timeline()
    await conversation.changes.close()  # The shadow has the name of the session being left.
    conversation.session_switch.fork(
        [*timeline.lines[:end], *_later_changes(timeline, end, conversation.log)]
    )
    return restored


def _later_changes(timeline: Timeline, end: int, log: SessionLog) -> Iterator[Line]:
    """Yield the records of changed files from `end` on, so that undo and redo work in the fork.

    The model hears only of those undos and redos that concern work which it still remembers.
    """
    starts = {turn.position: turn for turn in timeline.turns if turn.steps}
    remembered = {step for step, position in timeline.positions.items() if position < end}
    reversal: Snapshot | None = None
    for position, line in enumerate(timeline.lines[end:], end):
        entry = line.entry
        if turn := starts.get(position):
            start = Snapshot(new_id(), command=turn.prompt or "(no text)", is_rewound=True)
            yield Line(start, log.line(start, turn.time))
        elif isinstance(entry, Snapshot) and not entry.command:
            reversal = entry if entry.reverses else None
            if remembered.intersection(entry.reverses):
                remembered.add(entry.id)
            yield line
        elif isinstance(entry, Prompt):
            if reversal and entry.source == "hookline":
                finished = Snapshot(new_id(), kind=reversal.kind)
                yield line if reversal.id in remembered else Line(finished, log.line(finished))
            reversal = None
