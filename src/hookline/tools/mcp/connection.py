"""Runs the connection to one MCP server, and keeps its failures from ending the session."""

import asyncio
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from hookline.core.errors import ToolError
from hookline.core.events import Emit, Notice
from hookline.core.frontend import Frontend
from hookline.core.text import one_line
from hookline.tools.mcp.elicitation import Elicitations
from hookline.tools.mcp.launch import Launch
from hookline.tools.mcp.requests import Requests

if TYPE_CHECKING:
    from mcp import Client, types

    from hookline.tools.mcp.client import ServerStderr

_MAX_INVALID_MESSAGES = 1000
_SHUTDOWN_SECONDS = 1.0
_LISTING_SECONDS = 5.0


class Connection:
    """One MCP server: it starts in the background, and keeps its lists of tools and prompts.

    A server that goes away is `disconnected`. It keeps its tools, and the next call connects again.
    """

    def __init__(
        self,
        name: str,
        launch: Launch,
        token_folder: Path,
        startup_timeout: float,
        emit: Emit,
        frontend: Frontend | None,
    ) -> None:
        self.name = name
        self.launch = launch
        self.state: Literal["starting", "ready", "disconnected", "failed"] = "starting"
        self.problem = ""
        self.tools: list[types.Tool] = []
        self.prompts: list[types.Prompt] = []
        self.has_resources = False
        self.instructions = ""
        self.settled = asyncio.Event()
        """This is set once the server is ready, has failed, or has passed the startup timeout."""
        self.token_folder = token_folder
        self._startup_timeout = startup_timeout
        self._emit = emit
        self.elicitations = Elicitations(name, launch, emit, frontend)
        self.request_timeout = launch.server.timeout / 1000 or None
        self.requests = Requests(self)
        self._client: Client | None = None
        self._stderr: ServerStderr | None = None
        self._invalid_messages = 0
        self._is_closing = False
        self._has_been_ready = False
        self._reconnecting = asyncio.Lock()
        self._listed = asyncio.Event()
        self._wake = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    async def catch_up(self) -> None:
        """Wait a little for the lists of a server that has said that they changed."""
        if self.state == "ready":
            with suppress(TimeoutError):
                await asyncio.wait_for(self._listed.wait(), _LISTING_SECONDS)
            self._listed.set()

    async def check(self) -> None:
        """Bring `state` up to date. A remote server can go away, or come back, unnoticed."""
        if self.launch.server.command:
            return
        if self.state == "ready":
            self._list_again()
            try:
                await asyncio.wait_for(self._listed.wait(), _LISTING_SECONDS)
            except TimeoutError:
                self.problem = f"it has not answered within {_LISTING_SECONDS:g} s"
        with suppress(ToolError):
            await self.ready_client()

    async def close(self) -> None:
        self._is_closing = True
        await self._end_session()
        self.settled.set()

    async def _end_session(self) -> None:
        """Give the server a moment to exit, and then kill it."""
        self._wake.set()
        try:
            if self.state == "ready":
                await asyncio.wait([self._task], timeout=_SHUTDOWN_SECONDS)
        finally:
            if self._stderr:
                self._stderr.kill()
            self._task.cancel()
            await asyncio.wait([self._task], timeout=3 * _SHUTDOWN_SECONDS)

    async def ready_client(self) -> "Client":
        """Return the SDK's client, connecting again if need be. Raises `ToolError` on failure."""
        async with self._reconnecting:
            if self.state == "disconnected" and not self._is_closing:
                await self._end_session()
                self.state, self.problem = "starting", ""
                self.settled.clear()
                self._task = asyncio.create_task(self._run())
            await self.settled.wait()
        if self.state != "ready" or not self._client:
            raise ToolError(f"The MCP server '{self.name}' is not running: {self.problem}.")
        return self._client

    def note_closed(self, client: "Client") -> None:
        """Record that `client` lost its connection, unless a newer one has taken its place."""
        if client is self._client:
            self._disconnect("the connection closed")

    async def _run(self) -> None:
        """Connect, and list the server's tools again at each change until the session ends."""
        # The import runs in a thread, so that the user can go on typing meanwhile.
        sdk = await asyncio.to_thread(import_module, f"{__package__}.client")
        stderr = self._stderr = sdk.ServerStderr()
        timer = asyncio.get_running_loop().call_later(self._startup_timeout, self._give_up_waiting)
        try:
            async with sdk.connected(
                self.launch,
                stderr,
                self.token_folder,
                self._on_message,
                self.announce_sign_in,
                self._lost,
                self.elicitations.answer,
                self._warn,
            ) as client:
                self._client = client
                await self._follow(client)
        except Exception as error:
            (self._disconnect if self._has_been_ready else self._fail)(self.describe(error))
        finally:
            timer.cancel()

    async def _follow(self, client: "Client") -> None:
        from hookline.tools.mcp.liveness import Delivery, tracking
        from hookline.tools.mcp.subscription import subscribed

        with subscribed(client, self._list_again):
            self._wake.clear()
            await self._list(client)
            if self.state == "starting":
                self.state, self.problem, self._has_been_ready = "ready", "", True
            self.settled.set()
            while self.state == "ready" and not self._is_closing:
                if not self._wake.is_set():
                    self._listed.set()
                    await self._wake.wait()
                    continue
                self._wake.clear()
                try:
                    with tracking(delivery := Delivery()):
                        await asyncio.wait_for(self._list(client), self.request_timeout)
                except Exception as error:  # The tools that it listed before may still work.
                    if delivery.was_cut_off:
                        raise
                    if self.state == "ready":
                        self.problem = f"it cannot list its tools again: {self.describe(error)}"
                else:
                    if self.state == "ready":
                        self.problem = ""

    async def _list(self, client: "Client") -> None:
        from mcp import MCPError, types

        from hookline.tools.mcp.client import all_pages
        from hookline.tools.mcp.resources import has_resources

        offers = client.server_capabilities
        try:
            self.tools = await all_pages(client.list_tools, "tools") if offers.tools else []
        except MCPError as error:
            if error.code != types.METHOD_NOT_FOUND or self._has_been_ready:
                raise
        with suppress(Exception):  # Its tools are worth having without its prompts.
            self.prompts = await all_pages(client.list_prompts, "prompts") if offers.prompts else []
        self.has_resources = await has_resources(client)
        self.instructions = self.launch.without_secrets(client.instructions or "").strip()

    async def _on_message(self, message: Any) -> None:
        """Handle a notification from the server, or output that could not be parsed."""
        if isinstance(message, Exception):
            self._invalid_messages += 1
            if self._invalid_messages == 1:
                self._emit(
                    Notice(f"The MCP server '{self.name}' prints something that is not MCP.")
                )
            elif self._invalid_messages == _MAX_INVALID_MESSAGES:
                self._fail("it floods its output")
        elif str(getattr(message, "method", "")).endswith("list_changed"):
            self._list_again()

    def _list_again(self) -> None:
        self._listed.clear()
        self._wake.set()

    def announce_sign_in(self, address: str) -> None:
        self._emit(Notice(f"To sign in to the MCP server '{self.name}', open {address}"))

    def _warn(self, text: str) -> None:
        self._emit(Notice(f"MCP server '{self.name}': {self.launch.without_secrets(text)}"))

    def _give_up_waiting(self) -> None:
        if self.state == "starting":
            self.problem = f"it has not answered within {self._startup_timeout:g} s"
            self._emit(Notice(f"The MCP server '{self.name}' is left out for now: {self.problem}."))
            self.settled.set()

    def _lost(self, cause: str) -> None:
        if self.state == "ready":  # During a start, the request that fails has the better cause.
            self._disconnect(self.describe(ConnectionError(cause)))

    def _disconnect(self, cause: str) -> None:
        if self.state in ("starting", "ready") and not self._is_closing:
            if self.state == "ready" and self.launch.server.command:
                text = f"The MCP server '{self.name}' stopped: {cause}."
                self._emit(Notice(f"{text} It starts again at its next call."))
            self.state, self.problem = "disconnected", cause
        for event in (self._wake, self._listed, self.settled):
            event.set()

    def _fail(self, cause: str) -> None:
        if self.state != "failed" and not self._is_closing:
            self.state = "failed"
            self.problem = cause
            self.tools, self.has_resources = [], False
            self._is_closing = True
            self._emit(
                Notice(
                    f"The MCP server '{self.name}' ({self.launch.server.place}) failed: {cause}."
                )
            )
            if self._stderr:
                self._stderr.kill()
        self._wake.set()
        self.settled.set()

    def describe(self, error: BaseException) -> str:
        """Describe `error` in one line for the user, with secrets masked."""
        from hookline.tools.mcp.explanations import explanation

        cause = explanation(error)
        if "connection closed" in cause.lower() and self._stderr and self._stderr.tail.strip():
            cause += f", after: {self._stderr.tail.decode(errors='replace').strip()[-300:]}"
        return one_line(self.launch.without_secrets(cause), 500).rstrip(".")
