"""Turns the content blocks of an editor's prompt into a message and its attachments."""

import base64
import re
from collections.abc import Callable, Sequence
from html import escape
from typing import Any
from urllib.parse import unquote, urlsplit

from acp import schema

from hookline.core.errors import HooklineError, ToolError
from hookline.core.images import image_format, image_of
from hookline.core.messages import Image, Text
from hookline.core.pdf import pdf_pages
from hookline.core.text import well_formed

_MOST_CHARACTERS = 250_000
# Editors write a range as L10:20, L10-20, L10-L20 or L10C2-L20C8.
_LINE_RANGE = re.compile(r"L?(\d{1,9})(?:C\d+)?(?:[-:]L?(\d{1,9})(?:C\d+)?)?", re.IGNORECASE)


class _UnreadableError(Exception):
    """An attachment cannot be read. The message says why, in words that fit after a colon."""


def message_of(
    blocks: Sequence[Any], warn: Callable[[str], None]
) -> tuple[str, list[Text | Image]]:
    """Return a prompt's text and attachments. `warn` is told of each one that is left out."""
    words, attachments = [], list[Text | Image]()
    for block in blocks:
        if isinstance(block, schema.TextContentBlock):
            words.append(block.text)
        elif isinstance(block, schema.ResourceContentBlock):
            words.append(f" {_mention_of(block.uri)} ")
        else:
            content = getattr(block, "resource", block)
            try:
                attachments.append(_attachment_of(content))
            except _UnreadableError as why:
                note = f"{getattr(content, 'uri', None) or 'An attachment'} is left out: {why}."
                warn(note)
                attachments.append(Text(f"[{note}]"))
    if not (message := "".join(words).strip()) and not attachments:
        raise HooklineError("The prompt is empty.")
    return message, attachments


def _mention_of(uri: str) -> str:
    if not uri.lower().startswith("file:"):
        return uri
    link = urlsplit(uri)
    path = unquote(link.path)
    mention = f"@{path}" if '"' in path else f'@"{path}"'
    if lines := _LINE_RANGE.fullmatch(link.fragment):
        first, last = sorted((int(lines[1]), int(lines[2] or lines[1])))
        return f"{mention}:{first}-{last}"
    return mention


def _attachment_of(content: Any) -> Text | Image:
    match content:
        case schema.ImageContentBlock(data=blob) | schema.BlobResourceContents(blob=blob):
            if isinstance(found := _decoded(blob), Image):
                return found
            if len(found) > _MOST_CHARACTERS:
                found = f"{found[:_MOST_CHARACTERS]}\n[The rest is cut off.]"
            return _framed(content.uri or "", found)
        case schema.TextResourceContents(uri=uri, text=text):
            return _framed(uri, text)
    raise _UnreadableError("only text, images and PDFs can be read")


def _framed(uri: str, text: str) -> Text:
    inner = well_formed(text).replace("</attached>", "<\\/attached>")
    return Text(f'<attached uri="{escape(uri)}">\n{inner}\n</attached>')


def _decoded(blob: str) -> Image | str:
    """Return the image or the text that the bytes hold, since an editor's label may be wrong."""
    try:
        data = base64.b64decode(blob)
        if image_format(data):
            return image_of(data)
        if data.startswith(b"%PDF-"):
            return _text_of_pdf(data)
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    except ToolError as error:
        raise _UnreadableError(str(error).rstrip(".")) from None
    except ValueError:
        pass
    raise _UnreadableError("only text, images and PDFs can be read")


def _text_of_pdf(data: bytes) -> str:
    try:
        return "".join(f"{page}\n\n" for page in pdf_pages(data, _MOST_CHARACTERS))
    except ValueError as error:
        raise _UnreadableError(str(error)) from None
