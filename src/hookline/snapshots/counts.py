"""Counts the lines that a change added and removed, and adds up the changes of several steps."""

from collections.abc import Iterable

from msgspec.structs import replace

from hookline.core.snapshot import ChangedFile, Snapshot
from hookline.snapshots.blobs import Blobs


def counted(file: ChangedFile, blobs: Blobs) -> ChangedFile:
    """Return `file` with its line counts, which are 0 if a side is binary or not in the store."""
    from hookline.core.diff import LineMatcher, lines_of_bytes

    old, new = (blobs.get(side.blob or "") if side else b"" for side in (file.before, file.after))
    if old is None or new is None or b"\0" in old or b"\0" in new:
        return replace(file, added=0, removed=0)
    before, after = lines_of_bytes(old), lines_of_bytes(new)
    kept = sum(block.size for block in LineMatcher(before, after).get_matching_blocks())
    return replace(file, added=len(after) - kept, removed=len(before) - kept)


def net_changes(steps: Iterable[Snapshot], blobs: Blobs) -> list[ChangedFile]:
    """Return one change for each file that `steps` left different, sorted by path.

    If someone else edited a file between two steps, their lines are not counted.
    """
    runs: dict[str, list[ChangedFile]] = {}
    for file in (file for step in steps for file in step.files):
        runs.setdefault(file.path, []).append(file)
    totals = (_total(files, blobs) for _, files in sorted(runs.items()))
    return [f for f in totals if f.before != f.after or not f.is_copied]


def _total(files: list[ChangedFile], blobs: Blobs) -> ChangedFile:
    first, *later = files
    if not later:
        return first
    total = replace(first, after=later[-1].after, skipped=first.skipped or later[-1].skipped)
    if [file.after for file in files[:-1]] == [file.before for file in later]:
        return counted(total, blobs)
    added, removed = sum(f.added for f in files), sum(f.removed for f in files)
    return replace(total, added=added, removed=removed)
