"""Tells which folders have changed their entries or their mode, without a look at each of them."""

import os
import struct
import sys
import time
from contextlib import suppress
from pathlib import Path

_ENTRIES_CHANGED = 0x40 | 0x80 | 0x100 | 0x200 | 0x400  # Moved out or in, made, deleted, gone.
_MODE_CHANGED = 0x4
_FILE_WRITTEN = 0x2 | 0x8  # Modified, or closed after writing.
_QUEUE_OVERFLOWED = 0x4000
_WATCH_ENDED = 0x8000
_EVENT = struct.Struct("iIII")
_TIMESTAMP_STEP_NS = 2 * 10**9
"""The coarsest step of any file system's clock. Two changes within one step may look like one."""


class FolderWatcher:
    """Watches folders with inotify, and compares timestamps for those that inotify cannot take."""

    def __init__(self, *, reports_writes: bool = False) -> None:
        """With `reports_writes`, a change to a file counts too, unless its folder is polled."""
        import ctypes

        self._reports_writes = reports_writes
        self._events = _ENTRIES_CHANGED | _MODE_CHANGED | (_FILE_WRITTEN if reports_writes else 0)
        self._libc = ctypes.CDLL(None)
        self._inotify = -1
        self._most_watches = 0
        if sys.platform == "linux":
            self._inotify = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            with suppress(OSError):  # The user's editor and dev server need watches too.
                limit = Path("/proc/sys/fs/inotify/max_user_watches").read_text()
                self._most_watches = int(limit) // 4
        self._watched: dict[int, str] = {}
        self._polled: dict[str, int | None] = {}

    def watch(self, folder: str) -> None:
        """Report the folder's next change. Call this each time, before listing it."""
        if len(self._watched) < self._most_watches:
            watch = self._libc.inotify_add_watch(self._inotify, os.fsencode(folder), self._events)
            if watch >= 0:
                self._watched[watch] = folder
                return
        changed = _change_time(folder)
        self._polled[folder] = changed if time.time_ns() - changed > _TIMESTAMP_STEP_NS else None

    def polls(self, folder: str) -> bool:
        """Tell whether only the folder's own timestamp is watched, which no write changes."""
        return folder in self._polled

    def take_changed(self) -> set[str]:
        """Return the folders that may have changed since they were last given to `watch`."""
        changed = {folder for folder, then in self._polled.items() if _change_time(folder) != then}
        for folder in changed:
            del self._polled[folder]
        with suppress(BlockingIOError):
            while self._watched:
                events, offset = os.read(self._inotify, 2**16), 0
                while offset < len(events):
                    watch, mask, _, name_length = _EVENT.unpack_from(events, offset)
                    offset += _EVENT.size + name_length
                    is_entrys_mode = mask & _MODE_CHANGED and name_length
                    if mask & _QUEUE_OVERFLOWED:
                        changed.update(self._watched.values())
                    elif watch in self._watched and (self._reports_writes or not is_entrys_mode):
                        changed.add(self._watched[watch])
                    if mask & _WATCH_ENDED:
                        self._watched.pop(watch, None)
        return changed

    def close(self) -> None:
        if self._inotify >= 0:
            os.close(self._inotify)
            self._inotify = -1
            self._watched.clear()


def _change_time(folder: str) -> int:
    try:
        return os.lstat(folder).st_ctime_ns
    except OSError:
        return -1
