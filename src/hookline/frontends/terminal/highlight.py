"""Colours code by its syntax: a file at once, or a reply a line at a time as it arrives."""

from collections.abc import Sequence
from functools import cache

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename, get_lexer_by_name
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


@cache
def _lexer_for_file(name: str) -> Lexer | None:
    kind = find_lexer_class_for_filename(name) or find_lexer_class_for_filename(name.lower())
    return kind() if kind else None


def colour_file(name: str, lines: Sequence[Text]) -> None:
    """Colour consecutive lines of a file, in the language that its name suggests."""
    if not (lexer := _lexer_for_file(name)):
        return
    code = "".join(f"{line.plain if len(line) <= _LONGEST_LINE else ''}\n" for line in lines)
    row = column = 0
    for _, token, value in lexer.get_tokens_unprocessed(code):
        for index, piece in enumerate(value.split("\n")):
            if index:
                row, column = row + 1, 0
            if piece and row < len(lines) and (style := _style_of(token)):
                lines[row].stylize(style, column, column + len(piece))
            column += len(piece)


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
