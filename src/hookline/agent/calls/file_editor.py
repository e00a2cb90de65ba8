"""The one place where tools change files. It makes all the changes of a list, or none."""

import asyncio
import os
import stat
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from hookline.agent.calls.buffer_sync import saving, through_editor
from hookline.agent.calls.failures import tool_code
from hookline.core.buffers import Buffers
from hookline.core.errors import ToolError
from hookline.core.file_writer import FileWriter, require_writable
from hookline.core.files import bytes_if_present, locked_folder, real_path, short_path
from hookline.core.secrets import MASK, Secrets
from hookline.core.text import plural
from hookline.core.threads import in_thread, in_thread_to_the_end
from hookline.core.tool import Change, FileChange, ToolOutput
from hookline.tools.files.seen import SeenFiles
from hookline.tools.files.text_file import TextFile
from hookline.tools.files.unsaved import unsaved_files

if TYPE_CHECKING:
    from hookline.agent.calls.file_metadata import Metadata

_SECONDS_FOR_THE_LOCK = 30
_OTHER_CHANGES_KEPT = " The file has other changes since you read it, which were kept."
_LARGE_FILE_CHARACTERS = 5_000

Recording = Callable[[Mapping[Path, bytes | None]], AbstractAsyncContextManager[None]]
"""Returns the context in which files get these contents, so that this can be undone."""


class ChangeError(ToolError):
    """One change of a list cannot be made. `index` is its position in the list."""

    def __init__(self, index: int, message: str) -> None:
        super().__init__(message)
        self.index = index


class _Step(Struct, frozen=True):
    """A change that has been worked out and checked, and only has to be written."""

    path: Path
    target: Path
    """The directory entry that changes. For an edit through a link, it is the link's target."""
    data: bytes | None
    """The new content, or None to delete the file."""
    output: ToolOutput
    is_seen: bool = False
    """Whether the new content holds no change that the model has missed."""
    is_read: bool = True
    """Whether the model has read the file, or wrote all of it."""
    appended: bytes | None = None
    """The bytes to add, if the change only adds to the end of an existing file."""
    metadata: "Metadata | None" = None
    """That of the file which this one succeeds, if it is moved, or deleted and added again."""


