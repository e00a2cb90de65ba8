"""Writes text for the user, with control characters escaped so that no terminal obeys them."""

import os
import sys
from contextlib import suppress

from hookline.core.text import printable

_DIFF_COLOURS = {"+": 32, "-": 31, "@": 36}


def print_out(text: str = "", *, end: str = "\n") -> None:
    """Write to stdout."""
    sys.stdout.write(printable(text) + end)
    sys.stdout.flush()


def print_diff(diff: str) -> None:
    is_coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for line in printable(diff).split("\n"):
        colour = _DIFF_COLOURS.get(line[:1]) if is_coloured else None
        sys.stdout.write(f"\x1b[{colour}m{line}\x1b[0m\n" if colour else f"{line}\n")


def print_err(text: str, *, end: str = "\n") -> None:
    """Write to stderr, and carry on if it is closed."""
    with suppress(OSError):
        sys.stderr.write(printable(text) + end)
        sys.stderr.flush()
