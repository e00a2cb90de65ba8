"""Colours code a line at a time, as it arrives."""

from functools import cache

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import (
    Comment,
    Generic,
    Keyword,
    Name,
    Number,
    String,
    _TokenType,
    is_token_subtype,
)
from pygments.util import ClassNotFound
from rich.text import Text

# Only the terminal's own colours are used, so that its theme decides, whether light or dark.
_STYLES = (
    (Comment, "dim"),
    (String, "green"),
    (Keyword, "magenta"),
    (Number, "cyan"),
    (Name.Function, "bold"),
    (Name.Class, "bold"),
    (Name.Tag, "cyan"),
    (Name.Builtin, "cyan"),
    (Generic.Inserted, "green"),
    (Generic.Deleted, "red"),
)
_MAX_OPEN_LINES = 40
_LONGEST_LINE = 1000


@cache
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


@cache
def _style_of(token: _TokenType) -> str | None:
    for kind, style in _STYLES:
        if is_token_subtype(token, kind):
            return style
    return None


class Highlighter:
    """Colours the lines of one code block, and follows strings and comments across them."""

    def __init__(self, language: str) -> None:
        self._lexer = _lexer(language.lower()) if language else None
        self._open: list[str] = []
        """The lines since a string or a comment began that has not ended."""

    def line(self, line: str) -> Text:
        text = Text(line)
        if not self._lexer or len(line) > _LONGEST_LINE:
            return text
        before, is_open = "".join(self._open), False
        # What a word on the next line would be tells whether something stays open.
        for start, token, value in self._lexer.get_tokens_unprocessed(f"{before}{line}\nx\n"):
            start, end = start - len(before), start + len(value) - len(before)
            if end > 0 and (style := _style_of(token)):
                text.stylize(style, max(0, start), end)
            if start <= len(line) + 1 < end:
                is_open = any(is_token_subtype(token, kind) for kind in (String, Comment))
        if is_open and len(self._open) < _MAX_OPEN_LINES:
            self._open.append(f"{line}\n")
        else:
            self._open = []
        return text
