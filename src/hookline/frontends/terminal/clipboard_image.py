"""Takes an image from the clipboard, and keeps it in a file that a message can mention."""

import asyncio
import base64
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from hookline.core.errors import HooklineError
from hookline.core.images import image_format
from hookline.frontends.terminal.image_paths import mention_of

_SECONDS = 10
_POWERSHELL = (
    "Add-Type -AssemblyName System.Windows.Forms; $png = New-Object IO.MemoryStream; "
    "[Windows.Forms.Clipboard]::GetImage().Save($png, [Drawing.Imaging.ImageFormat]::Png); "
    "[Convert]::ToBase64String($png.ToArray())"
)


def _from_applescript(output: bytes) -> bytes:
    return bytes.fromhex(output.decode().strip().removeprefix("«data PNGf").removesuffix("»"))


# Each command has the function that decodes its output. In WSL, only PowerShell sees the image.
_READERS: dict[tuple[str, ...], Callable[[bytes], bytes]] = {
    ("osascript", "-e", "the clipboard as «class PNGf»"): _from_applescript,
    ("wl-paste", "--type", "image/png"): bytes,
    ("wl-paste", "--type", "image"): bytes,
    ("xclip", "-selection", "clipboard", "-out", "-target", "image/png"): bytes,
    ("xclip", "-selection", "clipboard", "-out", "-target", "image/jpeg"): bytes,
    ("powershell.exe", "-NoProfile", "-STA", "-Command", _POWERSHELL): base64.b64decode,
}


async def paste_image() -> str:
    """Save the clipboard's image, and return a mention of it. Raises `HooklineError`."""
    data = await asyncio.to_thread(_read)
    try:
        folder = Path(_folder().name)
        path = folder / f"clipboard-{len(os.listdir(folder)) + 1}.{image_format(data)}"
        path.write_bytes(data)
    except OSError as error:
        raise HooklineError(f"The image cannot be saved: {error.strerror}.") from None
    return mention_of(path)


def _read() -> bytes:
    commands = [command for command in _READERS if shutil.which(command[0])]
    for command in commands:
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS, check=True
            )
            if image_format(data := _READERS[command](done.stdout)):
                return data
    if "SSH_TTY" in os.environ:
        raise HooklineError("SSH cannot reach your clipboard. Copy the file here, and use @PATH.")
    if not commands:
        raise HooklineError("To paste an image, install wl-clipboard or xclip, or use @PATH.")
    raise HooklineError("There is no image on the clipboard.")


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    """Return a private folder that is removed at exit. The session's log keeps what was sent."""
    return tempfile.TemporaryDirectory(prefix="hookline-")
