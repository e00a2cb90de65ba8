"""Names, opens and replaces files safely."""

import errno
import fcntl
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

DRAFT_PATTERN = f".hookline-{'[0-9a-f]' * 12}.tmp"
_SECONDS_FOR_A_DRAFT = 3600


def short_path(path: Path, base: Path | None = None) -> str:
    """Return `path` as a person would write it, relative to `base` or to the home folder."""
    # A command may have deleted the current folder.
    with suppress(ValueError, FileNotFoundError):
        return str(path.relative_to(base or Path.cwd()))
    home = os.path.expanduser("~")
    return str("~" / path.relative_to(home)) if path.is_relative_to(home) else str(path)


def absolute_path(text: str, base: Path) -> Path:
    """Resolve a path that someone typed against `base`, expanding `~`.

    Symlinks, and therefore `..`, are left for the system to follow.
    """
    return base / os.path.expanduser(text)


def real_path(path: Path) -> Path:
    """Return `path` with symlinks resolved. Unlike `Path.resolve`, a loop does not raise."""
    return Path(os.path.realpath(path))


def open_regular(path: Path) -> BinaryIO:
    """Open a file to read, refusing pipes and devices, which could block or never end."""
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    return path.open("rb")


def bytes_if_present(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def make_private_folder(folder: Path) -> None:
    """Create `folder` and any missing parents, each readable by the owner alone."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


@contextmanager
def locked_folder(folder: Path, *, wait: bool) -> Iterator[None]:
    """Hold an exclusive lock on a folder.

    Unless `wait` is set, raises `BlockingIOError` if the lock is already held.
    """
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def temporary_beside(path: Path) -> Path:
    return path.with_name(f".hookline-{os.urandom(6).hex()}.tmp")


def remove_old_drafts(folder: Path) -> None:
    """Remove the temporary files in `folder` that are too old for a write to be using them."""
    with suppress(OSError):
        for draft in folder.glob(DRAFT_PATTERN):
            if draft.lstat().st_mtime < time.time() - _SECONDS_FOR_A_DRAFT:
                draft.unlink()


def write_atomically(path: Path, data: bytes, *, new_mode: int = 0o666) -> None:
    """Replace a file's content in one step. A symlink stays a link; mode and owner are kept.

    Hard links and ACLs are lost, so `FileWriter` is the one to change a file that a user maintains.
    """
    target = real_path(path)
    try:
        before = target.stat()
    except FileNotFoundError:
        before = None
        target.parent.mkdir(parents=True, exist_ok=True)
    remove_old_drafts(target.parent)
    temporary = temporary_beside(target)
    mode = 0o600 if before else new_mode
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            if before:
                # Only root may give a file away, but a member may still keep its group.
                for owner in ((-1, before.st_gid), (before.st_uid, -1)):
                    with suppress(OSError):
                        os.fchown(file.fileno(), *owner)
                os.fchmod(file.fileno(), stat.S_IMODE(before.st_mode))
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:  # The temporary file's name would mean nothing to the user.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            temporary.unlink()
