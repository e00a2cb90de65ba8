"""Keeps file names, commands and variables in UTF-8, whatever the locale."""

import io
import locale
import os
import sys
from contextlib import suppress

from hookline.core.text import well_formed


def os_bytes(text: str) -> bytes:
    """Encode an argument or a variable for a child process, in UTF-8 if the locale cannot."""
    try:
        return os.fsencode(text)
    except UnicodeEncodeError:
        return well_formed(text).encode()


def from_terminal(argument: str) -> str:
    """Return a command-line argument, read in the locale's encoding if it is not valid UTF-8."""
    if well_formed(argument) != argument and not os.path.lexists(argument):
        with suppress(UnicodeError, LookupError):
            return os.fsencode(argument).decode(locale.getencoding())
    return argument


def configure_streams() -> None:
    """Speak the locale's encoding to a terminal, and escape the characters that it lacks."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # The C locale claims ASCII, but is nearly always a UTF-8 terminal with nothing set.
            is_local = stream.isatty() and locale.setlocale(locale.LC_CTYPE) not in ("C", "POSIX")
            encoding = locale.getencoding() if is_local else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
