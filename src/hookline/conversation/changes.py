"""The record of the files that a conversation's agent has changed."""

from collections.abc import Sequence
from typing import Literal
from uuid import uuid4

from hookline.agent.transcript import Transcript
from hookline.core.errors import HooklineError
from hookline.core.snapshot import ChangedFile, Snapshot
from hookline.sessions.turns import Timeline, lines_across_forks, timeline_of
from hookline.snapshots.blobs import Blobs


class Changes:
    """Reads and extends the record of changed files in the conversation's current session."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript

    @property
    def blobs(self) -> Blobs:
        return Blobs(self._transcript.log.outputs_folder)

    async def settle(self) -> None:
        """Finish any scan that is under way, so that the log has every change so far."""

    async def timeline(self) -> Timeline:
        """Return the session's turns and steps, complete up to now. Raises `HooklineError`."""
        await self.settle()
        log = self._transcript.log
        try:
            return timeline_of(lines_across_forks(log.path) if log.exists else [])
        except OSError as error:
            raise HooklineError(f"Cannot read the session's log: {error.strerror}.") from None

    def add_reversal(
        self, kind: Literal["undo", "redo"], files: Sequence[ChangedFile], reverses: Sequence[str]
    ) -> Snapshot:
        """Log an undo or a redo that changed `files` to take back the steps with these ids."""
        step = Snapshot(uuid4().hex[:12], tuple(files), kind=kind, reverses=tuple(reverses))
        self._transcript.add(step)
        return step
