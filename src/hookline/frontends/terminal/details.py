"""Prints a question, with the details that stand between it and its options."""

import re
from collections.abc import Iterator
from itertools import chain

from rich.cells import cell_len
from rich.text import Text

from hookline.core.frontend import Question, Section
from hookline.core.text import printable
from hookline.frontends.terminal.printer import CODE, Printer, wrapped
from hookline.frontends.terminal.recap import Row, recap

_INDENT = "  "


def print_question(printer: Printer, question: Question, height: int) -> None:
    """Print all of a question. If that takes more than `height` rows, end with a recap."""
    width, lines = printer.width(), printable(question.text).split("\n")
    text = [Row(row.plain, "bold") for line in lines for row in wrapped(Text(line), width)]
    details = [list(_detail_rows(detail, width)) for detail in question.details]
    printer.block("question")
    for row in chain(text, *details):
        printer.line(*row)
    if repeated := recap(text, details, height, width):
        for row in (Row(""), *repeated):
            printer.line(*row)


def _detail_rows(detail: str, width: int) -> Iterator[Row]:
    if isinstance(detail, Section):
        heading, *entries = detail.split("\n")
        yield from _hanging(heading, width, _INDENT, "yellow")
        for entry in entries:
            yield from _hanging(entry.lstrip(), width, 2 * _INDENT)
    else:
        yield Row(_INDENT + printable(detail.replace("\n", "\\n")))


def _hanging(line: str, width: int, margin: str, style: str = "") -> Iterator[Row]:
    """Wrap a line with a hanging indent. What is in backticks stays on one row, if it fits."""
    text, room = Text(printable(line)), width - len(margin + _INDENT)
    for span in re.finditer(r"`[^`]*`,?", text.plain):
        if cell_len(span[0]) < room:
            text.stylize(CODE, *span.span())
    for number, row in enumerate(wrapped(text, room)):
        yield Row((margin + _INDENT if number else margin) + row.plain, style)
