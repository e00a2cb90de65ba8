"""Converts the content that an MCP server returns into a tool's output."""

import json

from mcp import types

from hookline.core.errors import ToolError
from hookline.core.images import fitted
from hookline.core.messages import Image
from hookline.core.tool import ToolOutput
from hookline.core.tool_data import McpResult


def output_of(result: types.CallToolResult) -> ToolOutput:
    given = (
        Image(block.mime_type, block.data)
        for block in result.content
        if isinstance(block, types.ImageContent)
    )
    images, notes = [], []
    for image in given:
        try:
            images += [fitted(image)] if image.is_portable else []
        except ToolError as error:
            notes.append(f"[An image was left out. {error}]")
    text = "\n".join((*map(text_of, result.content), *notes))
    if not text and result.structured_content is not None:
        text = json.dumps(result.structured_content, ensure_ascii=False)
    whole = result.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return ToolOutput(text, tuple(images), failed=result.is_error, data=McpResult(whole))


def text_of(block: types.ContentBlock) -> str:
    """Return the text of `block`, or a short placeholder if it has none."""
    inner = block.resource if isinstance(block, types.EmbeddedResource) else block
    if text := getattr(inner, "text", None):
        return str(text)
    label = f"{block.type} {getattr(inner, 'uri', '')}".strip()
    return f"[{label}]"
