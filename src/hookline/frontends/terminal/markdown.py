"""Renders Markdown as it streams. Each line is finished once, and never looked at again."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt
from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from hookline.core.text import printable
from hookline.frontends.terminal.highlight import Highlighter
from hookline.frontends.terminal.printer import CODE, wrapped

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
_FENCE = re.compile(r"(\s*)(`{3,}(?=[^`]*$)|~{3,})\s*([\w+#.-]*)")
_BLOCK = re.compile(
    r"(?P<heading>#{1,6}\s+)|(?P<item>\s*(?:[-*+]|\d+[.)])\s+)|(?P<quote>\s*>\s?)|\s*"
)
_RULE = re.compile(r"\s*([-*_])(\s*\1){2,}\s*")
_UNDER_A_HEADER = re.compile(r"[\s|:-]*-[\s|:-]*")
_PROSE = re.compile(r"\w[.,;:!?] +[\w`*(]|[.:!?][*_)]*$")
_INDENTED = re.compile(r"( {4}|\t)\s*+(?![-*+] |\d+[.)] )")
_OPTION = re.compile(r"^[^`]* --?[a-zA-Z]")
_STAR_IN_A_WORD = re.compile(r"(`+).*?\1|(?<=/)\*+|(?<=\w)\*(?=\w)|(?<!\S)\*(?=\.\w)")
_INLINE = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
_LONGEST_PARSED = 10_000
_MOST_TABLE_ROWS = 200


class MarkdownStream:
    def __init__(
        self, show: Callable[[RenderableType], None], width: Callable[[], int], style: str = ""
    ) -> None:
        self._show = show
        self._width = width
        self._style = style
        self._partial: list[str] = []
        self._table: list[str] = []
        self._fence: re.Match[str] | None = None
        self._code = Highlighter("")
        self._owes_a_gap = self._has_begun = False

    def unfinished(self, length: int) -> str:
        """The end of what is not printed yet."""
        return "\n".join((*self._table[-3:], "".join(self._partial[-length:])[-length:])).strip(
            "\n"
        )

    def feed(self, text: str) -> None:
        *ends, rest = text.split("\n")
        for end in ends:
            line, self._partial = "".join((*self._partial, end)), []
            self._line(printable(line.removesuffix("\r")))
        self._partial.append(rest)

    def close(self) -> None:
        if any(self._partial):
            self.feed("\n")
        self._end_table()

    def _print(self, renderable: RenderableType) -> None:
        if self._owes_a_gap and self._has_begun:
            self._show(Text())
        self._owes_a_gap = False
        self._has_begun = True
        if isinstance(renderable, Text) and self._style:
            renderable.stylize(self._style)
        self._show(renderable)

    def _line(self, line: str) -> None:
        if self._fence:
            self._line_of_code(line, self._fence)
            return
        if line.lstrip().startswith("|") and len(self._table) < _MOST_TABLE_ROWS:
            self._table.append(line)
            return
        self._end_table()
        if fence := _FENCE.match(line):
            self._fence = fence
            self._code = Highlighter(fence[3])
            self._owes_a_gap = True
        elif not line.strip():
            self._owes_a_gap = True
        elif _RULE.fullmatch(line[:200]):
            self._print(Text("─" * min(30, self._width() - 1), "dim"))
        elif _INDENTED.match(line) and not _PROSE.search(line):
            self._print(Text(line))
        else:
            self._line_of_text(line)

    def _line_of_code(self, line: str, fence: re.Match[str]) -> None:
        """It has no margin and is never wrapped, so that a copy of it is the code itself."""
        if line.strip().startswith(fence[2]) and not line.strip().strip(fence[2][0]):
            self._fence = None
            self._owes_a_gap = True
        else:
            self._print(self._code.line(line.removeprefix(fence[1])))

    def _line_of_text(self, line: str) -> None:
        block = _BLOCK.match(line)
        assert block
        text, lead = inline(line[block.end() :]), block[0]
        if block["heading"]:
            text.stylize("bold")
            lead = ""
        lead = "│ " if block["quote"] else re.sub("[-*+]", "•", lead)
        # What does not read like a sentence may be a command, which only the terminal may wrap.
        is_prose = _PROSE.search(line) and (line.endswith(".") or not _OPTION.match(line))
        rows = wrapped(text, self._width() - len(lead)) if is_prose else [text]
        for number, row in enumerate(rows):
            margin = lead if not number or block["quote"] else " " * len(lead)
            self._print(Text.assemble((margin, "dim" if margin.strip() else ""), row))

    def _end_table(self) -> None:
        lines, self._table = self._table, []
        if len(lines) < 2 or not _UNDER_A_HEADER.fullmatch(lines[1][:1000]):
            for line in lines:
                self._print(Text(line))
            return
        header, _, *rows = (re.split(r"(?<!\\)\|", line.strip().strip("|")) for line in lines)
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, border_style="dim")
        for index in range(max(map(len, (header, *rows)))):
            table.add_column(inline("".join(header[index : index + 1]).strip()), overflow="fold")
        for row in rows:
            table.add_row(*(inline(cell.strip()) for cell in row))
        self._print(table)


def inline(source: str) -> Text:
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
