"""Takes back the file changes of some steps, logs that as a step, and tells the model.

The step is logged before any file is written, and the note to the model after the last. So a step
without its note was cut short, and the next undo or redo finishes it.
"""

import asyncio
import os
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from hookline.agent.calls.buffer_sync import refresh, saving
from hookline.agent.calls.file_editor import workspace_lock
from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError, ToolError
from hookline.core.files import real_path
from hookline.core.frontend import YES_OR_NO, Option, Question
from hookline.core.messages import Prompt
from hookline.core.restored import Restored
from hookline.core.snapshot import ChangedFile, Snapshot
from hookline.core.text import one_line, plural
from hookline.core.threads import in_thread_to_the_end
from hookline.sessions.turns import Timeline, time_of
from hookline.snapshots.counts import net_changes
from hookline.snapshots.restore import restore, stored
from hookline.snapshots.reversal import Reversal, plan_reversal
from hookline.tools.files.unsaved import unsaved_files

Kind = Literal["undo", "redo"]

LISTED_FILES = 40
_SECONDS_OF_CLOCK_LAG = 0.01
"""A file system stamps a new folder from a clock that may be one tick behind."""
_NOTES: dict[Kind, str] = {
    "undo": "The user undid file changes of yours. Do not make them again unless you are asked to.",
    "redo": "The user brought back file changes of yours that had been undone.",
}


class Undo(Struct, frozen=True):
    """An undo or a redo that has not been carried out yet."""

    conversation: Conversation
    kind: Kind
    steps: Sequence[Snapshot]
    """The steps to take back, the oldest first."""
    began: float
    """The time before which these steps created no folder."""
    subject: str = ""
    """Words for what is taken back, such as "the changes for 'fix the parser'"."""
    keeps_new_files: bool = False
    is_logged: bool = False
    """Whether this finishes an undo or a redo that was cut short."""
    unfinished: "Undo | None" = None
    """The rest of an undo that was cut short, which has to be finished before this one."""

    @property
    def other_folder(self) -> str | None:
        """The folder in which a step was made, unless that is this one or its former name."""
        store, header = self.conversation.sessions, self.conversation.log.header
        is_at_home = store.folder_of(header) == str(store.root)
        for folder in sorted({step.folder or header.cwd for step in self.steps if step.files}):
            was_renamed = is_at_home and not os.path.lexists(folder)
            if not was_renamed and real_path(Path(folder)) != real_path(store.root):
                return folder
        return None

    async def preview(self) -> Restored:
        """Return what `apply` would do now."""
        first = await self.unfinished.preview() if self.unfinished else Restored()
        return _combined(first, self._summary(await asyncio.to_thread(self._plan)))

    async def confirm(self, question: str) -> bool | None:
        """List what would change and ask. Return None if the user gives no answer.

        Where nobody can be asked, the answer is yes.
        """
        frontend, jobs = self.conversation.frontend, self.conversation.services.jobs.running()
        if not frontend.can_ask or not (preview := await self.preview()).changed:
            return True
        options = list(YES_OR_NO)
        if jobs:
            options.append(Option(f"Yes, and stop {plural(len(jobs), 'background job')} first"))
        details = tuple(preview.lines(is_done=False, limit=LISTED_FILES))
        answer = await frontend.choose(Question(question, tuple(options), details))
        if answer == 2:
            await asyncio.gather(*(job.stop() for job in jobs.values()))
        return None if answer is None else answer in (0, 2)

    async def apply(self) -> Restored:
        """Change the files back, from how they are by now. Raises `HooklineError`."""
        first = await self.unfinished.apply() if self.unfinished else Restored()
        await self.conversation.changes.settle()
        try:
            lock = await workspace_lock(self.conversation.workspace.homes.root)
        except ToolError as error:
            raise HooklineError(str(error)) from None
        homes, buffers = self.conversation.workspace.homes, self.conversation.buffers
        paths = [homes.root / file.path for step in self.steps for file in step.files]
        with lock:
            unsaved = await unsaved_files(buffers, filter(Path.is_file, paths))
            try:
                async with saving(unsaved, homes.writer):
                    reversal = await asyncio.to_thread(self._plan)
            except ToolError as error:
                raise HooklineError(str(error)) from None
            if not self.is_logged:
                await self._log(reversal)
            restored = await self._write(reversal)
            if buffers:
                for name in (*restored.restored, *restored.merged):
                    await refresh(buffers, homes.root / name, homes.writer)
            return _combined(first, restored)

    def _plan(self) -> Reversal:
        if folder := self.other_folder:
            advice = "Resume the session there."
            if not os.path.lexists(folder):
                advice = f"If it was renamed to this one, first use: /sessions adopt {folder}"
            raise HooklineError(f"Those changes were made in {folder}, not here. {advice}")
        root = real_path(self.conversation.workspace.homes.root)
        changes = [file for step in self.steps for file in step.files]
        if self.keeps_new_files:
            first = {file.path: file for file in reversed(changes)}
            changes = [file for file in changes if first[file.path].before]
        return plan_reversal(changes, root, self.conversation.changes.blobs)

    async def _log(self, reversal: Reversal) -> None:
        changes = self.conversation.changes
        blobs = changes.blobs
        try:
            files = await asyncio.to_thread(lambda: [stored(e, blobs) for e in reversal.edits])
        except OSError as error:
            raise HooklineError(
                f"Cannot copy the files as they are now, so none was changed: {error.strerror}."
            ) from None
        changes.add_reversal(self.kind, files, [step.id for step in self.steps])

    async def _write(self, reversal: Reversal) -> Restored:
        homes, since = self.conversation.workspace.homes, self.began - _SECONDS_OF_CLOCK_LAG
        results: list[Restored] = []

        def write() -> None:
            failed = restore(reversal.edits, real_path(homes.root), homes.writer, since)
            results.append(self._summary(reversal, failed))

        try:
            await in_thread_to_the_end(write)
        finally:  # Ctrl-C waits for the files, so the model has to hear of them then too.
            if results:
                self.conversation.note(_note(self.kind, results[0]))
        return results[0]

    def _summary(self, reversal: Reversal, failed: Mapping[str, str] = {}) -> Restored:
        edits = [edit for edit in reversal.edits if edit.path not in failed]
        return Restored(
            restored=tuple(e.path for e in edits if e.wanted and not e.is_merged),
            merged=tuple(e.path for e in edits if e.is_merged),
            deleted=tuple(e.path for e in edits if not e.wanted),
            left={**reversal.left, **failed},
            gaps=tuple(dict.fromkeys(step.gap for step in self.steps if step.gap)),
        )


