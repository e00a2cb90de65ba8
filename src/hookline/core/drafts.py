"""Creates files whole in Hookline's own folders, and removes the drafts that a crash left there.

A writer holds a shared lock on the folder for as long as its draft exists. So whoever gets the
exclusive lock knows that every draft is abandoned, however new it is.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hookline.core.files import DRAFT_PATTERN, locked_folder, make_private_folder, temporary_beside


@contextmanager
def drafting_in(folder: Path) -> Iterator[None]:
    """Create `folder` if need be, and keep what is in it from being taken for abandoned."""
    make_private_folder(folder)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Where a folder cannot be locked, nothing is removed either.
            fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield
    finally:
        os.close(descriptor)


def create_whole(path: Path, data: bytes, *, drafts: Path, waits_for_disk: bool = True) -> None:
    """Create a file that only its owner can read, by way of a draft in the folder `drafts`."""
    draft = temporary_beside(drafts / path.name)
    with drafting_in(drafts):
        make_private_folder(path.parent)
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(data)
                file.flush()
                if waits_for_disk:
                    os.fsync(file.fileno())
            draft.replace(path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


def remove_abandoned_drafts(folder: Path) -> None:
    """Remove the drafts in `folder`, unless a process is writing there right now."""
    with suppress(OSError):
        if drafts := list(folder.glob(DRAFT_PATTERN)):
            with locked_folder(folder, wait=False):
                for draft in drafts:
                    draft.unlink(missing_ok=True)
