"""Asks an MCP server to say when its lists change, as protocol version 2026-07-28 requires."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from mcp import Client
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

_LONGEST_PAUSE_SECONDS = 60


@contextmanager
def subscribed(client: Client, on_change: Callable[[], None]) -> Iterator[None]:
    """Call `on_change` at each change. An older server sends its notifications unasked."""
    task = asyncio.create_task(_listen(client, on_change))
    try:
        yield
    finally:
        task.cancel()


async def _listen(client: Client, on_change: Callable[[], None]) -> None:
    offers = client.server_capabilities
    tools, prompts, resources = (
        bool(each and each.list_changed)
        for each in (offers.tools, offers.prompts, offers.resources)
    )
    if client.protocol_version not in MODERN_PROTOCOL_VERSIONS or not (
        tools or prompts or resources
    ):
        return
    pause = 1
    while True:
        with suppress(Exception):  # The stream is opened again, whatever ended it.
            async with client.listen(
                tools_list_changed=tools,
                prompts_list_changed=prompts,
                resources_list_changed=resources,
            ) as changes:
                if pause > 1:  # A change may have been missed while the stream was closed.
                    on_change()
                async for _ in changes:
                    on_change()
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
