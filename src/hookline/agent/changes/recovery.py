"""Completes the record of a step whose scan a crash prevented."""

from collections.abc import Sequence

from msgspec.structs import replace

from hookline.agent.changes.activity import Activity
from hookline.agent.changes.step import Place
from hookline.core.snapshot import ChangedFile, Snapshot
from hookline.snapshots.counts import counted

_CHANGED_LATER = "Hookline crashed during this step. Files that changed after that are left out."


def recovered(
    step: Snapshot,
    turn: Sequence[Snapshot],
    scanned: Sequence[ChangedFile],
    crashed_at: float,
    place: Place,
) -> Snapshot:
    """Return `step` with the `scanned` changes that precede the crash. `turn` has all the steps.

    What changed later may be the user's work. What file tools did is in the other steps already.
    """
    index, activity = turn.index(step), Activity((0, crashed_at))
    logged = {file.path: file.after for earlier in turn[:index] for file in earlier.files}
    edited_later = {file.path for later in turn[index + 1 :] for file in later.files}
    files, gap = [], ""
    for file in scanned:
        before = logged.get(file.path, file.before)
        if file.path in edited_later or (file.path in logged and before == file.after):
            continue
        if activity.has_seen(place.root / file.path):
            files.append(counted(replace(file, before=before), place.blobs))
        else:
            gap = _CHANGED_LATER
    return replace(step, files=tuple(files), gap=gap)
