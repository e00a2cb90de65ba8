"""Writing to the user. Nothing that passes through here can command a terminal."""

import sys
from contextlib import suppress

from hookline.core.text import printable


def say(text: str = "", *, end: str = "\n") -> None:
    """Write to stdout."""
    sys.stdout.write(printable(text) + end)
    sys.stdout.flush()


def tell(text: str, *, end: str = "\n") -> None:
    """Write to stderr. That nobody reads it is no reason to stop."""
    with suppress(OSError):
        sys.stderr.write(printable(text) + end)
        sys.stderr.flush()
