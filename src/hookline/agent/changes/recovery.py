"""Corrects the record of a step that a crash cut short."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from hookline.agent.changes.activity import Activity
from hookline.agent.changes.step import ChangeStore
from hookline.core.snapshot import ChangedFile, Snapshot
from hookline.snapshots.blobs import blob_id
from hookline.snapshots.counts import counted
from hookline.snapshots.reversal import content_of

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
    step: Snapshot,
    turn: Sequence[Snapshot],
    scanned: Sequence[ChangedFile],
    crashed_at: float,
    store: ChangeStore,
) -> Snapshot:
    """Return `step` with the `scanned` changes that precede the crash. `turn` has all the steps.

    What changed later may be the user's work. What file tools did is in the other steps already.
    A deletion has no time of its own, so it is kept: its copy may be the last one of the file.
    """
    index, activity = turn.index(step), Activity((0, crashed_at))
    logged = {file.path: file.after for earlier in turn[:index] for file in earlier.files}
    edited_later = {file.path for later in turn[index + 1 :] for file in later.files}
    files, gaps = [], set()
    for file in scanned:
        before = logged.get(file.path, file.before)
        if file.path in edited_later or (file.path in logged and before == file.after):
            continue
        if not activity.has_seen(store.root / file.path):
            gaps.add(_CHANGED_LATER)
            if file.after:
                continue
            gaps.add(_DELETED_SOMETIME)
        files.append(counted(replace(file, before=before), store.blobs))
    gap = " ".join(text for text in (_CHANGED_LATER, _DELETED_SOMETIME) if text in gaps)
    return replace(step, files=tuple(files), gap=gap)
