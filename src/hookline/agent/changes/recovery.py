"""Corrects the record of a step that a crash cut short."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from hookline.agent.changes.activity import Activity
from hookline.agent.changes.step import ChangeStore, LoggedFile, OpenStep, SavedStep
from hookline.core.snapshot import ChangedFile, Snapshot
from hookline.snapshots.blobs import blob_id
from hookline.snapshots.reversal import content_of
from hookline.snapshots.skip_reasons import DENIED
from hookline.snapshots.versions import Copy

_CHANGED_LATER = "Hookline crashed during this step. Files that changed after that are left out."
_DELETED_SOMETIME = "Files that are missing count as deleted by it, even if you deleted them since."


def as_far_as_made(step: Snapshot, store: ChangeStore) -> Snapshot:
    """Return a file tool's step, which is logged in advance, without the files it never wrote."""
    files = (file for file in step.files if not _is_as_before(file, store.root / file.path))
    return replace(step, files=tuple(files))


def _is_as_before(file: ChangedFile, path: Path) -> bool:
    if not file.before:
        return not os.path.lexists(path)
    try:
        now = content_of(path) if file.before.blob else None
    except OSError:
        return False
    if not now or blob_id(now.data) != file.before.blob:
        return False
    return now.is_link if file.before.is_link else now.mode == file.before.mode


def recovered(
    saved: SavedStep,
    steps: Sequence[Snapshot],
    scanned: Sequence[ChangedFile],
    store: ChangeStore,
) -> list[Snapshot]:
    """Return the records that the scan of a step would have led to, had there been no crash.

    `steps` are those in the log, from the one that was cut short on.
    """
    first, *later = steps
    written = {
        file.path: LoggedFile(Copy(file.after, file.skipped), is_denied=file.skipped == DENIED)
        for step in later
        for file in step.files
    }
    step, activity = OpenStep(), _ActivityUntilCrash(*saved.periods)
    step.id, step.calls, step.activity, step.is_logged = first.id, [*first.calls], activity, True
    step.found_by_edits = {name: saved.found_by_edits.get(name) for name in written}
    *others, own = step.records(scanned, saved.edited_before | written, store)
    gap = " ".join(text for text in (_CHANGED_LATER, _DELETED_SOMETIME) if text in activity.gaps)
    return [*(other for other in others if other.files), replace(own, gap=gap)]


class _ActivityUntilCrash(Activity):
    """Explains no change that is newer than the last period, since it may be the user's work.

    A deletion has no time of its own, so it is kept: its copy may be the last one of the file.
    """

    def __init__(self, *periods: tuple[float, float]) -> None:
        super().__init__(*periods)
        self.gaps: set[str] = set()
        self._end = periods[-1][1]

    def may_explain(self, path: Path, root: Path, *, has_deletions: bool = False) -> bool:
        nearest = next(entry for entry in (path, *path.parents) if os.path.lexists(entry))
        if nearest.lstat().st_ctime <= self._end:
            return super().may_explain(path, root, has_deletions=has_deletions)
        is_deleted = nearest != path
        self.gaps |= {_CHANGED_LATER, _DELETED_SOMETIME} if is_deleted else {_CHANGED_LATER}
        return is_deleted