class FileEditor:
    """Checks and applies the file changes of one agent. The work is done off the event loop."""

    def __init__(
        self,
        root: Path,
        seen: SeenFiles,
        secrets: Secrets,
        writer: FileWriter,
        recording: Recording = lambda _: nullcontext(),
        buffers: Buffers | None = None,
    ) -> None:
        self._buffers = buffers
        self._recording = recording
        self._root = root
        self._seen = seen
        self._secrets = secrets
        self._writer = writer

    async def preview(self, changes: Sequence[FileChange]) -> list[Change | None]:
        """Return what each change would do, fit to be shown. Raises `ChangeError`."""
        unsaved = await self._unsaved(changes)
        steps = await in_thread(lambda stop: self._plan(stop.watching(changes), unsaved))
        return [step.output.change for step in steps]

    async def apply(self, changes: Sequence[FileChange]) -> list[ToolOutput]:
        """Make the changes in order. Raises `ToolError`, and then every file is as it was."""
        from hookline.tools.syntax.notes import with_syntax_notes

        with await workspace_lock(self._root):
            unsaved = await self._unsaved(changes)
            steps = await in_thread(lambda stop: self._plan(stop.watching(changes), unsaved))
            if self._buffers:  # An editor saves the whole file, so nothing is left to append.
                steps = [replace(step, appended=None) for step in steps]
            async with (
                saving(unsaved, self._writer),
                self._recording({step.target: step.data for step in steps}),
                through_editor(self._buffers, _for_editor(steps), self._writer),
            ):
                await in_thread_to_the_end(lambda: self._commit(steps))
        return await in_thread(lambda _: with_syntax_notes([step.output for step in steps]))

    async def _unsaved(self, changes: Sequence[FileChange]) -> dict[Path, TextFile]:
        paths = (change.path for change in changes if change.edit or not change.path.is_symlink())
        return await unsaved_files(self._buffers, paths)

    def _plan(self, changes: Iterator[FileChange], unsaved: Mapping[Path, TextFile]) -> list[_Step]:
        """Work out every change. Each one sees the files as those before it would leave them."""
        planned: dict[Path, TextFile | None] = {}
        steps = []
        for index, change in enumerate(changes):
            with self._blaming(index), tool_code():
                steps.append(self._plan_one(change, planned, unsaved))
        return steps

    def _plan_one(
        self,
        change: FileChange,
        planned: dict[Path, TextFile | None],
        unsaved: Mapping[Path, TextFile],
    ) -> _Step:
        path = change.path
        entry = real_path(path.parent) / path.name
        target = entry if change.edit is None or entry in planned else real_path(path)
        if change.moved_from and real_path(change.moved_from) in unsaved:
            raise ToolError(f"{change.moved_from.name} has unsaved changes, so it cannot be moved.")
        buffer = unsaved.get(target)
        content = buffer.encode(buffer.text) if buffer else None
        is_stale = not target.is_symlink() and self._seen.has_changed(target, content)
        if is_stale and change.discards_content:
            raise ToolError(f"{path.name} has changed since you read it. Read it again first.")
        if change.edit is None:
            return self._plan_deletion(path, target, planned)

        file = planned[target] if target in planned else buffer or _read_if_present(path, target)
        before = file.text if file else None
        if change.made_from is not None and before != change.made_from:
            raise ToolError(f"{path.name} has changed since this edit was worked out.")
        after, report = change.edit(before)
        self._refuse_masked_keys(before or "", after)
        if file and target not in planned and target.exists():
            require_writable(target)
        is_unread = bool(before) and not self._seen.has_read(target)
        warning = ""
        if before and is_unread and change.discards_content and target not in planned:
            warning = _overwrite_warning(before, after)
            report += f" Note that {warning}."
        file = TextFile.read(change.moved_from) if change.moved_from else file or TextFile("")
        is_added_again = before is None and target.is_file() and not target.is_symlink()
        predecessor = change.moved_from or (target if is_added_again else None)
        planned[target] = TextFile(after, file.mark)
        is_models_own = change.made_from is None
        if is_stale and is_models_own:
            report += _OTHER_CHANGES_KEPT
        output = ToolOutput(report, change=self._for_display(Change(path, before, after, warning)))
        data = file.encode(after)
        is_append = change.appends and before is not None
        return _Step(
            path,
            target,
            data,
            output,
            is_seen=is_models_own and not is_stale,
            is_read=change.discards_content or not is_unread,
            appended=data[len(file.encode(file.text)) :] if is_append else None,
            metadata=_metadata_of(predecessor) if predecessor else None,
        )

    def _plan_deletion(
        self, path: Path, target: Path, planned: dict[Path, TextFile | None]
    ) -> _Step:
        shown = short_path(path, self._root)
        if target in planned and planned[target] is None:
            raise ToolError(f"{shown} is already deleted.")
        if target in planned:  # A move between two names of one file would lose the file.
            raise ToolError(f"{shown} would be written and then deleted.")
        if stat.S_ISDIR(path.lstat().st_mode):
            raise ToolError(f"{shown} is a folder. Use execute_bash to remove one.")
        planned[target] = None
        return _Step(path, target, None, ToolOutput(f"Deleted {shown}."))

    def _for_display(self, change: Change) -> Change:
        """Mask the keys, and diff a large file now, so that no front end does it on the loop."""
        change = change.masked(self._secrets)
        if len(change.before or "") > _LARGE_FILE_CHARACTERS:
            _ = change.diff  # The property keeps its value.
        return change

    def _refuse_masked_keys(self, before: str, after: str) -> None:
        if after.count(MASK) > before.count(MASK) and self._secrets.mask(before) != before:
            raise ToolError(
                f"{MASK} stands for a key in this file, and writing it would lose the key. "
                "Use str_replace on the text around it."
            )

    def _commit(self, steps: Sequence[_Step]) -> None:
        """Write each file once, with its final content. A failure undoes what came before it."""
        last_write = {step.target: i for i, step in enumerate(steps) if step.data is not None}
        moved = {step.target for step in steps if step.metadata}
        with ExitStack() as deletions, ExitStack() as undo:
            for index, step in enumerate(steps):
                # Nothing can fail after the last step, so it needs no undo.
                is_last = index == len(steps) - 1 and not moved
                with self._blaming(index, step.path):
                    if step.data is None and is_last:
                        step.target.unlink(missing_ok=True)
                    elif step.data is None:
                        deletions.enter_context(self._writer.deleting(step.target))
                    elif index == last_write[step.target]:
                        _remove_new_folders_on(undo, step.target)
                        old = None if is_last else bytes_if_present(step.target)
                        # Nobody who could not read the moved text may read it meanwhile.
                        mode = 0o600 if step.target in moved else None
                        if mode and old is not None:
                            _change_mode(step.target, mode, undo)
                        self._write(step.target, step.data, steps, mode)
                        undo.callback(self._restore, step.target, old)
            for index, step in enumerate(steps):
                if step.metadata:
                    with self._blaming(index, step.path):
                        undo.callback(_metadata_of(step.target).apply_to, step.target)
                        step.metadata.apply_to(step.target)
            undo.pop_all()
        for step in steps:
            if step.is_seen and step.data is not None:
                self._seen.remember_content(step.target, step.data, is_read=step.is_read)

    def _write(self, target: Path, data: bytes, steps: Sequence[_Step], mode: int | None) -> None:
        additions = [step.appended for step in steps if step.target == target]
        if None in additions:
            self._writer.write(target, data, new_mode=mode)
        else:
            self._writer.append(target, b"".join(filter(None, additions)))

    def _restore(self, path: Path, content: bytes | None) -> None:
        if content is None:
            path.unlink()
        else:
            self._writer.write(path, content)

    @contextmanager
    def _blaming(self, index: int, path: Path | None = None) -> Iterator[None]:
        """Turn an error into a `ChangeError` for the change at `index`."""
        try:
            yield
        except ToolError as error:
            raise ChangeError(index, str(error)) from None
        except OSError as error:
            name = short_path(path or Path(error.filename or ""), self._root)
            raise ChangeError(index, f"{name}: {error.strerror}.") from None


