"""Runs the connection to one MCP server, and keeps its failures from ending the session."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from msgspec.structs import replace

from hookline.core.errors import ToolError
from hookline.core.events import Emit, Notice
from hookline.core.text import Json, one_line
from hookline.core.tool import ToolOutput
from hookline.tools.mcp.launch import Launch

if TYPE_CHECKING:
    from mcp import Client, types

    from hookline.tools.mcp.client import ServerStderr

T = TypeVar("T")

_MAX_INVALID_MESSAGES = 1000
_SHUTDOWN_SECONDS = 1.0


class Connection:
    """One MCP server: it starts in the background, lists its tools and prompts, and takes calls."""

    def __init__(
        self, name: str, launch: Launch, token_folder: Path, startup_timeout: float, emit: Emit
    ) -> None:
        self.name = name
        self.launch = launch
        self.state: Literal["starting", "ready", "failed"] = "starting"
        self.problem = ""
        self.tools: list[types.Tool] = []
        self.prompts: list[types.Prompt] = []
        self.settled = asyncio.Event()
        """This is set once the server is ready, has failed, or has passed the startup timeout."""
        self._token_folder = token_folder
        self._startup_timeout = startup_timeout
        self._emit = emit
        self._request_timeout = launch.server.timeout / 1000 or None
        self._client: Client | None = None
        self._stderr: ServerStderr | None = None
        self._invalid_messages = 0
        self._is_closing = False
        self._wake = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    async def call(self, tool: str, arguments: Json) -> ToolOutput:
        """Call one of the server's tools. Raises `ToolError` on failure."""
        from hookline.tools.mcp.results import output_of

        result = await self._request(self._ready_client().call_tool(tool, arguments))
        output = await asyncio.to_thread(output_of, result)  # Scaling an image takes a while.
        return replace(output, text=self.launch.without_secrets(output.text))

    async def prompt(self, name: str, arguments: dict[str, str]) -> str:
        """Return the text of one of the server's prompts. Raises `ToolError` on failure."""
        from hookline.tools.mcp.results import text_of

        result = await self._request(self._ready_client().get_prompt(name, arguments))
        return "\n\n".join(text_of(message.content) for message in result.messages)

    async def sign_out(self) -> bool:
        """Delete the server's OAuth tokens, and tell whether there were any."""
        from hookline.tools.mcp.sign_in import browser_auth

        auth = await self._request(browser_auth(self.launch, self._token_folder, self._sign_in))
        account = auth.for_server(self.launch.filled(self.launch.server.url or ""))
        was_signed_in = bool(await self._request(account.get_tokens()))
        await self._request(account.delete_tokens())
        return was_signed_in

    async def close(self) -> None:
        """Give the server a moment to exit, and then kill it."""
        self._is_closing = True
        self._wake.set()
        try:
            if self.state == "ready":
                await asyncio.wait([self._task], timeout=_SHUTDOWN_SECONDS)
        finally:
            if self._stderr:
                self._stderr.kill()
            self._task.cancel()
            await asyncio.wait([self._task], timeout=3 * _SHUTDOWN_SECONDS)

    def _ready_client(self) -> "Client":
        if self.state != "ready" or not self._client:
            raise ToolError(f"The MCP server '{self.name}' is not running: {self.problem}.")
        return self._client

    async def _request(self, request: Awaitable[T]) -> T:
        """Await `request` within the server's timeout, turning any failure into a `ToolError`."""
        try:
            async with asyncio.timeout(self._request_timeout):
                return await request
        except TimeoutError:
            cause = f"no answer within its timeout of {self._request_timeout:g} s"
        except Exception as error:  # The SDK passes on whatever its transports raise.
            cause = self._cause(error)
            if "connection closed" in cause.lower():
                self._fail(cause)
        raise ToolError(f"The MCP server '{self.name}' failed: {cause}.")

    async def _run(self) -> None:
        """Connect, and list the server's tools again at each change until the connection closes."""
        # The import runs in a thread, so that the user can go on typing meanwhile.
        sdk = await asyncio.to_thread(import_module, f"{__package__}.client")
        stderr = self._stderr = sdk.ServerStderr()
        timer = asyncio.get_running_loop().call_later(self._startup_timeout, self._give_up_waiting)
        try:
            async with sdk.connected(
                self.launch, stderr, self._token_folder, self._on_message, self._sign_in
            ) as client:
                self._client = client
                while not self._is_closing:
                    self._wake.clear()
                    await self._list(client)
                    self.state = "ready"
                    self.settled.set()
                    await self._wake.wait()
        except Exception as error:
            self._fail(self._cause(error))
        finally:
            timer.cancel()

    async def _list(self, client: "Client") -> None:
        from hookline.tools.mcp.client import all_pages

        offers = client.server_capabilities
        self.tools = await all_pages(client.list_tools, "tools") if offers.tools else []
        with suppress(Exception):  # Its tools are worth having without its prompts.
            self.prompts = await all_pages(client.list_prompts, "prompts") if offers.prompts else []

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
            self._wake.set()

    def _sign_in(self, address: str) -> None:
        self._emit(Notice(f"To sign in to the MCP server '{self.name}', open {address}"))

    def _give_up_waiting(self) -> None:
        if self.state == "starting":
            self.problem = f"it has not answered within {self._startup_timeout:g} s"
            self._emit(Notice(f"The MCP server '{self.name}' is left out for now: {self.problem}."))
            self.settled.set()

    def _fail(self, cause: str) -> None:
        if self.state != "failed" and not self._is_closing:
            self.state = "failed"
            self.problem = cause
            self.tools = []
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

    def _cause(self, error: BaseException) -> str:
        """Describe `error` in one line for the user, with secrets masked."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = str(error) or type(error).__name__
        if "connection closed" in cause.lower() and self._stderr and self._stderr.tail.strip():
            cause += f", after: {self._stderr.tail.decode(errors='replace').strip()[-300:]}"
        return one_line(self.launch.without_secrets(cause), 500).rstrip(".")
