"""Puts a prompt on the screen first, and loads the rest while the user types."""

import asyncio
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from hookline import __version__
from hookline.core.files import short_path
from hookline.core.text import printable
from hookline.frontends.signals import ENDING, SignalledError, until_signal

if TYPE_CHECKING:
    from collections.abc import Callable

    from hookline.workspace.options import Options


def run_terminal(first_message: str, options: "Callable[[], Options]") -> int:
    """The exit code. Raises `HooklineError` if the conversation cannot start."""
    can_draw = sys.stdout.isatty() and os.environ.get("TERM", "dumb") not in ("dumb", "unknown", "")
    try:
        asyncio.run(
            until_signal((_inline if can_draw else _plain)(first_message, options), *ENDING)
        )
    except SignalledError as error:
        return error.exit_code
    return 0


async def _inline(message: str, options: "Callable[[], Options]") -> None:
    from hookline.frontends.terminal.screen import Screen

    with suppress(FileNotFoundError):
        title = printable(f"Hookline {__version__} in {short_path(Path.cwd(), Path(os.devnull))}")
        print(f"\x1b[1m{title}\x1b[0m\n\x1b[2m/help lists the commands and keys.\x1b[0m")
    async with Screen().running() as screen:
        for name in ("chat", "inline"):
            await asyncio.to_thread(import_module, f"{__package__}.{name}")
        from hookline.frontends.terminal.chat import Chat
        from hookline.frontends.terminal.inline import Inline

        await Chat(Inline(screen)).run(message, options())


async def _plain(message: str, options: "Callable[[], Options]") -> None:
    from hookline.frontends.terminal.chat import Chat
    from hookline.frontends.terminal.plain import Plain

    await Chat(Plain()).run(message, options())