def undo_of(
    conversation: Conversation,
    timeline: Timeline,
    steps: Sequence[Snapshot],
    *,
    keeps_new_files: bool = False,
) -> Undo:
    """Prepare to take back some of the agent's steps, which are given oldest first."""
    began = _began(timeline, steps[0]) if steps else time.time()
    return Undo(conversation, "undo", steps, began, keeps_new_files=keeps_new_files)


async def next_undo(conversation: Conversation) -> Undo | None:
    """Prepare to take back the latest turn that has changes in effect, if there is one."""
    timeline = await conversation.changes.timeline()
    if unfinished := unfinished_reversal(conversation, timeline, "undo"):
        return unfinished
    in_turns = {step.id for turn in timeline.turns for step in turn.steps}
    earlier = [s for s in timeline.steps if s.kind == "agent" and s.id not in in_turns]
    for candidates in (*(turn.steps for turn in reversed(timeline.turns)), earlier):
        steps = [step for step in candidates if step.id not in timeline.undone]
        if any(step.gap for step in steps) or net_changes(steps, conversation.changes.blobs):
            subject = _subject(timeline, [step.id for step in steps])
            return replace(undo_of(conversation, timeline, steps), subject=subject)
    return None


async def next_redo(conversation: Conversation) -> Undo | None:
    """Prepare to take back the latest undo that is in effect, if there is one."""
    timeline = await conversation.changes.timeline()
    if unfinished := unfinished_reversal(conversation, timeline, "redo"):
        return unfinished
    for step in reversed(timeline.steps):
        if step.kind == "undo" and step.id not in timeline.undone:
            subject = _subject(timeline, step.reverses)
            return Undo(conversation, "redo", [step], _began(timeline, step), subject)
    return None


def unfinished_reversal(conversation: Conversation, timeline: Timeline, kind: Kind) -> Undo | None:
    """Prepare the rest of the latest step, if it is of this kind and has no note after it."""
    if not timeline.steps or (step := timeline.steps[-1]).kind != kind:
        return None
    entries = [line.entry for line in timeline.lines if isinstance(line.entry, Prompt | Snapshot)]
    following = next((after for entry, after in pairwise(entries) if entry is step), None)
    if isinstance(following, Prompt) and following.source == "hookline":
        return None
    if isinstance(following, Snapshot) and following.kind == kind:
        return None  # A rewind puts an empty step in place of a note that it leaves out.
    backwards = tuple(ChangedFile(file.path, file.after, file.before) for file in step.files)
    first = next((earlier for earlier in timeline.steps if earlier.id in step.reverses), step)
    steps, subject = [replace(step, files=backwards)], "the rest of what was cut short"
    return Undo(conversation, kind, steps, _began(timeline, first), subject, is_logged=True)


def _combined(first: Restored, then: Restored) -> Restored:
    """Return the effect of two undos in a row. For a file that both name, the second counts."""
    named = {*then.changed, *then.left}
    return Restored(
        (*(path for path in first.restored if path not in named), *then.restored),
        (*(path for path in first.merged if path not in named), *then.merged),
        (*(path for path in first.deleted if path not in named), *then.deleted),
        {path: why for path, why in first.left.items() if path not in named} | then.left,
        then.gaps,
    )


def _note(kind: Kind, result: Restored) -> str:
    lines = result.lines(limit=LISTED_FILES)[: 2 * LISTED_FILES] or ["No file had to change."]
    return "\n".join((f"{_NOTES[kind]} Read a file again before you edit it.", *lines))


def _began(timeline: Timeline, step: Snapshot) -> float:
    """Return the time of an undo or a redo, or else that of the prompt that led to the step."""
    began, starts = "", {turn.position for turn in timeline.turns}
    for position, line in enumerate(timeline.lines):
        if position in starts or not began or (line.entry is step and step.kind != "agent"):
            began = time_of(line)
        if position == timeline.positions[step.id]:
            break
    try:
        return datetime.fromisoformat(began).timestamp()
    except ValueError:
        return time.time()


def _subject(timeline: Timeline, ids: Sequence[str]) -> str:
    turns = [turn for turn in timeline.turns if any(step.id in ids for step in turn.steps)]
    if len(turns) == 1:
        return f"the changes for '{one_line(turns[0].prompt, 60)}'"
    return f"the changes of {plural(len(turns), 'turn')}" if turns else "the agent's changes"
