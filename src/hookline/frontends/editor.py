"""Opens a file in the user's editor."""

import os
import subprocess
from pathlib import Path

from hookline.core.errors import HooklineError


def open_in_editor(path: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # The variable is a command line, as for git. The path stays data.
    if code := subprocess.call(["sh", "-c", f'{editor} "$1"', "sh", os.path.abspath(path)]):
        raise HooklineError(f"The editor '{editor}' ended with code {code}. Check EDITOR.")
