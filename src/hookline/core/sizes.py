"""About how many tokens something takes, for when no server has counted them."""

from collections.abc import Iterable, Sequence

from hookline.core.messages import Image, Message, ReplyPart, Text, ToolCall, ToolResult, ToolSpec
from hookline.core.text import encode_json

CHARACTERS_PER_TOKEN = 4
_FOR_A_MESSAGE = 8
_FOR_AN_IMAGE = 1000


def text_tokens(*texts: str) -> int:
    return -(-sum(map(len, texts)) // CHARACTERS_PER_TOKEN)


def tool_tokens(tools: Sequence[ToolSpec]) -> int:
    return len(encode_json(tools)) // CHARACTERS_PER_TOKEN


def written_tokens(parts: Iterable[ReplyPart | Image]) -> int:
    """Images and reasoning are left out, since servers differ too much in how they count them."""
    characters = 0
    for part in parts:
        if isinstance(part, Text):
            characters += len(part.text)
        elif isinstance(part, ToolCall):
            characters += len(part.name) + len(part.arguments)
    return -(-characters // CHARACTERS_PER_TOKEN)


def message_tokens(message: Message) -> int:
    if isinstance(message, ToolResult):
        return 2 * _FOR_A_MESSAGE + text_tokens(message.text) + _FOR_AN_IMAGE * len(message.images)
    images = sum(isinstance(part, Image) for part in message.parts)
    return _FOR_A_MESSAGE + written_tokens(message.parts) + _FOR_AN_IMAGE * images


def shortened(text: str, tokens: int) -> str:
    """Its start and its end, where errors and conclusions usually are."""
    half = tokens * CHARACTERS_PER_TOKEN // 2
    gap = f"\n[{len(text) - 2 * half:,} characters left out]\n"
    return (
        text if len(text) <= 2 * half + len(gap) else text[:half] + gap + text[len(text) - half :]
    )
