"""Lists and reads the resources of an MCP server."""

import asyncio
from contextlib import suppress

from mcp import Client, types

from hookline.core.text import one_line
from hookline.core.tool import ToolOutput
from hookline.tools.mcp.results import decoded

_PROBE_SECONDS = 2


async def has_resources(client: Client) -> bool:
    """Tell whether the server has any. Many declare resources, and then list none."""
    if not client.server_capabilities.resources:
        return False
    try:
        return bool(await asyncio.wait_for(listing(client, None), _PROBE_SECONDS))
    except TimeoutError:
        return True  # A long list must not hold up the server's tools.
    except Exception:
        return False


async def listing(client: Client, cursor: str | None) -> str:
    """Return a line for each resource on one page. The first page also has the URI templates."""
    lines = []
    if not cursor:
        with suppress(Exception):  # Many servers with resources do not know this request.
            templates = await client.list_resource_templates(cache_mode="bypass")
            lines += [_line(each.uri_template, each) for each in templates.resource_templates]
    try:
        page = await client.list_resources(cursor=cursor, cache_mode="bypass")
    except Exception:
        if not lines:
            raise
    else:
        lines += [_line(each.uri, each) for each in page.resources]
        if page.next_cursor:
            lines.append(f"[There are more, with the cursor {page.next_cursor}]")
    return "\n".join(lines)


def _line(uri: str, resource: types.Resource | types.ResourceTemplate) -> str:
    about = ": ".join(filter(None, (resource.title or resource.name, resource.description)))
    return f"{one_line(uri, 2000)}  {one_line(about, 200)}"


def output_of_resource(result: types.ReadResourceResult) -> ToolOutput:
    """Return a resource's text and images. Other binary content is only named."""
    texts, images = [], []
    for content in result.contents:
        if isinstance(content, types.TextResourceContents):
            text = content.text
        elif isinstance(found := decoded(content.blob, content.mime_type), str):
            text = found
        else:
            images.append(found)
            text = "[An image]"
        texts.append(f"[{content.uri}]\n{text}" if len(result.contents) > 1 else text)
    return ToolOutput("\n\n".join(texts) or "[The resource is empty.]", tuple(images))
