"""Finds the prompt of a headless run, on the command line or on stdin."""

import fcntl
import sys
import termios
from contextlib import suppress

from hookline.core.errors import HooklineError
from hookline.frontends.output import print_err

MAX_PROMPT_BYTES = 8 * 2**20


def prompt_from(given: str | None) -> str:
    """Return the INPUT argument, or else the text on stdin. As in Kiro, they are never joined."""
    is_piped = not sys.stdin.isatty()
    if given is None and is_piped:
        given = _read()
    elif is_piped and _has_data():
        print_err("warning: stdin is not read when INPUT is given. Put all of the prompt in one.")
    if not given or not given.strip():
        raise HooklineError("There is no prompt. Give one as INPUT, or on stdin.")
    return given


def _read() -> str:
    data = sys.stdin.buffer.read(MAX_PROMPT_BYTES + 1)
    if len(data) > MAX_PROMPT_BYTES:
        limit = f"{MAX_PROMPT_BYTES // 2**20} MiB"
        raise HooklineError(f"The prompt on stdin is over {limit}. Save it, and name the file.")
    return data.decode("utf-8-sig", errors="replace")


def _has_data() -> bool:
    """Tell whether stdin has data, without consuming what may be meant for the calling script."""
    with suppress(OSError):
        return any(fcntl.ioctl(sys.stdin, termios.FIONREAD, bytes(4)))
    return False
