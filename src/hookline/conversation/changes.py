"""The record of the files that a conversation's agent has changed."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from hookline.agent.changes.recorder import ChangeRecorder
from hookline.agent.changes.step import ChangeStore, new_id
from hookline.agent.transcript import Transcript
from hookline.conversation.scanner import WorkspaceScanner
from hookline.core.drafts import remove_abandoned_drafts
from hookline.core.errors import HooklineError
from hookline.core.events import Emit, FilesChanged
from hookline.core.files import make_private_folder, short_path
from hookline.core.snapshot import ChangedFile, Snapshot
from hookline.core.text import plural
from hookline.sessions.store import SessionStore
from hookline.snapshots.blobs import Blobs
from hookline.snapshots.counts import net_changes
from hookline.snapshots.tidy import abandoned_shadows

if TYPE_CHECKING:
    from hookline.sessions.turns import Timeline


class Changes:
    """Reads and extends the record of changed files in the conversation's current session."""

    def __init__(
        self,
        root: Path,
        transcript: Transcript,
        scanner: WorkspaceScanner,
        has_jobs: Callable[[], bool],
        emit: Emit,
    ) -> None:
        self.recorder = ChangeRecorder(root, transcript, scanner, has_jobs, emit)
        self._switched_on: Path | None = None
        """The marker that `/checkpoint init` asked for. It is written once its session is."""
        self._root = root
        self._transcript = transcript
        self._scanner = scanner
        self._emit = emit
        self._gaps_said: set[str] = set()

    @property
    def blobs(self) -> Blobs:
        return Blobs(self._transcript.log.outputs_folder)

    @property
    def is_switched_on(self) -> bool:
        """Whether `/checkpoint init` was run in this session, or in one that shares its store."""
        return self._switched_on == self._marker or os.path.exists(self._marker)

    def switch_on(self, *, saves_session: bool) -> None:
        """Record the changes of commands from now on, in later runs of the session too.

        With `saves_session`, a session that is still empty is saved, so that it can be resumed.
        """
        self._switched_on = self._marker
        if saves_session and not self._transcript.log.exists:
            self._transcript.name_after("/checkpoint init")
            self._transcript.add(Snapshot(new_id()))
        if self._transcript.log.exists:
            self._write_marker()

    async def settle(self) -> None:
        """Finish any scan that is under way, so that the log has every change so far."""
        await self.recorder.settle()

    @asynccontextmanager
    async def turn(self, command: str = "") -> AsyncIterator[None]:
        """Record the changes of a turn, and report them however it ends.

        Give the slash `command` if the turn puts no prompt in the log.
        """
        if self._switched_on == self._marker:
            self._write_marker()
        if command:
            self._transcript.add(Snapshot(new_id(), command=command))
        self.recorder.begin_turn()
        try:
            yield
        finally:
            if steps := await self.recorder.end_turn():
                await self._report(steps)

    async def recover(self, sessions: SessionStore) -> None:
        """If a run of the session or of a fork crashed, complete its record and clean up."""
        remove_abandoned_drafts(self._transcript.log.path.parent)
        remove_abandoned_drafts(self.blobs.folder)
        shadows = abandoned_shadows(self.blobs.folder.parent)
        if shadows or self._transcript.history.missing_results():
            from hookline.conversation.crash_recovery import CrashRecovery

            await self.settle()
            await self.recorder.close()
            store = ChangeStore(self._root, self.blobs)
            await CrashRecovery(self._transcript, sessions, self._scanner, store).run(shadows)

    async def close(self) -> None:
        await self.recorder.close()
        self._scanner.close()

    async def timeline(self) -> "Timeline":
        """Return the session's turns and steps, complete up to now. Raises `HooklineError`."""
        from hookline.sessions.turns import read_timeline, timeline_of

        await self.settle()
        log = self._transcript.log
        return read_timeline(log.path) if log.exists else timeline_of([])

    def add_reversal(
        self, kind: Literal["undo", "redo"], files: Sequence[ChangedFile], reverses: Sequence[str]
    ) -> Snapshot:
        """Log an undo or a redo that changed `files` to take back the steps with these ids."""
        step = Snapshot(
            new_id(), tuple(files), kind=kind, reverses=tuple(reverses), folder=str(self._root)
        )
        self._transcript.add(step)
        return step

    @property
    def _marker(self) -> Path:
        """The empty file that tells later runs and forks of the session to cover commands."""
        return self._transcript.log.outputs_folder / "covers-commands"

    def _write_marker(self) -> None:
        marker = self._marker
        try:
            make_private_folder(marker.parent)
            marker.touch(0o600)
        except OSError as error:
            raise HooklineError(f"Cannot write {short_path(marker)}: {error.strerror}.") from None

    async def _report(self, steps: Sequence[Snapshot]) -> None:
        files = await asyncio.to_thread(net_changes, steps, self.blobs)
        gaps = [*dict.fromkeys(s.gap for s in steps if s.gap and s.gap not in self._gaps_said)]
        self._gaps_said.update(gaps)
        for reason in dict.fromkeys(file.skipped for file in files if file.skipped):
            first, *others = (file.path for file in files if file.skipped == reason)
            more = f" and {plural(len(others), 'other file')}" if others else ""
            gaps.append(f"The change to {first}{more} cannot be undone ({reason}).")
        if files or gaps:
            self._emit(FilesChanged(tuple(files), tuple(gaps)))
