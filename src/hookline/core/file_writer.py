"""Changes the content of a user's file and nothing else about it, in a way that survives a crash.

A new file is renamed over the old one where nobody could tell the difference. Otherwise the file
is written in place, and the journal holds its old bytes until the new ones are on disk.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path

from msgspec.structs import replace

from hookline.core.files import real_path, remove_old_drafts, temporary_beside
from hookline.core.journal import Draft, InPlace, Journal, SetAside, write_at


class FileWriter:
    """Writes bytes as an edit does. `recovery_folder` is where the `Journal` is kept.

    A write needs the rights that `echo >> FILE` needs, and keeps the file's links, owner, group,
    mode, ACL and extended attributes. If it raises `OSError`, the file is as it was.
    """

    def __init__(self, recovery_folder: Path) -> None:
        self._journal = Journal(recovery_folder)
        self._last_folder: Path | None = None

    def write(self, path: Path, data: bytes, *, new_mode: int | None = None) -> None:
        """Replace a file's content, or create it with its folders.

        A new file has `new_mode` from the first, whatever the umask. By default the umask decides.
        """
        target = real_path(path)
        try:
            target.stat()
        except FileNotFoundError:
            target.parent.mkdir(parents=True, exist_ok=True)
            with self._draft(target, 0o666 if new_mode is None else new_mode) as draft:
                if new_mode is not None:
                    with suppress(PermissionError):  # Some file systems have no modes.
                        os.fchmod(draft.fileno(), new_mode)
                _publish(draft, data, target)
            return
        with FileIO(target, "r+") as file:
            if not self._replace(file, target, data):
                with self._in_place(file, target, 0, file.readall(), data):
                    write_at(file, 0, data)

    def append(self, path: Path, data: bytes) -> None:
        """Add to a file in place, so that a program which has it open loses nothing."""
        target = real_path(path)
        with FileIO(target, "a+") as file, self._in_place(file, target, file.tell(), b"", data):
            while data:
                data = data[file.write(data) :]

    @contextmanager
    def deleting(self, path: Path) -> Iterator[None]:
        """Delete a file or a link, and put it back if the block raises."""
        aside = temporary_beside(path).with_suffix(".deleted.tmp")
        with self._journal.recording(SetAside(bytes(path), bytes(aside))):
            path.rename(aside)
            yield
            aside.unlink()

    @contextmanager
    def replacing(self, path: Path) -> Iterator[Path]:
        """Yield a name at which to make a file or a link, which then takes the place of `path`."""
        with self._draft_name(path) as name:
            yield name
            name.replace(path)

    def _replace(self, file: FileIO, target: Path, data: bytes) -> bool:
        """Rename a new file over `file`, if that can be done and changes only the content."""
        before = os.fstat(file.fileno())
        # Python cannot read ACLs on macOS, so there it cannot tell what a rename would lose.
        if before.st_nlink > 1 or not hasattr(os, "listxattr"):
            return False
        try:
            with self._draft(target, 0o600) as draft:
                os.fchown(draft.fileno(), before.st_uid, before.st_gid)
                os.fchmod(draft.fileno(), stat.S_IMODE(before.st_mode))
                if before.st_mode & (stat.S_ISUID | stat.S_ISGID) or (
                    _attributes(draft) != _attributes(file)
                ):
                    return False
                _publish(draft, data, target)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
                raise
            return False  # The folder is read-only, or the file is another's or a mount point.
        return True

    @contextmanager
    def _draft(self, target: Path, mode: int) -> Iterator[FileIO]:
        with (
            self._draft_name(target) as name,
            FileIO(name, "x", opener=lambda path, flags: os.open(path, flags, mode)) as draft,
        ):
            yield draft

    @contextmanager
    def _draft_name(self, target: Path) -> Iterator[Path]:
        """Yield a name beside `target`, at which nothing is left afterwards, even by a crash."""
        if target.parent != self._last_folder:  # Listing a large folder for each file is slow.
            remove_old_drafts(target.parent)
            self._last_folder = target.parent
        name = temporary_beside(target)
        with ExitStack() as stack:
            with suppress(OSError):  # A rename is safe without a record, as in a read-only home.
                stack.enter_context(self._journal.recording(Draft(bytes(name))))
            try:
                yield name
            finally:
                if os.path.lexists(name):
                    name.unlink()

    @contextmanager
    def _in_place(
        self, file: FileIO, target: Path, offset: int, old: bytes, new: bytes
    ) -> Iterator[None]:
        before = os.fstat(file.fileno())
        operation = InPlace(bytes(target), before.st_ino, offset, old, new)
        with self._journal.recording(operation) as update:
            yield
            update(replace(operation, is_written=True))
            os.fsync(file.fileno())
        if os.fstat(file.fileno()).st_mode != before.st_mode:  # A write clears the set-id bits.
            with suppress(PermissionError):
                os.fchmod(file.fileno(), stat.S_IMODE(before.st_mode))


def require_writable(path: Path) -> None:
    """Raise the `OSError` that `echo >> FILE` would meet, without waking a file watcher."""
    if not os.access(path, os.W_OK, effective_ids=True):
        os.close(os.open(path, os.O_WRONLY | os.O_APPEND))


def _publish(draft: FileIO, data: bytes, target: Path) -> None:
    write_at(draft, 0, data)
    os.fsync(draft.fileno())
    os.replace(draft.name, target)


def _attributes(file: FileIO) -> dict[str, bytes]:
    """Return a file's extended attributes, among which are its ACL and its security label."""
    try:
        return {name: os.getxattr(file.fileno(), name) for name in os.listxattr(file.fileno())}
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}
