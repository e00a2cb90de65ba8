"""Puts a prompt on the screen first, and loads the rest while the user types."""

import asyncio
import os
import shutil
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from hookline import __version__
from hookline.core.files import short_path
from hookline.core.text import printable
from hookline.frontends.signals import TERMINATION_SIGNALS, SignalError, until_signal
from hookline.frontends.terminal.capabilities import takes_escape_codes

if TYPE_CHECKING:
    from collections.abc import Callable

    from hookline.workspace.options import Options


def run_terminal(first_message: str, options: "Callable[[], Options]") -> int:
    """Run an interactive session, and return the exit code.

    Raise `HooklineError` if the conversation cannot start.
    """
    can_draw = takes_escape_codes()
    try:
        run_chat = _inline if can_draw else _plain
        asyncio.run(until_signal(run_chat(first_message, options), *TERMINATION_SIGNALS))
    except SignalError as error:
        return error.exit_code
    return 0


async def _inline(message: str, options: "Callable[[], Options]") -> None:
    from hookline.frontends.terminal.cells import fitted_path
    from hookline.frontends.terminal.screen import Screen

    with suppress(FileNotFoundError):
        title = f"Hookline {__version__} in "
        folder = printable(short_path(Path.cwd(), Path(os.devnull)))
        title += fitted_path(folder, shutil.get_terminal_size().columns - 1 - len(title))
        print(f"\x1b[1m{title}\x1b[0m\n\x1b[2m/help lists the commands and keys.\x1b[0m")
    async with Screen().running() as screen:
        for name in ("chat", "inline"):
            await asyncio.to_thread(import_module, f"{__package__}.{name}")
        from hookline.frontends.terminal.chat import Chat
        from hookline.frontends.terminal.inline import InlineConsole

        await Chat(InlineConsole(screen)).run(message, options())


async def _plain(message: str, options: "Callable[[], Options]") -> None:
    from hookline.frontends.terminal.chat import Chat
    from hookline.frontends.terminal.plain import PlainConsole

    await Chat(PlainConsole()).run(message, options())
