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
    texts = list(map(text_of, result.content))
    structure = result.structured_content
    if structure is not None and not _repeats(texts, structure):
        texts.append(json.dumps(structure, ensure_ascii=False))
    text = "\n".join((*texts, *notes))
    whole = result.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return ToolOutput(text, tuple(images), failed=result.is_error, data=McpResult(whole))


def _repeats(texts: list[str], structure: object) -> bool:
    """Tell whether the text of a result already says all that its structured content does."""
    values = list(map(_parsed, texts))
    if structure in values:
        return True
    match structure:
        # Python servers wrap any other value than an object, and give a list one block an item.
        case {"result": inner, **rest} | {"content": inner, **rest} if not rest:
            return inner in (*texts, *values, texts, values)
    return False


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def text_of(block: types.ContentBlock) -> str:
    """Return the text of `block`, or a short placeholder if it has none."""
    inner = block.resource if isinstance(block, types.EmbeddedResource) else block
    if (text := getattr(inner, "text", None)) is not None:
        return str(text)
    label = f"{block.type} {getattr(inner, 'uri', '')}".strip()
    return f"[{label}]"
