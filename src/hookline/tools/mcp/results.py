"""Converts the content that an MCP server returns into a tool's output."""

import json

from mcp import types

from hookline.core.messages import Image
from hookline.core.tool import ToolOutput
from hookline.core.tool_data import McpResult

_LARGEST_IMAGE = 5_000_000


def output_of(result: types.CallToolResult) -> ToolOutput:
    given = (
        Image(block.mime_type, block.data)
        for block in result.content
        if isinstance(block, types.ImageContent) and len(block.data) <= _LARGEST_IMAGE
    )
    images = tuple(image for image in given if image.is_portable)
    text = "\n".join(map(text_of, result.content))
    if not text and result.structured_content is not None:
        text = json.dumps(result.structured_content, ensure_ascii=False)
    whole = result.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return ToolOutput(text, images, failed=result.is_error, data=McpResult(whole))


def text_of(block: types.ContentBlock) -> str:
    """Return the text of `block`, or a short placeholder if it has none."""
    inner = block.resource if isinstance(block, types.EmbeddedResource) else block
    if text := getattr(inner, "text", None):
        return str(text)
    label = f"{block.type} {getattr(inner, 'uri', '')}".strip()
    return f"[{label}]"
