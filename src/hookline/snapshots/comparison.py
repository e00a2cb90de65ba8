"""Turns what a scan found into changed files. A file that only looks new is never called new."""

import os
import stat
from collections.abc import Container, Mapping
from contextlib import suppress
from pathlib import PurePath

from hookline.core.snapshot import ChangedFile, Version
from hookline.snapshots.baseline import Baseline, Copied, Skipped
from hookline.snapshots.birth import birth_time
from hookline.snapshots.skip_reasons import DENIED, IGNORED, MOVED_IN


def compare(
    baseline: Baseline,
    copied: Mapping[str, Copied | None],
    skipped: Mapping[str, Skipped | None],
    hidden: Container[str],
) -> tuple[ChangedFile, ...]:
    """Return the changes that these updates to `baseline` stand for, in the order of their paths.

    Changing or deleting an ignored file is reported, but creating one is not.
    """
    known_inodes = {baseline.copied[path].inode for path in copied if path in baseline.copied}
    files = []
    for path in sorted(copied.keys() | skipped.keys()):
        old = baseline.copied.get(path) or baseline.skipped.get(path)
        new = copied.get(path) or skipped.get(path)
        status = _status(baseline, path)
        if isinstance(old, Skipped) and status and old.stamp == Skipped.stamp_of(status):
            continue  # Only the reason to skip it has changed.
        if not old and (not new or (isinstance(new, Skipped) and new.reason == IGNORED)):
            continue
        if not old and status:
            if (old := _skipped_folder(baseline, path)) and status.st_ctime_ns < baseline.time:
                continue
            is_older = birth_time(f"{baseline.root}/{path}", status) < baseline.time
            if not old and is_older and status.st_ino not in known_inodes:
                old = Skipped(MOVED_IN, (0, 0))
        if path in hidden and isinstance(old, Copied):
            old = Skipped(DENIED, (0, 0))
        reason = next((side.reason for side in (old, new) if isinstance(side, Skipped)), "")
        before, after = _version(old), _version(new)
        if reason or before != after:
            name = os.fsencode(path).decode(errors="replace")
            files.append(ChangedFile(name, before, after, skipped=reason))
    return tuple(files)


def _skipped_folder(baseline: Baseline, path: str) -> Skipped | None:
    """Return how a file was skipped if it lay in a folder that was skipped as a whole."""
    for folder in PurePath(path).parents:
        if (found := baseline.skipped.get(str(folder))) and not found.stamp:
            return Skipped(found.reason, (0, 0))
    return None


def _status(baseline: Baseline, path: str) -> os.stat_result | None:
    with suppress(OSError):
        return os.lstat(baseline.root / path)
    return None


def _version(side: Copied | Skipped | None) -> Version | None:
    if isinstance(side, Skipped):
        return Version(None) if side.stamp else Version(None, stat.S_IFDIR)
    return Version(side.blob, side.mode) if side else None
