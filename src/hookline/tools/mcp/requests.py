"""Makes requests of one MCP server, and turns whatever goes wrong into a `ToolError`."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from hookline.core.errors import ToolError
from hookline.core.text import Json
from hookline.core.tool import ToolOutput
from hookline.tools.mcp.progress import Progress, Report

if TYPE_CHECKING:
    from mcp import Client, types

    from hookline.tools.mcp.connection import Connection

T = TypeVar("T")


class Requests:
    """What can be asked of a server. If it has gone away, a request connects again first."""

    def __init__(self, connection: "Connection") -> None:
        self._connection = connection
        self._launch = connection.launch
        self._timeout = connection.request_timeout
        self._elicitations = connection.elicitations

    async def call(self, tool: str, arguments: Json, report: Report) -> ToolOutput:
        """Call one of the server's tools. Raises `ToolError` on failure."""
        from hookline.tools.mcp.results import output_of

        def send(client: "Client", deadline: asyncio.Timeout) -> "Awaitable[types.CallToolResult]":
            progress = Progress(deadline, self._timeout, report, self._launch.without_secrets)
            return client.call_tool(tool, arguments, progress_callback=progress)

        result = await self._send(send)
        output = await asyncio.to_thread(output_of, result)  # Scaling an image takes a while.
        return replace(output, text=self._launch.without_secrets(output.text))

    async def prompt(self, name: str, arguments: dict[str, str]) -> str:
        """Return the text of one of the server's prompts. Raises `ToolError` on failure."""
        from hookline.tools.mcp.results import text_of

        result = await self._send(lambda client, _: client.get_prompt(name, arguments))
        text = "\n\n".join(text_of(message.content) for message in result.messages)
        return self._launch.without_secrets(text)

    async def list_resources(self, cursor: str | None) -> str:
        """Return one page of the server's resources. Raises `ToolError` on failure."""
        from hookline.tools.mcp.resources import listing

        text = await self._send(lambda client, _: listing(client, cursor))
        return self._launch.without_secrets(text) or "[There is no resource.]"

    async def read_resource(self, uri: str) -> ToolOutput:
        """Return one of the server's resources. Raises `ToolError` on failure."""
        from hookline.tools.mcp.resources import output_of_resource

        result = await self._send(lambda client, _: client.read_resource(uri, cache_mode="bypass"))
        output = await asyncio.to_thread(output_of_resource, result)
        return replace(output, text=self._launch.without_secrets(output.text))

    async def sign_out(self) -> bool:
        """Delete the server's OAuth tokens, and tell whether there were any."""
        from hookline.tools.mcp.sign_in import browser_auth

        auth = await self._request(
            browser_auth(
                self._launch, self._connection.token_folder, self._connection.announce_sign_in
            )
        )
        account = auth.for_server(self._launch.filled(self._launch.server.url or ""))
        was_signed_in = bool(await self._request(account.get_tokens()))
        await self._request(account.delete_tokens())
        return was_signed_in

    async def _send(
        self, request: "Callable[[Client, asyncio.Timeout], Awaitable[T]]", *, retry: bool = True
    ) -> T:
        """Make a request, and repeat it in a new session only if it certainly has not run."""
        from hookline.tools.mcp.liveness import Delivery, tracking

        client, delivery = await self._connection.ready_client(), Delivery()
        deadline = asyncio.timeout(self._timeout)

        async def tracked() -> T:
            with tracking(delivery), self._elicitations.during(deadline):
                return await self._elicitations.after_visits(partial(request, client, deadline))

        try:
            return await self._request(tracked(), deadline)
        except ToolError as error:
            if delivery.was_cut_off:
                self._connection.note_closed(client)
            if delivery.was_refused and retry:
                return await self._send(request, retry=False)
            if delivery.was_cut_off and not delivery.was_refused:
                raise ToolError(f"{error} The call may have run, so it was not repeated.") from None
            raise

    async def _request(self, request: Awaitable[T], deadline: asyncio.Timeout | None = None) -> T:
        """Await `request` within the server's timeout, turning any failure into a `ToolError`."""
        try:
            async with deadline or asyncio.timeout(self._timeout):
                return await request
        except TimeoutError:
            cause = f"no answer within its timeout of {self._timeout:g} s"
        except Exception as error:  # The SDK passes on whatever its transports raise.
            cause = self._connection.describe(error)
        raise ToolError(f"The MCP server '{self._connection.name}' failed: {cause}.")
