"""Notices which files a call changed, by looking before and after it."""

import os
from collections.abc import Iterable, Iterator

from hookline.kiro.hooks.triggers import Trigger

Snapshot = dict[str, tuple[int, int, int]]


def snapshot(paths: Iterable[str]) -> Snapshot:
    """Return the time, size and inode of each of `paths` that exists."""
    states = {}
    for path in paths:
        try:
            status = os.lstat(path)
        except OSError:
            continue
        states[path] = status.st_mtime_ns, status.st_size, status.st_ino
    return states


def changes(before: Snapshot, after: Snapshot) -> Iterator[tuple[Trigger, str]]:
    """Yield a trigger for each difference. As in Kiro, a new file is created and then saved."""
    for path in sorted(before.keys() | after.keys()):
        if path not in after:
            yield "PostFileDelete", path
        elif path not in before:
            yield from (("PostFileCreate", path), ("PostFileSave", path))
        elif before[path] != after[path]:
            yield "PostFileSave", path
