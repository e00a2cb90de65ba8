"""Keeps a description of the latest step in a shadow, for the recovery from a crash.

A rename over an existing file makes ext4 wait for the disk, which every hook would pay for. So the
old file is removed first, and for that moment the draft, which is whole by then, stands in for it.
"""

from contextlib import suppress
from pathlib import Path

_NAME = "step.json"
_DRAFT = "step.draft"


def save_step(shadow: Path, data: bytes) -> None:
    """Replace the saved step. If that fails, the earlier one stays."""
    with suppress(OSError):
        (shadow / _DRAFT).touch(0o600)
        (shadow / _DRAFT).write_bytes(data)
        (shadow / _NAME).unlink(missing_ok=True)
        (shadow / _DRAFT).rename(shadow / _NAME)


def load_step(shadow: Path) -> bytes:
    """Return the saved step. It is empty or cut short if no save was ever finished."""
    for name in (_NAME, _DRAFT):
        with suppress(OSError):
            return (shadow / name).read_bytes()
    return b""
