"""Renders Markdown as it streams. Each line is printed once, and is never redrawn."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from hookline.core.text import printable
from hookline.frontends.terminal.highlight import Highlighter
from hookline.frontends.terminal.markdown_blocks import BlockParser, Line
from hookline.frontends.terminal.printer import CODE, wrapped

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
_LANGUAGE = re.compile(r"[\w+#.-]*")
_MARKERS = str.maketrans("-*+>", "•••│")
_PROSE = re.compile(r"\w[.,;:!?] +[\w`*(]|[.:!?][*_)]*$")
_INDENTED = re.compile(r"( {4}|\t)\s*")
_OPTION = re.compile(r"^[^`]* --?[a-zA-Z]")
_STAR_IN_A_WORD = re.compile(r"(`+).*?\1|(?<=/)\*+|(?<=\w)\*(?=\w)|(?<!\S)\*(?=\.\w)")
_INLINE = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
_LONGEST_PARSED = 10_000
_MAX_TABLE_ROWS = 200


class MarkdownStream:
    """Takes a reply in pieces of any size, and shows each line once its look is certain."""

    def __init__(
        self, show: Callable[[RenderableType], None], width: Callable[[], int], style: str = ""
    ) -> None:
        self._show = show
        self._width = width
        self._style = style
        self._blocks = BlockParser()
        self._partial: list[str] = []
        """The pieces of the line that has not ended yet."""
        self._held: Line | None = None
        """The latest line of a paragraph. The next line may make it a heading or a table header."""
        self._table: list[str] = []
        """The header of the open table, and the rows that are not printed yet."""
        self._highlighter = Highlighter("")
        self._needs_gap = self._has_printed = False

    def unfinished(self, length: int) -> str:
        """Return the end of what is not printed yet, with at most `length` characters a line."""
        held = [self._held.prefix.translate(_MARKERS) + self._held.text] if self._held else []
        lines = (*self._table[-3:], *held, "".join(self._partial[-length:]))
        return "\n".join(line[-length:] for line in lines).strip("\n")

    def feed(self, text: str) -> None:
        *ends, rest = text.split("\n")
        for end in ends:
            source, self._partial = "".join((*self._partial, end)), []
            self._add(self._blocks.parse(printable(source.removesuffix("\r"))))
        self._partial.append(rest)

    def close(self) -> None:
        """Print whatever is still held back."""
        if any(self._partial):
            self.feed("\n")
        self._flush()

    def _add(self, line: Line) -> None:
        if self._held and line.kind == "underline":
            self._print_text(self._held, is_heading=True)
            self._held = None
        elif self._held and line.kind == "table_delimiter":
            self._print_item_marker(self._held)
            self._table, self._held = [self._held.text], None
        elif self._table and line.kind == "table_row":
            if len(self._table) > _MAX_TABLE_ROWS:
                self._print_table()
                del self._table[1:]
            self._table.append(line.text)
        else:
            self._flush()
            self._start(line)

    def _start(self, line: Line) -> None:
        """Print or hold a line that does not change the lines before it."""
        match line.kind:
            case "paragraph":
                self._held = line
            case "heading":
                self._print_text(line, is_heading=True)
            case "blank" if not line.prefix.strip():
                self._needs_gap = True
            case "blank":
                self._print_text(line)
            case "rule":
                rule = "─" * min(30, self._width() - 1)
                self._print(Text(line.prefix.translate(_MARKERS) + rule, "dim"))
            case "fence_start":
                self._needs_gap = True
                self._print_item_marker(line)
                language = _LANGUAGE.match(line.text)
                self._highlighter = Highlighter(language[0] if language else "")
            case "code":
                # Code has no margin and is never wrapped, so that a copy of it is the code itself.
                self._print(self._highlighter.line(line.text))
            case "fence_end":
                self._needs_gap = True
            case _:
                self._print(Text(line.text))

    def _flush(self) -> None:
        if self._held:
            self._print_text(self._held)
            self._held = None
        if self._table:
            self._print_table()
            self._table = []

    def _print(self, renderable: RenderableType) -> None:
        if self._needs_gap and self._has_printed:
            self._show(Text())
        self._needs_gap = False
        self._has_printed = True
        if isinstance(renderable, Text) and self._style:
            renderable.stylize(self._style)
        self._show(renderable)

    def _print_item_marker(self, line: Line) -> None:
        """Give a bullet or a number its own row, above a block that can have no margin."""
        if line.starts_item:
            self._print(Text(line.prefix.translate(_MARKERS).rstrip(), "dim"))

    def _print_text(self, line: Line, *, is_heading: bool = False) -> None:
        source = line.prefix + line.text
        # What does not read like a sentence may be a command, which only the terminal may wrap.
        is_prose = _PROSE.search(source)
        if not is_prose and not is_heading and _INDENTED.fullmatch(line.prefix):
            self._print(Text(source))
            return
        text, margin = inline(line.text), line.prefix.translate(_MARKERS)
        if is_heading:
            text.stylize("bold")
        may_wrap = is_prose and (source.endswith(".") or not _OPTION.match(source))
        for row in wrapped(text, self._width() - len(margin)) if may_wrap else [text]:
            self._print(Text.assemble((margin, "dim"), row) if margin else row)
            margin = re.sub("[^│\t]", " ", margin)

    def _print_table(self) -> None:
        # The cells are split here because markdown-it drops those that the header has no room for.
        header, *rows = map(_cells, self._table)
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, border_style="dim")
        for index in range(max(map(len, (header, *rows)))):
            table.add_column(header[index] if index < len(header) else "", overflow="fold")
        for row in rows:
            table.add_row(*row)
        self._print(table)


def _cells(row: str) -> list[Text]:
    cells = escapedSplit(row.strip().removeprefix("|"))
    if not cells[-1]:
        cells.pop()
    return [inline(cell.strip()) for cell in cells]


def inline(source: str) -> Text:
    """Return one line of text with its emphasis, code spans and links styled."""
    if len(source) > _LONGEST_PARSED or not re.search(r"[*_`~\[<\\&]", source):
        return Text(source)
    # CommonMark would take the stars of two globs for emphasis, and drop them.
    source = _STAR_IN_A_WORD.sub(lambda m: m[0] if m[1] else m[0].replace("*", "\\*"), source)
    text, styles, link = Text(), list[str](), ""
    for token in _PARSER.parseInline(source)[0].children or ():
        kind, _, edge = token.type.rpartition("_")
        if token.markup == "__":  # As in `__init__.py`.
            text.append("__")
        elif edge == "open":
            styles.append(_INLINE[kind])
            link = str(token.attrs.get("href", link))
        elif edge == "close":
            styles.pop()
            if kind == "link" and not text.plain.endswith(link):
                text.append(f" ({printable(link)})", "dim")
        else:
            text.append(printable(token.content), CODE if kind == "code" else " ".join(styles))
    return text
