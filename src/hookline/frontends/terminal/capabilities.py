"""Tells what the terminal can do."""

import os
import sys


def takes_escape_codes() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM", "") not in ("dumb", "unknown", "")
