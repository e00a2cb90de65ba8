"""Writes the log's `snapshot` records, for an agent and all its subagents.

A file tool's change is copied and logged before it is made. What commands, MCP tools and hooks
change is found by a scan, which runs while the model thinks: only the next call that may write
waits for it.
"""

import asyncio
import stat
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from hookline.agent.changes.activity import Activity
from hookline.agent.changes.step import ChangeStore, LoggedFile, OpenStep, SavedStep, new_id
from hookline.agent.transcript import Transcript
from hookline.core.events import Emit, Notice
from hookline.core.git import checked_out
from hookline.core.snapshot import ChangedFile, Snapshot
from hookline.core.threads import in_thread_to_the_end
from hookline.snapshots.blobs import Blobs
from hookline.snapshots.versions import Copy, change_between, copy_of, copy_of_bytes

LONGEST_WAIT_SECONDS = 5.0
HEARTBEAT_SECONDS = 0.1
_IDLE_TIME_PER_SCAN = 10

NOT_SCANNED = (
    "If a command or an MCP tool changed files, that cannot be undone. "
    "Set chat.enableCheckpoint to true to record it."
)
CUT_SHORT = "Hookline stopped before it could record what a command or a hook changed."
_TOO_SLOW = "A snapshot took too long, so a command ran without one and may not be undone."
_HEAD_MOVED = (
    "A command moved git's HEAD. Undo restores only files, so commits and branches stay as they "
    "are and an undo shows as uncommitted changes."
)
_JOB_RUNS_ON = "A background job is still running. What it changes between turns cannot be undone."


class Scanner(Protocol):
    """Finds the changes in the whole workspace."""

    @property
    def is_on(self) -> bool: ...

    async def scan(self, *, report: bool = True) -> tuple[Sequence[ChangedFile], str]:
        """Return the changes since the previous scan, and a sentence on what it may have missed."""

    async def accept(self) -> None:
        """Make the latest scan the one to compare with, now that its changes are in the log."""

    def keep(self, step: SavedStep) -> None:
        """Store `step` beside the latest scan, in place of the previous one."""


class Write(NamedTuple):
    """What a file tool is about to do to one file. With no `data`, it deletes it."""

    path: Path
    data: bytes | None
    is_denied: bool
    """Whether a rule denies reading the file, so that it must not be copied."""


