"""Puts text on the clipboard."""

import asyncio
import base64
import os
import shutil
import subprocess
import sys
from contextlib import suppress

from hookline.core.errors import HooklineError
from hookline.frontends.terminal.capabilities import takes_escape_codes

_PROGRAMS = (("pbcopy",), ("wl-copy",), ("xclip", "-selection", "clipboard"))


async def copy(text: str) -> str:
    """Copy `text`, and return the name of the clipboard that received it.

    Over SSH, only the terminal can reach the user's own clipboard.
    """
    data = text.encode(errors="replace")
    for command in () if "SSH_TTY" in os.environ else _PROGRAMS:
        with suppress(OSError, subprocess.SubprocessError):
            if shutil.which(command[0]):
                await asyncio.to_thread(_feed, command, data)
                return "the clipboard"
    if not takes_escape_codes():
        raise HooklineError("This terminal has no clipboard. Use /transcript save FILE instead.")
    sys.stdout.write(f"\x1b]52;c;{base64.b64encode(data).decode()}\a")
    sys.stdout.flush()
    return "the terminal's clipboard"


def _feed(command: tuple[str, ...], data: bytes) -> None:
    nowhere = subprocess.DEVNULL
    subprocess.run(command, input=data, stdout=nowhere, stderr=nowhere, timeout=5, check=True)
