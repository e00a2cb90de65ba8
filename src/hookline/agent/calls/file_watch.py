"""Finds out which watched files one call changes. With no file hook, it looks at nothing."""

from pathlib import Path

from hookline.agent.calls.validation import ValidCall
from hookline.core.files import real_path
from hookline.core.threads import in_thread
from hookline.core.walk import walk_files
from hookline.hooks.changes import Snapshot, changes, snapshot
from hookline.hooks.on_tools import ToolHooks
from hookline.kiro.hooks.triggers import Trigger


class FileWatch:
    """It looks just before and just after the call, so what a hook itself writes is never seen."""

    def __init__(self, valid: ValidCall, hooks: ToolHooks, root: Path) -> None:
        accesses = valid.accesses if hooks.watches_files else ()
        self._root = root
        self._anywhere = any(access.capability == "shell" for access in accesses)
        self._named = [
            str(real_path(path) if a.follows_links else real_path(path.parent) / path.name)
            for a in accesses
            if a.capability == "fs_write" and (path := Path(a.resource))
        ]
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
