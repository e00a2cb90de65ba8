"""Finds out which files one call changes, by looking just before and just after it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from hookline.core.file_states import FileState, FileStates, TreeState, states_of, states_to_compare
from hookline.core.files import real_path
from hookline.core.threads import in_thread
from hookline.core.tool import Access
from hookline.kiro.hooks.triggers import Trigger
from hookline.policy.policy import Policy

Changes = list[tuple[Trigger, str]]


class NamedFilesWatch:
    """Watches the files that a call says it writes."""

    def __init__(self, accesses: Sequence[Access]) -> None:
        self._paths = [str(real_file_of(a)) for a in accesses if a.capability == "fs_write"]
        self._before = states_of(self._paths)

    async def changes(self) -> Changes:
        return list(_differences(self._before, states_of(self._paths)))


class WorkspaceWatch:
    """Watches the whole workspace, since a command does not say what it writes."""

    def __init__(self, states: FileStates, before: TreeState) -> None:
        self._states = states
        self._before = before

    async def changes(self) -> Changes:
        scan = await in_thread(lambda stop: self._states.scan(stop, checks_every_file=True))
        before, after = states_to_compare(self._before, scan)
        after |= states_of(before.keys() - after.keys())  # It may only be ignored now.
        return list(_differences(before, after))


FileWatch = NamedFilesWatch | WorkspaceWatch


async def start_watch(
    accesses: Sequence[Access], policy: Policy, get_states: Callable[[], FileStates]
) -> FileWatch:
    """Take the first scan for a call. A command that only reads needs none."""
    if not policy.may_write(access for access in accesses if access.capability == "shell"):
        return NamedFilesWatch(accesses)
    states = get_states()
    # What this quick scan misses is found by the second one, so no change goes unseen.
    before = await in_thread(lambda stop: states.scan(stop, checks_every_file=False))
    return WorkspaceWatch(states, before)


def _differences(
    before: Mapping[str, FileState], after: Mapping[str, FileState]
) -> Iterator[tuple[Trigger, str]]:
    """Yield a trigger for each difference. As in Kiro, a new file is created and then saved."""
    for path in sorted(before.keys() | after.keys()):
        if path not in after:
            yield "PostFileDelete", path
        elif path not in before:
            yield from (("PostFileCreate", path), ("PostFileSave", path))
        elif before[path] != after[path]:
            yield "PostFileSave", path


def real_file_of(access: Access) -> Path:
    """Return the file that an access reaches, which is the link itself if it deletes one."""
    path = Path(access.resource)
    return real_path(path) if access.follows_links else real_path(path.parent) / path.name
