"""Estimates token counts, for when no server has counted them."""

from collections.abc import Iterable, Sequence

from hookline.core.messages import Image, Message, ReplyPart, Text, ToolCall, ToolResult, ToolSpec
from hookline.core.text import encode_json

CHARACTERS_PER_TOKEN = 4
_TOKENS_PER_MESSAGE = 8
_TOKENS_PER_IMAGE = 1000


def text_tokens(*texts: str) -> int:
    return -(-sum(map(len, texts)) // CHARACTERS_PER_TOKEN)


def tool_tokens(tools: Sequence[ToolSpec]) -> int:
    return len(encode_json(tools)) // CHARACTERS_PER_TOKEN


def written_tokens(parts: Iterable[ReplyPart | Image]) -> int:
    """Estimate the tokens of the text and the tool calls among `parts`.

    Images and reasoning are left out, since servers differ too much in how they count them.
    """
    characters = 0
    for part in parts:
        if isinstance(part, Text):
            characters += len(part.text)
        elif isinstance(part, ToolCall):
            characters += len(part.name) + len(part.arguments)
    return -(-characters // CHARACTERS_PER_TOKEN)


def message_tokens(message: Message) -> int:
    if isinstance(message, ToolResult):
        image_tokens = _TOKENS_PER_IMAGE * len(message.images)
        return 2 * _TOKENS_PER_MESSAGE + text_tokens(message.text) + image_tokens
    images = sum(isinstance(part, Image) for part in message.parts)
    return _TOKENS_PER_MESSAGE + written_tokens(message.parts) + _TOKENS_PER_IMAGE * images


def shortened(text: str, tokens: int) -> str:
    """Cut text to about `tokens` tokens by removing its middle.

    The start and the end are kept, since errors and conclusions are usually there.
    """
    half = tokens * CHARACTERS_PER_TOKEN // 2
    gap = f"\n[{len(text) - 2 * half:,} characters left out]\n"
    if len(text) <= 2 * half + len(gap):
        return text
    return text[:half] + gap + text[len(text) - half :]
