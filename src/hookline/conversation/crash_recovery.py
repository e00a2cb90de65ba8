"""Completes the record of changed files after a crash, in whichever fork of a session it happened.

Forks share their files. So this must happen as soon as any of them is resumed, before the work
there can be mistaken for that of the step that was cut short.
"""

import asyncio
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import msgspec

from hookline.agent.changes.recorder import CUT_SHORT
from hookline.agent.changes.recovery import as_far_as_made, recovered
from hookline.agent.changes.step import ChangeStore, SavedStep
from hookline.agent.transcript import Transcript
from hookline.conversation.scanner import WorkspaceScanner
from hookline.core.errors import HooklineError
from hookline.core.snapshot import Snapshot
from hookline.sessions.store import SessionStore
from hookline.sessions.turns import read_timeline
from hookline.snapshots.saved_step import load_step
from hookline.snapshots.tidy import remove_abandoned_shadow


class CrashRecovery:
    """Recovers the session of `transcript`, and the others that share its store."""

    def __init__(
        self,
        transcript: Transcript,
        sessions: SessionStore,
        scanner: WorkspaceScanner,
        store: ChangeStore,
    ) -> None:
        self._transcript = transcript
        self._sessions = sessions
        self._scanner = scanner
        self._store = store

    async def run(self, shadows: Mapping[str, Path]) -> None:
        """Log what the abandoned `shadows` show, and remove them. Raises `HooklineError`."""
        await self._correct_last_edit(self._transcript)
        for name, shadow in shadows.items():
            saved = _saved_step(shadow)
            session_id = saved and self._session_cut_short(saved.id)
            if saved and session_id == self._transcript.log.id:
                await self._finish(saved, name, self._transcript)
            elif saved and session_id:
                try:
                    log, found = self._sessions.open(session_id)
                except HooklineError:
                    continue  # The process that has the session open recovers it.
                with closing(log):
                    other = Transcript(log)
                    other.history = found.history
                    await self._correct_last_edit(other)
                    await self._finish(saved, name, other)
            if any(shadow.glob("*")):  # A process may be about to lock an empty one.
                remove_abandoned_shadow(shadow)

    async def _correct_last_edit(self, transcript: Transcript) -> None:
        unanswered = {result.call_id for result in transcript.history.missing_results()}
        for step in read_timeline(transcript.log.path).steps[-1:]:
            if step.folder == str(self._store.root) and unanswered.intersection(step.calls):
                made = await asyncio.to_thread(as_far_as_made, step, self._store)
                if made != step:
                    transcript.add(made)

    def _session_cut_short(self, step_id: str) -> str | None:
        """Return the id of the latest fork that has this step, if the step is unfinished there."""
        family = self._transcript.log.outputs_folder.name
        forks = [s for s in self._sessions.listing_everywhere() if (s.outputs or s.id) == family]
        for fork in sorted(forks, key=lambda fork: fork.time, reverse=True):
            entries = (line.entry for line in read_timeline(self._sessions.file_of(fork)).lines)
            if records := [e for e in entries if isinstance(e, Snapshot) and e.id == step_id]:
                return fork.id if records[-1].gap == CUT_SHORT else None
        return None

    async def _finish(self, saved: SavedStep, shadow_name: str, transcript: Transcript) -> None:
        timeline = read_timeline(transcript.log.path)
        steps = timeline.between(timeline.positions[saved.id])
        self._scanner.take_over(shadow_name)
        scanned, gap = await self._scanner.scan()
        if not gap:
            for record in await asyncio.to_thread(recovered, saved, steps, scanned, self._store):
                transcript.add(record)
        self._scanner.close()


def _saved_step(shadow: Path) -> SavedStep | None:
    try:
        return msgspec.json.decode(load_step(shadow), type=SavedStep)
    except ValueError:
        return None
