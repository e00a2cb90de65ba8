"""Reads the pieces of content that Kiro's three formats have in common."""

import base64
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from hookline.core.errors import ToolError
from hookline.core.images import image_format, image_of
from hookline.core.messages import Image, ToolStatus
from hookline.sessions.kiro.draft import Draft


def parsed(text: str | bytes) -> Any:
    """Return the value in a piece of JSON, or None if it is damaged."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    return None


def dig(value: Any, *keys: str) -> Any:
    """Return the value under a path of keys, or None if there is none."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def string(value: Any, *keys: str) -> str:
    return found if isinstance(found := dig(value, *keys), str) else ""


def items(value: Any, *keys: str) -> list[Any]:
    return found if isinstance(found := dig(value, *keys), list) else []


def text_in(content: Any) -> str:
    """Return the text of a string, or of a list of blocks in any of the three formats."""
    match content:
        case str():
            return content
        case list():
            return "\n".join(filter(None, map(text_in, content)))
        case {"Text": str(text)} | {"kind": "text", "data": str(text)} | {"text": str(text)}:
            return text
        case {"Json": value} | {"kind": "json", "data": value}:
            return json.dumps(value, ensure_ascii=False)
    return ""


def images_in(stored: Iterable[Any], draft: Draft) -> list[Image]:
    """Return the images that can be read, and count the others as damaged."""
    images = list(map(_image, stored))
    draft.damaged += images.count(None)
    return list(filter(None, images))


def _image(stored: Any) -> Image | None:
    with suppress(ValueError, TypeError, ToolError):
        match stored:
            case {"source": {"Bytes": list(numbers)} | {"data": list(numbers)}}:
                data = bytes(numbers)
            case {"data": str(text)} | str(text):
                data = base64.b64decode(text.rpartition(",")[2])
            case _:
                return None
        return image_of(data) if image_format(data) else None
    return None


def status_of(result: Any) -> ToolStatus:
    """Return how a 2.x call ended. Kiro counts a command that failed as a success."""
    values = (dig(block, "Json") or dig(block, "data") for block in items(result, "content"))
    codes = (dig(value, "exit_status") for value in values)
    has_failed = any(code not in (None, 0, "0", "exit status: 0", "exit code: 0") for code in codes)
    return "failed" if has_failed or string(result, "status").lower() == "error" else "ok"
