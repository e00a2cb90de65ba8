"""One MCP server, from its start to its end. Whatever goes wrong with it stays in here."""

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

    from hookline.tools.mcp.client import Errors

T = TypeVar("T")

_MOST_NOISE = 1000
_SECONDS_TO_END = 1.0


class Connection:
    def __init__(
        self, name: str, launch: Launch, tokens: Path, patience: float, emit: Emit
    ) -> None:
        self.name = name
        self.launch = launch
        self.state: Literal["starting", "ready", "failed"] = "starting"
        self.problem = ""
        self.tools: list[types.Tool] = []
        self.prompts: list[types.Prompt] = []
        self.settled = asyncio.Event()
        """Set once it is ready, has failed, or has taken too long to be waited for."""
        self._tokens = tokens
        self._patience = patience
        self._emit = emit
        self._seconds = launch.server.timeout / 1000 or None
        self._client: Client | None = None
        self._errors: Errors | None = None
        self._noise = 0
        self._is_closing = False
        self._wake = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    async def call(self, tool: str, arguments: Json) -> ToolOutput:
        from hookline.tools.mcp.results import output_of

        output = output_of(await self._asking(self._ready().call_tool(tool, arguments)))
        return replace(output, text=self.launch.without_secrets(output.text))

    async def prompt(self, name: str, arguments: dict[str, str]) -> str:
        from hookline.tools.mcp.results import text_of

        result = await self._asking(self._ready().get_prompt(name, arguments))
        return "\n\n".join(text_of(message.content) for message in result.messages)

    async def sign_out(self) -> bool:
        from hookline.tools.mcp.sign_in import browser_auth

        auth = await self._asking(browser_auth(self.launch, self._tokens, self._sign_in))
        account = auth.for_server(self.launch.filled(self.launch.server.url or ""))
        was_signed_in = bool(await self._asking(account.get_tokens()))
        await self._asking(account.delete_tokens())
        return was_signed_in

    async def close(self) -> None:
        self._is_closing = True
        self._wake.set()
        try:
            if self.state == "ready":
                await asyncio.wait([self._task], timeout=_SECONDS_TO_END)
        finally:
            if self._errors:
                self._errors.kill()
            self._task.cancel()
            await asyncio.wait([self._task], timeout=3 * _SECONDS_TO_END)

    def _ready(self) -> "Client":
        if self.state != "ready" or not self._client:
            raise ToolError(f"The MCP server '{self.name}' is not running: {self.problem}.")
        return self._client

    async def _asking(self, request: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(self._seconds):
                return await request
        except TimeoutError:
            cause = f"no answer within its timeout of {self._seconds:g} s"
        except Exception as error:  # The SDK passes on whatever its transports raise.
            cause = self._cause(error)
            if "connection closed" in cause.lower():
                self._fail(cause)
        raise ToolError(f"The MCP server '{self.name}' failed: {cause}.")

    async def _run(self) -> None:
        # In a thread, so that the prompt takes keys meanwhile.
        sdk = await asyncio.to_thread(import_module, f"{__package__}.client")
        errors = self._errors = sdk.Errors()
        timer = asyncio.get_running_loop().call_later(self._patience, self._give_up_waiting)
        try:
            async with sdk.connected(
                self.launch, errors, self._tokens, self._heard, self._sign_in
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

    async def _heard(self, message: Any) -> None:
        if isinstance(message, Exception):
            self._noise += 1
            if self._noise == 1:
                self._emit(
                    Notice(f"The MCP server '{self.name}' prints something that is not MCP.")
                )
            elif self._noise == _MOST_NOISE:
                self._fail("it floods its output")
        elif str(getattr(message, "method", "")).endswith("list_changed"):
            self._wake.set()

    def _sign_in(self, address: str) -> None:
        self._emit(Notice(f"To sign in to the MCP server '{self.name}', open {address}"))

    def _give_up_waiting(self) -> None:
        if self.state == "starting":
            self.problem = f"it has not answered within {self._patience:g} s"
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
            if self._errors:
                self._errors.kill()
        self._wake.set()
        self.settled.set()

    def _cause(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = str(error) or type(error).__name__
        if "connection closed" in cause.lower() and self._errors and self._errors.tail.strip():
            cause += f", after: {self._errors.tail.decode(errors='replace').strip()[-300:]}"
        return one_line(self.launch.without_secrets(cause), 500).rstrip(".")
