"""The one place where a tool's process is started."""

import asyncio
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
    ) -> Child:
        environ = self._secrets.child_environ | _UNATTENDED
        environ.pop("CDPATH", None)  # With it, nobody can tell where `cd src` leads.
        child = await Child.start(
            argv, cwd=cwd, environ=environ, sink=sink, error_sink=error_sink, stdin=stdin
        )
        self._children = [*(other for other in self._children if not other.is_stopped), child]
        return child

    async def close(self) -> None:
        await asyncio.gather(*(child.stop() for child in self._children if not child.is_stopped))
