"""Completes the record of a step whose scan a crash prevented."""

from collections.abc import Sequence

from msgspec.structs import replace

from hookline.agent.changes.activity import Activity
from hookline.agent.changes.step import Place
from hookline.core.snapshot import ChangedFile, Snapshot
from hookline.snapshots.counts import counted

_CHANGED_LATER = "Hookline crashed during this step. Files that changed after that are left out."
_DELETED_SOMETIME = "Files that are missing count as deleted by it, even if you deleted them since."


def recovered(
    step: Snapshot,
    turn: Sequence[Snapshot],
    scanned: Sequence[ChangedFile],
    crashed_at: float,
    place: Place,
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
        if not activity.has_seen(place.root / file.path):
            gaps.add(_CHANGED_LATER)
            if file.after:
                continue
            gaps.add(_DELETED_SOMETIME)
        files.append(counted(replace(file, before=before), place.blobs))
    gap = " ".join(text for text in (_CHANGED_LATER, _DELETED_SOMETIME) if text in gaps)
    return replace(step, files=tuple(files), gap=gap)
