"""Tells when a file was created, which moving it does not change."""

import ctypes
import os
import struct

_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800
_STATX = struct.Struct("=I76xqI164x")  # These fields are stx_mask and the two of stx_btime.
_statx = getattr(ctypes.CDLL(None), "statx", None)


def birth_time(path: str, status: os.stat_result) -> int:
    """Return the time in nanoseconds. Where none is kept, the modification time stands in."""
    result = ctypes.create_string_buffer(_STATX.size)
    arguments = _AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, result
    if _statx and _statx(*arguments) == 0:
        mask, seconds, nanoseconds = _STATX.unpack(result.raw)
        if mask & _STATX_BTIME:
            return int(seconds * 10**9 + nanoseconds)
    return int(getattr(status, "st_birthtime", 0) * 10**9) or status.st_mtime_ns
