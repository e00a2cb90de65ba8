"""Scans the workspace with the shadow of the conversation's current session."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hookline.agent.changes.step import SavedStep
from hookline.agent.transcript import Transcript
from hookline.core.snapshot import ChangedFile
from hookline.core.text import encode_json
from hookline.core.threads import in_thread_to_the_end
from hookline.kiro.homes import Homes
from hookline.policy.policy import Policy
from hookline.snapshots.blobs import Blobs
from hookline.snapshots.counts import counted

if TYPE_CHECKING:
    from hookline.snapshots.shadow import Shadow


class WorkspaceScanner:
    """Runs scans off the event loop. The shadow is imported and made when it is first needed."""

    def __init__(
        self,
        homes: Homes,
        transcript: Transcript,
        policy: Callable[[], Policy],
        is_wanted: Callable[[], bool],
    ) -> None:
        self._homes = homes
        self._transcript = transcript
        self._policy = policy
        self._is_wanted = is_wanted
        self._shadow: Shadow | None = None
        self._folder: Path | None = None

    @property
    def is_on(self) -> bool:
        return self._is_wanted()

    async def scan(self, *, report: bool = True) -> tuple[Sequence[ChangedFile], str]:
        log, policy = self._transcript.log, self._policy()
        paths = policy.paths()

        def denied_in(folder: str, names: Sequence[str]) -> set[str]:
            if not paths.may_restrict_reading(folder, names):
                return set()
            reasons = {p: policy.why_hidden(p, paths) for p in (f"{folder}/{n}" for n in names)}
            return {path for path, reason in reasons.items() if reason and reason.effect == "deny"}

        def work() -> tuple[Sequence[ChangedFile], str]:
            is_current = self._folder == log.outputs_folder
            shadow = self._shadow if self._shadow and is_current else self._open(log.id)
            had_baseline, found = shadow.has_baseline, shadow.scan(denied_in, report=report)
            why = found.gap or ("" if had_baseline else "there was no snapshot from before")
            gap = why and f"What a command, MCP tool or hook changed cannot be undone, since {why}."
            blobs = Blobs(log.outputs_folder)
            return [counted(file, blobs) for file in found.files], gap

        return await in_thread_to_the_end(work)

    async def accept(self) -> None:
        if self._shadow:
            await in_thread_to_the_end(self._shadow.accept)

    def keep(self, step: SavedStep) -> None:
        if self._shadow:
            self._shadow.keep_step(encode_json(step))

    def take_over(self, session_id: str) -> None:
        """Go on with the shadow that a crash left behind under this id."""
        self._open(session_id)

    def close(self) -> None:
        if self._shadow:
            self._shadow.close()
        self._shadow = None

    def _open(self, session_id: str) -> "Shadow":
        from hookline.snapshots.shadow import Shadow

        self.close()
        homes, self._folder = self._homes, self._transcript.log.outputs_folder
        self._shadow = Shadow(homes.root, self._folder, session_id, (homes.user, homes.hookline))
        return self._shadow
