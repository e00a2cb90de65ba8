"""Tells which Markdown block each line of a stream belongs to, as soon as the line is complete.

markdown-it parses only whole documents. So each line is parsed at the end of a few context lines
that reopen the blocks which are still open, and the cost of a line does not grow with the reply.
"""

import re
from functools import lru_cache
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from msgspec import Struct
from msgspec.structs import replace

Kind = Literal[
    "blank",
    "paragraph",
    "heading",
    "underline",
    "rule",
    "fence_start",
    "code",
    "fence_end",
    "verbatim",
    "table_delimiter",
    "table_row",
]
_Context = tuple[str, ...]

_CONTAINERS = ("list_item_open", "blockquote_open")
_LEAVES = ("paragraph_open", "heading_open", "hr", "fence", "code_block", "table_open")
_LONGEST_PARSED = 1000
_LETTER = re.compile(r"[^\W\d_]")
# The words of a line can matter only in a table, after a fence, or before a heading's closing #.
_WORDS_MATTER = re.compile(r"\||```|~~~|#\s*$")
_WORD = "x"
# An empty heading holds a container open, and the line after it cannot be its continuation.
_CLOSED_LEAF = "#"


class Line(Struct, frozen=True):
    """One line of Markdown, and its part in the block that holds it."""

    kind: Kind
    text: str = ""
    """The content without block markers. For the start of a fence, it is the info string."""
    prefix: str = ""
    """The indentation, list markers and quote markers before the content."""
    starts_item: bool = False
    """Whether a list item begins on this line."""


class BlockParser:
    """Classifies the lines of one Markdown document, in order."""

    def __init__(self) -> None:
        self._context: _Context = ()
        self._list_fence: Line | None = None
        """The start of the open fence, if it is in a list item and in no quote."""
        self._follows_blank = False
        self._is_fence_unindented = False

    def parse(self, source: str) -> Line:
        """Classify the next line, which must have no line break in it."""
        line, context = _classify(self._context, source)
        if self._list_fence and self._is_unindented_code(line):
            self._is_fence_unindented = True
            line, context = _classify(self._context, " " * len(self._list_fence.prefix) + source)
        if line.kind != "code":
            is_in_list = line.kind == "fence_start" and line.prefix and ">" not in line.prefix
            self._list_fence = line if is_in_list else None
            self._is_fence_unindented = False
        self._context = context
        self._follows_blank = not source.strip()
        return line

    def _is_unindented_code(self, line: Line) -> bool:
        """Tell whether a line that falls out of a list item's fence was meant to be in it.

        Models often forget to indent such code. In CommonMark that ends the item, and the closing
        fence then opens a new block which takes in the rest of the reply.
        """
        if line.kind in ("code", "fence_end"):
            return False
        return self._is_fence_unindented or not (self._follows_blank or line.starts_item)


def _classify(context: _Context, source: str) -> tuple[Line, _Context]:
    """Return the line and the next context. One letter stands for the words, to suit the cache."""
    cut = _LONGEST_PARSED
    letter = _LETTER.search(source, 0, cut)
    if letter and not _WORDS_MATTER.search(source, 0, cut):
        cut = letter.start()
    words = source[cut:]
    if not words.strip():
        return _parse(context, source[:cut])
    line, context = _parse(context, source[:cut] + _WORD)
    return replace(line, text=line.text.removesuffix(_WORD) + words), context


class _OpenBlocks:
    """The blocks that hold the last of some lines, according to markdown-it."""

    def __init__(self, lines: _Context) -> None:
        self.prefixes: dict[int, str] = {}
        """The markers and indentation of each line on which a block starts."""
        self.next_context: dict[int, str] = {}
        """For each line on which one of these blocks starts, a line that reopens its containers."""
        self.leaf: Token | None = None
        self.leaf_start = last = len(lines) - 1
        self.text = ""
        """The last line of the leaf's inline content."""
        self.starts_item = False

        tokens: list[Token] = []
        _PARSER.block.parse("\n".join(lines) + "\n", _PARSER, {"prefixes": self.prefixes}, tokens)
        for token in tokens:
            if not token.map or not token.map[0] <= last < token.map[1]:
                continue
            start = token.map[0]
            if token.type in _CONTAINERS or token.type in _LEAVES:
                self.next_context[start] = self.prefixes.get(start, "") + _CLOSED_LEAF
            if token.type in _LEAVES:
                self.leaf, self.leaf_start = token, start
            elif token.type == "inline":
                self.text = token.content.rpartition("\n")[2].strip()
            elif token.type == "list_item_open" and start == last:
                self.starts_item = True


@lru_cache(maxsize=1024)
def _parse(context: _Context, source: str) -> tuple[Line, _Context]:
    """Parse `source` after the context, and return it with the context for the next line."""
    lines, last = (*context, source), len(context)
    blocks = _OpenBlocks(lines)
    leaf, first, starts_item = blocks.leaf, blocks.leaf_start, blocks.starts_item
    prefix, next_context = blocks.prefixes.get(last, ""), blocks.next_context

    if leaf is None:
        # The line has only markers, or else it is nested more deeply than markdown-it goes.
        has_text = bool(re.search(r"[^\s\d>.)*+-]", source))
        line = Line("verbatim", source) if has_text else Line("blank", "", source, starts_item)
        if last not in next_context and not has_text:
            return line, (*_without_final_blank(context), source)
        next_context[last] = source
    elif leaf.type == "paragraph_open":
        prefix = source[: len(source.rstrip()) - len(blocks.text)]
        line = Line("paragraph", blocks.text, prefix, starts_item)
        next_context[first] = blocks.prefixes[first] + _WORD
        if "|" in source:  # The next line may turn it into the header of a table.
            next_context[last] = source
    elif leaf.type == "fence" and first == last:
        line = Line("fence_start", leaf.info.strip(), prefix, starts_item)
        next_context[last] = source
    elif leaf.type == "fence" and leaf.content:
        return Line("code", leaf.content.removesuffix("\n")), context
    elif leaf.type == "fence":
        line = Line("fence_end")
    elif leaf.type == "table_open":
        kind: Kind = "table_delimiter" if last == first + 1 else "table_row"
        line = Line(kind, source.lstrip("> \t"))
        next_context[first], next_context[first + 1] = lines[first : first + 2]
    elif leaf.type == "heading_open":
        line = Line("heading" if first == last else "underline", blocks.text, prefix, starts_item)
    elif leaf.type == "hr":
        line = Line("rule", "", prefix, starts_item)
    else:
        line = Line("verbatim", source)
    return line, tuple(next_context.values())


def _without_final_blank(context: _Context) -> _Context:
    return context[:-1] if context and not context[-1].strip("> \t") else context


def _record_prefix(state: StateBlock, line: int, _end: int, _silent: bool) -> bool:
    """Note what precedes the innermost block that starts on a line. This rule never matches."""
    start = state.bMarks[line] + state.tShift[line]
    state.env["prefixes"][line] = state.src[state.src.rfind("\n", 0, start) + 1 : start]
    return False


# Link definitions stay visible as text, since the links that use them are already printed.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable("reference")
_PARSER.block.ruler.before("table", "record_prefix", _record_prefix)
