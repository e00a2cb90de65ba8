"""The one place where a tool's process is started."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from hookline.core.pipes import Sink
from hookline.core.process import Child
from hookline.core.secrets import Secrets

# Nothing may wait for a person, and nothing should hold output back or colour it.
_UNATTENDED = {
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
    "TERM": "dumb",
}
# A wizard needs a terminal that can draw. What the model types stays out of the user's histories.
_ON_A_TERMINAL = {
    "TERM": "xterm",
    "HISTFILE": os.devnull,
    "NODE_REPL_HISTORY": "",
    "PYTHON_HISTORY": os.devnull,
    "PYTHON_BASIC_REPL": "1",
    "PROMPT_TOOLKIT_NO_CPR": "1",
}


class ToolProcesses:
    """Starts the processes of tools, and ends those that still run when the conversation ends.

    Their environment is free of model keys. A tool cannot choose another environment.
    """

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._children: list[Child] = []

    async def start(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        sink: Sink,
        error_sink: Sink | None,
        stdin: bytes | None,
        tty: bool = False,
    ) -> Child:
        environ = self._secrets.child_environ | _UNATTENDED | (_ON_A_TERMINAL if tty else {})
        environ.pop("CDPATH", None)  # With it, nobody can tell where `cd src` leads.
        child = await Child.start(
            argv,
            cwd=cwd,
            environ=environ,
            sink=sink,
            error_sink=error_sink,
            stdin=stdin,
            tty=tty,
            finds_daemons=True,
        )
        self._children = [*(other for other in self._children if not other.is_stopped), child]
        return child

    async def close(self) -> None:
        await asyncio.gather(*(child.stop() for child in self._children if not child.is_stopped))
