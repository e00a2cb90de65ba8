"""Finds out which files one call changes, by looking just before and just after it."""

from collections.abc import Sequence
from pathlib import Path

from hookline.core.files import real_path
from hookline.core.threads import in_thread
from hookline.core.tool import Access
from hookline.core.walk import walk_files
from hookline.hooks.changes import Snapshot, changes, snapshot
from hookline.kiro.hooks.triggers import Trigger


class FileWatch:
    """Watches the files that a call says it writes, or the whole workspace for a shell command."""

    def __init__(self, accesses: Sequence[Access], root: Path) -> None:
        self._root = root
        self._anywhere = any(access.capability == "shell" for access in accesses)
        self._named = [_written_path(a) for a in accesses if a.capability == "fs_write"]
        self._before: Snapshot = {}

    async def start(self) -> None:
        self._before = await self._look()

    async def changes(self) -> list[tuple[Trigger, str]]:
        after = await self._look()
        after |= snapshot(self._before.keys() - after.keys())  # It may only be ignored now.
        return list(changes(self._before, after))

    async def _look(self) -> Snapshot:
        if not self._anywhere:
            return snapshot(self._named)
        return await in_thread(lambda stop: snapshot(stop.watching(walk_files(self._root))))


def _written_path(access: Access) -> str:
    path = Path(access.resource)
    return str(real_path(path) if access.follows_links else real_path(path.parent) / path.name)
