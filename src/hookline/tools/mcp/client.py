"""Opens the transport to an MCP server through the SDK, which is slow to import."""

import logging
import os
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from mcp import Client, types
from mcp.client.session import ElicitationFnT, MessageHandlerFnT
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.shared.exceptions import ConnectionClosedError

from hookline import __version__
from hookline.core.pipes import OutputPipe
from hookline.tools.mcp.launch import Launch
from hookline.tools.mcp.liveness import OnLost, watched
from hookline.tools.mcp.remote import Remote
from hookline.tools.mcp.repairs import Repairs
from hookline.tools.mcp.roots import list_roots
from hookline.tools.mcp.sign_in import browser_auth

MAX_PAGES = 200
# The first line names the process group. The loop ends that group if Hookline is killed outright.
_WATCHDOG_SCRIPT = (
    'echo $$ >&2; (while kill -0 "$PPID"; do sleep 1; done; kill -KILL 0) <&- >/dev/null 2>&1 & '
    'exec "$@"'
)

# We report what matters ourselves. The SDK's session logs under the bare name "client".
logging.getLogger("mcp").addHandler(logging.NullHandler())
logging.getLogger("client").addHandler(logging.NullHandler())


class ServerStderr:
    """Receives a server's stderr. It keeps the last part, and the process group from line one."""

    def __init__(self) -> None:
        self.group: int | None = None
        self.tail = b""

    def write(self, data: bytes) -> None:
        if self.group is None:
            number, _, data = data.partition(b"\n")
            self.group = int(number) if number.isdigit() else 0
        self.tail = (self.tail + data)[-1000:]

    def kill(self) -> None:
        """Kill the server's process group, once."""
        group, self.group = self.group, 0
        with suppress(ProcessLookupError, PermissionError):
            if group:
                os.killpg(group, signal.SIGKILL)


@asynccontextmanager
async def connected(
    launch: Launch,
    stderr: ServerStderr,
    token_folder: Path,
    on_message: MessageHandlerFnT,
    on_sign_in: Callable[[str], None],
    on_lost: OnLost,
    on_question: ElicitationFnT,
    on_left_out: Callable[[str], None],
) -> AsyncIterator[Client]:
    """Start or reach the server, and yield a client that has completed the handshake."""
    async with AsyncExitStack() as stack:

        async def handshake(transport: Any, mode: str = "auto") -> Client:
            transport = watched(transport, on_lost)
            client_info = types.Implementation(name="hookline", version=__version__)
            return await stack.enter_async_context(
                Client(
                    transport,
                    mode=mode,
                    client_info=client_info,
                    message_handler=on_message,
                    list_roots_callback=partial(list_roots, launch),
                    elicitation_callback=on_question,
                    middleware=[Repairs(on_left_out)],
                    validate_tool_results=False,  # A call that has run must not count as failed.
                )
            )

        if launch.server.command:
            try:
                client = await handshake(_process(launch, stderr))
            except* ConnectionClosedError:
                # Some older servers exit if the first request is anything but `initialize`.
                client = await handshake(_process(launch, stderr), mode="legacy")
            yield client
        else:
            auth = None
            if "authorization" not in map(str.lower, launch.server.headers):
                auth = await browser_auth(launch, token_folder, on_sign_in)
            yield await Remote(launch, auth, on_lost).connect(handshake)


@asynccontextmanager
async def _process(launch: Launch, stderr: ServerStderr) -> AsyncIterator[Any]:
    """Start a local server, and yield the streams that lead to it."""
    async with AsyncExitStack() as stack:
        stderr.group, stderr.tail = None, b""
        pipe = OutputPipe(stderr.write)
        for step in (pipe.close, stderr.kill, pipe.drain):
            stack.callback(step)
        argv, folder = launch.argv, launch.working_directory()
        argv, variables = await launch.wrap(argv, folder) if launch.wrap else (argv, {})
        environ = {**launch.environ, **variables, **launch.filled_values(launch.server.env)}
        log = stack.enter_context(os.fdopen(pipe.writer, "w"))
        parameters = StdioServerParameters(
            command="sh",
            args=["-c", _WATCHDOG_SCRIPT, "sh", *argv],
            env=environ,
            cwd=folder,
        )
        yield await stack.enter_async_context(stdio_client(parameters, log))


async def all_pages(list_page: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
    """Return the items in `field` from every page of a paginated MCP list."""
    items, cursor = [], None
    for _ in range(MAX_PAGES):
        page = await list_page(cursor=cursor, cache_mode="bypass")
        items += getattr(page, field)
        if (cursor := page.next_cursor) is None:
            return items
    raise RuntimeError(f"its list of {field} has over {MAX_PAGES} pages")
