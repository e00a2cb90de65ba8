"""The one place where a tool's process is started."""

import asyncio
import os
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hookline.core.errors import HooklineError, ToolError
from hookline.core.pipes import Sink
from hookline.core.process import Child
from hookline.core.secrets import Secrets
from hookline.policy.policy import Policy

if TYPE_CHECKING:
    from hookline.sandbox.sandbox import Sandbox, Wrapped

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

    def __init__(self, secrets: Secrets, get_sandbox: Callable[[], "Sandbox"]) -> None:
        self._get_sandbox = get_sandbox
        self.sandbox: Sandbox | None = None
        """The sandbox, once a command has been sent to it."""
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
        keeps_stdin: bool = False,
        confined_by: Policy | None = None,
    ) -> Child:
        """Start a program, in the sandbox if it is `confined_by` an agent's policy."""
        environ = self._secrets.child_environ | _UNATTENDED | (_ON_A_TERMINAL if tty else {})
        environ.pop("CDPATH", None)  # With it, nobody can tell where `cd src` leads.
        wrapped = None
        if confined_by:
            wrapped = await self._wrap(argv, cwd, confined_by, tty)
        elif self.sandbox:  # A sandboxed job may have planted something that this program obeys.
            await self.sandbox.inspect()
        child = await Child.start(
            wrapped.argv if wrapped else argv,
            cwd=cwd,
            environ=environ | wrapped.variables if wrapped else environ,
            sink=sink,
            error_sink=error_sink,
            stdin=stdin,
            tty=tty,
            keeps_stdin=keeps_stdin,
            finds_daemons=True,
        )
        if wrapped:
            child.is_sandboxed = True
            if wrapped.network:
                child.take_network_note = wrapped.network.take_note
            self._get_sandbox().watch(wrapped.baseline, child)
        self._children = [*(other for other in self._children if not other.is_stopped), child]
        return child

    async def wrap_server(
        self, policy: Policy, argv: Sequence[str], cwd: Path
    ) -> tuple[list[str], dict[str, str]]:
        """Return the command line and the variables that run an MCP server in the sandbox."""
        wrapped = await self._wrap(argv, cwd, policy, tty=False)
        self._get_sandbox().watch(wrapped.baseline, None)
        return wrapped.argv, wrapped.variables

    async def _wrap(self, argv: Sequence[str], cwd: Path, policy: Policy, tty: bool) -> "Wrapped":
        from hookline.policy.file_rules import file_rules
        from hookline.policy.hosts import HostJudge

        self.sandbox = self._get_sandbox()
        hosts, mode = HostJudge(policy), policy.session.sandbox.network
        try:
            return await self.sandbox.wrap(argv, cwd, file_rules(policy), hosts, mode, tty=tty)
        except HooklineError as error:
            raise ToolError(f"The command was not run. {error}") from None

    async def close(self) -> None:
        await asyncio.gather(*(child.stop() for child in self._children if not child.is_stopped))


class ServerLauncher:
    """Starts language servers under one agent's policy."""

    def __init__(self, processes: ToolProcesses, policy: Policy) -> None:
        self._processes = processes
        self._policy = policy

    def confinement(self) -> Hashable | None:
        """Return a value that is equal for equal sandbox rules, or None without a sandbox."""
        if not self._policy.session.is_sandboxed:
            return None
        from hookline.policy.file_rules import file_rules

        return file_rules(self._policy).key, self._policy.session.sandbox.network

    async def start(self, argv: Sequence[str], cwd: Path, sink: Sink, error_sink: Sink) -> Child:
        return await self._processes.start(
            argv,
            cwd=cwd,
            sink=sink,
            error_sink=error_sink,
            stdin=None,
            keeps_stdin=True,
            confined_by=self._policy if self._policy.session.is_sandboxed else None,
        )
