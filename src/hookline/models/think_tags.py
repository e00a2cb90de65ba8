"""Separates the reasoning that some servers leave in a reply's text, between `<think>` tags."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from msgspec.structs import replace

from hookline.core.messages import Reasoning, ReplyPart, Text
from hookline.core.text import Json

NOT_SENT_BACK: Json = {"field": None}
"""The `native` of reasoning that has no field to go back in, and so stays out of requests."""

_OPEN, _CLOSE = "<think>", "</think>"


class Content(NamedTuple):
    """A piece of a reply. The reasoning comes before the text."""

    reasoning: str = ""
    text: str = ""


class ThinkTagSplitter:
    """Sorts streamed content into reasoning and text, wherever the pieces are cut.

    Only a tag at the very start of a reply counts, so a reply can still talk about the tags.
    """

    def __init__(self) -> None:
        self._held = ""
        """The content that cannot be passed on until more of it has arrived."""
        self._state: Literal["at start", "in reasoning", "after reasoning", "in text"] = "at start"

    def feed(self, piece: str) -> Content:
        content, self._held = self._held + piece, ""
        reasoning = ""
        if self._state == "at start":
            content = self._read_start(content)
        if self._state == "in reasoning":
            reasoning, content = self._read_reasoning(content)
        if self._state == "after reasoning":
            content = content.lstrip()
            self._state = "in text" if content else "after reasoning"
        return Content(reasoning, content)

    def flush(self) -> Content:
        """Return what was held back as the possible start of a tag."""
        held, self._held = self._held, ""
        return Content(reasoning=held) if self._state == "in reasoning" else Content(text=held)

    def _read_start(self, content: str) -> str:
        """Look for the opening tag, and return the content that is left to sort."""
        start = content.lstrip()
        if start.startswith(_OPEN):
            self._state = "in reasoning"
            return start.removeprefix(_OPEN)
        if _OPEN.startswith(start):
            self._held = content
            return ""
        self._state = "in text"
        return content

    def _read_reasoning(self, content: str) -> tuple[str, str]:
        """Return the reasoning, and what follows the closing tag."""
        reasoning, closed, rest = content.partition(_CLOSE)
        last_bracket = reasoning.rfind("<")
        if closed:
            self._state = "after reasoning"
        elif last_bracket >= 0 and _CLOSE.startswith(reasoning[last_bracket:]):
            reasoning, self._held = reasoning[:last_bracket], reasoning[last_bracket:]
        return reasoning, rest


def with_reasoning_apart(parts: Iterable[ReplyPart]) -> Iterator[ReplyPart]:
    """Yield a reply's parts, with a `<think>` block at the start of its text as reasoning."""
    splitter = ThinkTagSplitter()
    for part in parts:
        if not isinstance(part, Text):
            yield part
            continue
        reasoning, text = map("".join, zip(splitter.feed(part.text), splitter.flush(), strict=True))
        if reasoning.strip():
            yield Reasoning(reasoning, NOT_SENT_BACK)
        if text or not part.text:
            yield replace(part, text=text)
