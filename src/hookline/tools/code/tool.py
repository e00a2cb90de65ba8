"""The operations of the `code` tool, over a file or a folder."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Literal

from hookline.core.errors import ToolError
from hookline.core.files import absolute_path, real_path, short_path
from hookline.core.text import one_line
from hookline.core.threads import Cancellation, in_thread
from hookline.core.tool import Access, Arguments, RunContext, Tool, ToolContext, ToolOutput
from hookline.tools.code.files import (
    LANGUAGES,
    MOST_NOTES,
    Sources,
    in_language,
    matching,
    parsed,
)
from hookline.tools.code.overview import overview
from hookline.tools.files.listing import left_out_note
from hookline.tools.search.candidates import Candidates

MAX_LINES = 200
_NEEDS = {
    "search_symbols": ("symbol_name",),
    "pattern_search": ("pattern",),
    "pattern_rewrite": ("pattern", "replacement"),
}


class CodeArguments(Arguments, frozen=True):
    operation: Literal[
        "get_document_symbols",
        "search_symbols",
        "generate_codebase_overview",
        "pattern_search",
        "pattern_rewrite",
    ]
    path: str = "."
    symbol_name: str | None = None
    pattern: str | None = None
    replacement: str | None = None
    language: str | None = None


class Code(Tool[CodeArguments]):
    """Lists symbols, and searches or rewrites source files by their syntax."""

    name = "code"
    description = (
        "Find symbols, or search or rewrite by syntax, in a file or folder of source code. "
        "In a pattern, $A is one node, $$$B many."
    )
    arguments = CodeArguments

    def __init__(self, candidates: Candidates, *, may_rewrite: bool) -> None:
        self._candidates = candidates
        self._may_rewrite = may_rewrite

    def parse(self, given: dict[str, object]) -> CodeArguments:
        args = super().parse(given)
        if missing := [
            name for name in _NEEDS.get(args.operation, ()) if getattr(args, name) is None
        ]:
            raise ToolError(f"{args.operation} needs {' and '.join(missing)}.")
        if args.operation == "pattern_rewrite" and not self._may_rewrite:
            raise ToolError("This agent may only read code, so it cannot rewrite it.")
        return args

    def title(self, args: CodeArguments) -> str:
        what = {
            "search_symbols": f"Find the symbol {args.symbol_name}",
            "pattern_search": f"Search for {args.pattern}",
            "pattern_rewrite": f"Rewrite {args.pattern} as {args.replacement}",
        }
        return f"{what.get(args.operation, 'List the symbols')} in {args.path}"

    def touches(self, args: CodeArguments, context: ToolContext) -> list[Access]:
        return [Access("fs_read", str(absolute_path(args.path, context.root)))]

    async def run(self, args: CodeArguments, context: RunContext) -> ToolOutput:
        from hookline.tools.code.rewrite import rewrite

        top = real_path(absolute_path(args.path, context.root))
        top.stat()
        paths, hidden = await self._candidates.files(top, context)
        paths = in_language(paths, args.language)
        if not paths:
            known = ", ".join(LANGUAGES)
            raise ToolError(f"{args.path} has no such source file. The known kinds are {known}.")
        notes = left_out_note(hidden)
        if args.operation == "pattern_rewrite":
            return await rewrite(paths, args.pattern or "", args.replacement or "", context, notes)

        def lines(cancellation: Cancellation) -> list[str]:
            def shown(path: Path) -> str:
                return short_path(path, context.root)

            sources = parsed(cancellation.watching(paths), notes, args.symbol_name or "")
            if args.operation == "generate_codebase_overview":
                return first_lines(overview(paths, sources, context.root))
            return first_lines(_found(sources, args, shown))

        found = await in_thread(lines)
        return ToolOutput("\n".join((found or ["[Nothing found.]"]) + notes[:MOST_NOTES]))


def _found(sources: Sources, args: CodeArguments, shown: Callable[[Path], str]) -> Iterator[str]:
    if args.operation == "pattern_search":
        for path, _, matches in matching(sources, args.pattern or ""):
            for node in matches:
                yield f"{shown(path)}:{node.range().start.line + 1}: {one_line(node.text())}"
        return
    for path, source in sources:
        for symbol in source.symbols():
            if (args.symbol_name or "").lower() in symbol.name.lower():
                name = ".".join((*symbol.within, symbol.signature))
                yield f"{shown(path)}:{symbol.first_line}-{symbol.last_line}: {symbol.kind} {name}"


def first_lines(lines: Iterator[str]) -> list[str]:
    """Return as many lines as a result may have, and a note if there are more."""
    found = list(islice(lines, MAX_LINES + 1))
    if len(found) > MAX_LINES:
        found[MAX_LINES:] = [f"[Stopped at {MAX_LINES} lines. Narrow the path.]"]
    return found