class ChangeRecorder:
    """Records the changes of one turn at a time, in the log of the user's own session."""

    def __init__(
        self,
        root: Path,
        transcript: Transcript,
        scanner: Scanner,
        has_jobs: Callable[[], bool],
        emit: Emit,
    ) -> None:
        self._root = root
        self._transcript = transcript
        self._scanner = scanner
        self._has_jobs = has_jobs
        self._emit = emit
        self._steps: dict[str, Snapshot] | None = None
        """The records of the current turn by their ids, or None between turns."""
        self._open: OpenStep | None = None
        self._edited: dict[str, LoggedFile] = {}
        self._writing = asyncio.Lock()
        """Keeps a file tool's write apart from the scan of a step."""
        self._scan: asyncio.Task[None] | None = None
        self._scan_of_a_step: asyncio.Task[None] | None = None
        self._scan_seconds = self._scanned_at = 0.0
        self._is_late = False

    @property
    def is_scanning(self) -> bool:
        """Tell whether the changes of commands are being recorded now."""
        return self._steps is not None and self._scanner.is_on

    def begin_turn(self) -> None:
        """Start a scan. What it finds was changed since the last turn, and so is the user's."""
        self._steps, self._edited, self._is_late = {}, {}, False
        if self._scanner.is_on:
            self._start_scan(None)

    async def end_turn(self) -> list[Snapshot]:
        """Finish the record of the turn, and return its steps."""
        try:
            await self.finish()
            return list((self._steps or {}).values())
        finally:
            self._steps = self._open = None

    async def finish(self) -> None:
        """Log all that the turn has changed, with a warning if a job may go on changing files."""
        is_said = any(step.gap == _JOB_RUNS_ON for step in (self._steps or {}).values())
        if self._has_jobs() and self.is_scanning and not is_said:
            self._open = self._open or OpenStep()
            self._log(Snapshot(new_id(), gap=_JOB_RUNS_ON))
        self.close_step()
        await self.settle()

    def close_step(self) -> None:
        """Start the scan for all that has run, unless a subagent's command is running still."""
        if (step := self._open) and not step.activity.running:
            self._open = None
            self._start_scan(step)

    async def settle(self) -> None:
        """Wait for the scans that will add to the log. Raises `HooklineError` if it failed."""
        if scan := self._scan_of_a_step:
            await asyncio.wait([scan])
            self._scan_of_a_step = None if self._scan_of_a_step is scan else self._scan_of_a_step
            scan.result()

    async def close(self) -> None:
        """Wait for the latest scan, so that nothing uses the store any more."""
        if self._scan:
            await asyncio.gather(self._scan, return_exceptions=True)

    @asynccontextmanager
    async def running(
        self, call_id: str | None = None, named: Iterable[Path] = (), *, was_asked: bool = False
    ) -> AsyncIterator[None]:
        """Count what changes during this block as the work of a call, or else of a hook.

        `named` has the paths that the call is known to write, and `was_asked` says that the user
        has just approved it.
        """
        if self._steps is None:
            yield
            return
        if self._scanner.is_on:
            await self._catch_up(was_asked=was_asked)
        else:
            await self.settle()
        step = self._open = self._open or OpenStep(self._edited)
        step.calls += [call_id] if call_id and call_id not in step.calls else []
        if self._scanner.is_on:
            step.expect(named)
            step.gap = _TOO_SLOW if self._is_late else step.gap
        elif call_id:
            step.gap = NOT_SCANNED
        if not step.is_logged and (self._scanner.is_on or call_id):
            self._log(Snapshot(step.id, calls=tuple(step.calls), gap=step.gap or CUT_SHORT))
            step.is_logged = True
        is_scanned = self._scanner.is_on
        head = checked_out(self._root) if is_scanned else None
        step.activity.enter()
        self._save(step)
        heartbeat = asyncio.create_task(self._beat(step))
        try:
            yield
        finally:
            heartbeat.cancel()
            step.activity.leave()
            self._save(step)
            if is_scanned and checked_out(self._root) != head:
                self._log(Snapshot(new_id(), gap=_HEAD_MOVED))

    @asynccontextmanager
    async def editing(self, call_id: str, writes: Sequence[Write]) -> AsyncIterator[None]:
        """Record the `writes` that this block makes. A crash in it leaves them on record."""
        if self._steps is None:
            yield
            return
        if self._open and self._open.calls:
            self.close_step()  # No later scan could tell what a command did to these files.
        await self.settle()
        if self._scan and not self._is_late:  # It might take in the write's temporary file.
            await asyncio.wait([self._scan], timeout=LONGEST_WAIT_SECONDS)
            self._is_late = not self._scan.done()
        async with self._writing:
            store, blobs = self._store, self._store.blobs
            names = [store.name_of(write.path) for write in writes]

            def read() -> list[Copy]:
                return [copy_of(w.path, blobs, is_denied=w.is_denied) for w in writes]

            def changes(after: Iterable[Copy]) -> tuple[ChangedFile, ...]:
                files = (change_between(*f, blobs) for f in zip(names, before, after, strict=True))
                return tuple(f for f in files if f.before != f.after or not f.is_copied)

            before = await asyncio.to_thread(read)
            planned = (_planned(*pair, blobs) for pair in zip(writes, before, strict=True))
            step = Snapshot(new_id(), await asyncio.to_thread(changes, planned), (call_id,))
            for name, found in zip(names, before, strict=True):
                self._note_found(name, found)
            self._log(step)
            try:
                yield
            finally:
                after = await in_thread_to_the_end(read)
                for name, copy, write in zip(names, after, writes, strict=True):
                    self._edited[name] = LoggedFile(copy, write.is_denied)
                expected = dict(zip(names, before, strict=True))
                expected |= {file.path: Copy(file.after) for file in step.files}
                if [copy.version for copy in after] != [copy.version for copy in expected.values()]:
                    self._log(replace(step, files=changes(after)))

    @property
    def _store(self) -> ChangeStore:
        return ChangeStore(self._root, Blobs(self._transcript.log.outputs_folder))

    def _note_found(self, name: str, found: Copy) -> None:
        """Keep what a command or a hook of the open step did to a file that will now be written."""
        if not (step := self._open):
            return
        is_ours = step.activity.may_explain(self._root / name, self._root)
        logged = self._edited.get(name)
        step.found_by_edits.setdefault(name, found if is_ours and not logged else None)
        if is_ours and not logged:
            self._save(step)
        elif is_ours and logged and logged.copy != found:
            file = change_between(name, logged.copy, found, self._store.blobs)
            self._log(Snapshot(new_id(), (file,), tuple(step.calls)))

    async def _catch_up(self, *, was_asked: bool) -> None:
        """Wait until the latest scan shows the files as they are before a call.

        The user may have saved one meanwhile, so scan again after an approval, and whenever that
        adds little to the time that has passed.
        """
        idle = time.monotonic() - self._scanned_at
        is_busy = self._scan is not None and not self._scan.done()
        is_due = not is_busy and idle > _IDLE_TIME_PER_SCAN * self._scan_seconds
        if was_asked and self._open:
            self.close_step()
        elif not self._open and (was_asked or is_due):
            self._start_scan(None)
        if self._scan and not self._scan.done() and not self._is_late:
            await asyncio.wait([self._scan], timeout=LONGEST_WAIT_SECONDS)
            if not self._scan.done():
                self._emit(Notice(_TOO_SLOW))
        self._is_late = self._scan is not None and not self._scan.done()

    def _start_scan(self, step: OpenStep | None) -> None:
        if not step and self._has_jobs() and self._steps:
            step = OpenStep()
        if step and self._has_jobs():
            step.activity = Activity((0, float("inf")))  # A job writes at any time.
        self._scan = asyncio.create_task(self._scan_after(self._scan, step))
        if step:
            self._scan_of_a_step = self._scan

    async def _scan_after(self, previous: asyncio.Task[None] | None, step: OpenStep | None) -> None:
        if previous:
            await asyncio.wait([previous])
        started = time.monotonic()
        if not step:
            await self._scanner.scan(report=False)
        else:
            async with self._writing:
                scanned, gap = await self._scanner.scan() if self._scanner.is_on else ((), "")
                step.gap = gap or step.gap
                for record in await asyncio.to_thread(
                    step.records, scanned, self._edited, self._store
                ):
                    self._log(record)
        await self._scanner.accept()
        self._scanned_at = time.monotonic()
        self._scan_seconds = self._scanned_at - started

    async def _beat(self, step: OpenStep) -> None:
        """Keep saving the step, so that its last period tells when a crash happened."""
        while self._scanner.is_on:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            self._save(step)

    def _save(self, step: OpenStep) -> None:
        if not step.gap:  # With a gap, the scan of the previous step may be unfinished.
            until = time.time() + 2 * HEARTBEAT_SECONDS
            self._scanner.keep(step.saved(until, has_jobs=self._has_jobs()))

    def _log(self, step: Snapshot) -> None:
        """Log `step` if it says anything new. It replaces an earlier record with the same id."""
        steps = {} if self._steps is None else self._steps
        if step != steps.get(step.id) and (step.files or step.gap or step.id in steps):
            self._transcript.add(replace(step, folder=str(self._root)) if step.files else step)
            steps[step.id] = step


def _planned(write: Write, before: Copy, blobs: Blobs) -> Copy:
    if write.data is None:
        return Copy(None)
    old = before.version
    mode = old.mode if old and not old.is_link else stat.S_IFREG | 0o644
    return copy_of_bytes(write.data, mode, blobs, is_denied=write.is_denied)
