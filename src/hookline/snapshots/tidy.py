"""Keeps the snapshot stores of all sessions within their bounds."""

import os
import shutil
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from hookline.core.files import locked_folder

STORE_NAME = "snapshots"
"""The name of a session's store, inside the folder of its saved output."""
SHADOW_PREFIX = "shadow-"

MOST_BYTES_STORED = 2**30
_SECONDS_TO_RESUME = 24 * 3600


def tidy(own_store: Path) -> None:
    """Delete the shadows that no resume will need, and the oldest stores beyond 1 GiB.

    Those shadows crashed over a day ago, or before their session had a log. A store is left alone
    while its session is running.
    """
    stores = []
    for store in own_store.parent.parent.glob(f"*/{STORE_NAME}"):
        with suppress(OSError):
            for shadow in store.glob(f"{SHADOW_PREFIX}*"):
                if store != own_store and _never_had_a_log(shadow):
                    remove_abandoned_shadow(shadow)
                    store.rmdir()
                    store.parent.rmdir()
                elif shadow.stat().st_mtime < time.time() - _SECONDS_TO_RESUME:
                    remove_abandoned_shadow(shadow)
            stores.append((*_time_and_size(store), store))
    total = sum(size for _, size, _ in stores)
    for _, size, store in sorted(stores):
        if total > MOST_BYTES_STORED and store != own_store:
            with suppress(OSError), ExitStack() as locks:
                for held in (
                    *store.parents[1].glob(f"{store.parent.name}.jsonl"),
                    *store.iterdir(),
                ):
                    locks.enter_context(locked_folder(held, wait=False))
                shutil.rmtree(store)
                total -= size


def abandoned_shadows(store: Path) -> dict[str, Path]:
    """Return the shadows in a store that no running process has, by the ids of their sessions."""
    found = {}
    for shadow in store.glob(f"{SHADOW_PREFIX}*"):
        with suppress(OSError), locked_folder(shadow, wait=False):
            found[shadow.name.removeprefix(SHADOW_PREFIX)] = shadow
    return found


def remove_abandoned_shadow(shadow: Path) -> None:
    """Delete a shadow, unless a running process has it."""
    with suppress(OSError), locked_folder(shadow, wait=False):
        (shadow / "baseline").unlink(missing_ok=True)  # Without this, what is left is never used.
        shutil.rmtree(shadow)


def _never_had_a_log(shadow: Path) -> bool:
    """A shadow that is still empty does not count, since its process may be about to lock it."""
    store, outputs = shadow.parents[:2]
    has_log = outputs.with_name(f"{outputs.name}.jsonl").exists() or (store / "blobs").exists()
    return not has_log and any(shadow.iterdir())


def _time_and_size(store: Path) -> tuple[float, int]:
    """Return when a store was last written, and the disk space that deleting it would free."""
    files = [
        os.lstat(os.path.join(folder, name))
        for folder, _, names in os.walk(store)
        for name in names
    ]
    size = sum(file.st_blocks * 512 for file in files if file.st_nlink == 1)
    return max((file.st_mtime for file in files), default=0), size
