"""Shows text in the user's pager."""

import asyncio
import os
from contextlib import suppress

from hookline.core.errors import HooklineError

_CANNOT_RUN = (126, 127)


async def page(text: str) -> None:
    """Show coloured text in `$PAGER` or `less`, and return when the user leaves it."""
    pager = os.environ.get("PAGER") or "less"
    # These make less show colours and open at the end. The user's own options come later, and win.
    environ = os.environ | {"LESS": f"-R +G$ {os.environ.get('LESS', '')}"}
    # The variable is a command line, as for git. Ctrl-C must not end the shell before the pager.
    process = await asyncio.create_subprocess_shell(
        f"trap : INT; {pager}", stdin=asyncio.subprocess.PIPE, env=environ
    )
    try:
        await process.communicate(text.encode(errors="replace"))
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
    if process.returncode in _CANNOT_RUN:
        raise HooklineError(f"Cannot run the pager '{pager}'. Set PAGER, or use /transcript.")
