"""Separates the reasoning that some servers leave in a reply's text, between `<think>` tags."""

from collections.abc import Callable

_OPEN, _CLOSE = "<think>", "</think>"


class ThinkTagSplitter:
    """Passes streamed content on as reasoning or as text, wherever the pieces are cut.

    Only a tag at the very start of a reply counts, so a reply can still talk about the tags.
    """

    def __init__(self, on_reasoning: Callable[[str], None], on_text: Callable[[str], None]) -> None:
        self._on_reasoning = on_reasoning
        self._on_text = on_text
        self._held = ""
        """The content that cannot be passed on until more of it has arrived."""
        self._state = self._at_start

    def feed(self, piece: str) -> None:
        content, self._held = self._held + piece, ""
        self._state(content)

    def flush(self) -> None:
        """Pass on what was held back as the possible start of a tag."""
        held, self._held = self._held, ""
        if held:
            (self._on_reasoning if self._state == self._in_reasoning else self._on_text)(held)

    def _at_start(self, content: str) -> None:
        start = content.lstrip()
        if start.startswith(_OPEN):
            self._state = self._in_reasoning
            self._state(start.removeprefix(_OPEN))
        elif _OPEN.startswith(start):
            self._held = content
        else:
            self._state = self._in_text
            self._state(content)

    def _in_reasoning(self, content: str) -> None:
        reasoning, closed, rest = content.partition(_CLOSE)
        last_bracket = reasoning.rfind("<")
        if not closed and last_bracket >= 0 and _CLOSE.startswith(reasoning[last_bracket:]):
            reasoning, self._held = reasoning[:last_bracket], reasoning[last_bracket:]
        if reasoning:
            self._on_reasoning(reasoning)
        if closed:
            self._state = self._after_reasoning
            self._state(rest)

    def _after_reasoning(self, content: str) -> None:
        if text := content.lstrip():
            self._state = self._in_text
            self._state(text)

    def _in_text(self, content: str) -> None:
        self._on_text(content)
