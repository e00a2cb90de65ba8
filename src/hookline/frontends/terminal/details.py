"""Prints the details that stand between a question and its options."""

import re
from collections.abc import Iterable

from rich.cells import cell_len
from rich.text import Text

from hookline.core.frontend import Section
from hookline.core.text import printable
from hookline.frontends.terminal.printer import CODE, Printer, wrapped

_INDENT = "  "


def print_details(printer: Printer, details: Iterable[str]) -> None:
    for detail in details:
        if isinstance(detail, Section):
            heading, *entries = detail.split("\n")
            _print_wrapped(printer, heading, _INDENT, "yellow")
            for entry in entries:
                _print_wrapped(printer, entry.lstrip(), 2 * _INDENT)
        else:
            printer.line(detail.replace("\n", "\\n"), margin=_INDENT)


def _print_wrapped(printer: Printer, line: str, margin: str, style: str = "") -> None:
    """Print a line with a hanging indent. What is in backticks stays on one row, if it fits."""
    text, width = Text(printable(line)), printer.width() - len(margin + _INDENT)
    for span in re.finditer(r"`[^`]*`,?", text.plain):
        if cell_len(span[0]) < width:
            text.stylize(CODE, *span.span())
    for number, row in enumerate(wrapped(text, width)):
        printer.line(row.plain, style, margin + _INDENT if number else margin)
