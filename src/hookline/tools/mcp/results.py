"""Converts the content that an MCP server returns into a tool's output."""

import base64
import json
from contextlib import suppress

from mcp import types

from hookline.core.errors import ToolError
from hookline.core.images import image_format, image_of
from hookline.core.messages import Image
from hookline.core.tool import ToolOutput
from hookline.core.tool_data import McpResult


def output_of(result: types.CallToolResult) -> ToolOutput:
    texts, images = [], []
    for block in result.content:
        match block:
            case (
                types.ImageContent(data=data, mime_type=kind)
                | types.EmbeddedResource(
                    resource=types.BlobResourceContents(blob=data, mime_type=kind)
                )
            ):
                content = decoded(data, kind)
            case _:
                content = text_of(block)
        if isinstance(content, Image):
            images.append(content)
        texts.append(content if isinstance(content, str) else text_of(block))
    structure = result.structured_content
    if structure is not None and not _repeats(texts, structure):
        texts.append(json.dumps(structure, ensure_ascii=False))
    text = "\n".join(texts)
    whole = result.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return ToolOutput(text, tuple(images), failed=result.is_error, data=McpResult(whole))


def decoded(blob: str, media_type: str | None) -> Image | str:
    """Return the image or the text in base64 content, or else a note that it is left out.

    The bytes decide, since servers label them wrongly and a provider rejects such an image.
    """
    with suppress(ValueError):
        data = base64.b64decode(blob)
        if image_format(data):
            try:
                return image_of(data)
            except ToolError as error:
                return f"[An image was left out. {error}]"
        text = data.decode("utf-8-sig")
        if not any(character < "\t" for character in text[:1000]):
            return text
    return f"[Binary content ({media_type or 'of an unknown type'}) was left out.]"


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