def _for_editor(steps: Sequence[_Step]) -> dict[Path, bytes]:
    """Return the final contents that an editor can write. It makes no folders and sets no modes."""
    moved = {step.target for step in steps if step.metadata}
    final = {step.target: step for step in steps if step.target not in moved}
    return {
        step.path: step.data
        for step in final.values()
        if step.data is not None and step.path.parent.is_dir()
    }


def _read_if_present(path: Path, target: Path) -> TextFile | None:
    """Read the file that will be written. `missing/../file` does not exist, but `file` may."""
    existing = next((name for name in (path, target) if name.exists()), None)
    return TextFile.read(existing) if existing else None


def _overwrite_warning(before: str, after: str) -> str:
    old, new = Counter(before.splitlines()), Counter(after.splitlines())
    lost = plural((old - new).total(), "line")
    return f"this replaces an existing file that was never read, with {lost} lost"


def _metadata_of(path: Path) -> "Metadata":
    from hookline.agent.calls.file_metadata import Metadata

    return Metadata.of(path)


def _change_mode(path: Path, mode: int, undo: ExitStack) -> None:
    before = path.stat().st_mode
    path.chmod(mode)
    undo.callback(path.chmod, before)


def _remove_new_folders_on(undo: ExitStack, path: Path) -> None:
    def remove(folder: Path) -> None:
        with suppress(OSError):
            folder.rmdir()

    for folder in reversed(path.parents):
        if not os.path.lexists(folder):
            undo.callback(remove, folder)


async def workspace_lock(root: Path) -> ExitStack:
    """Wait for the lock. Without it, two runs that edit one file could lose one of the edits."""
    lock, deadline = ExitStack(), time.monotonic() + _SECONDS_FOR_THE_LOCK
    while time.monotonic() < deadline:
        try:
            lock.enter_context(locked_folder(root, wait=False))
        except BlockingIOError:
            await asyncio.sleep(0.01)
            continue
        except OSError:  # NFS cannot lock a folder, which is no reason not to edit.
            pass
        return lock
    raise ToolError("Another program holds a lock on the workspace, so nothing was changed.")
