"""The operations of the `code` tool, over a file or a folder."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from hookline.core.errors import ToolError
from hookline.core.files import absolute_path, real_path, short_path
from hookline.core.text import one_line, plural
from hookline.core.tool import Access, Arguments, RunContext, Tool, ToolContext, ToolOutput
from hookline.tools.candidates import Candidates
from hookline.tools.edit import WriteExactly
from hookline.tools.read import left_out_note
from hookline.tools.seen import SeenFiles
from hookline.tools.text_file import UNDECODABLE, TextFile
from hookline.tools.threads import Cancellation, in_thread

if TYPE_CHECKING:
    from hookline.tools.code.syntax import Source

MAX_LINES = 200
MAX_REWRITTEN_FILES = 200
MAX_SOURCE_BYTES = 2**20
_MOST_NOTES = 10
_LANGUAGES = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
}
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


Sources = Iterator[tuple[Path, "Source"]]


class Code(Tool[CodeArguments]):
    name = "code"
    description = (
        "List or find symbols, or search or rewrite by syntax, in a file or folder of Python, "
        "TypeScript, JavaScript, Go, Rust or Java. In a pattern, $A is one node and $$$B is many."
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
        top = real_path(absolute_path(args.path, context.root))
        top.stat()
        paths, hidden = await self._candidates.files(top, context)
        paths = _in_language(paths, args.language)
        if not paths:
            known = ", ".join(_LANGUAGES)
            raise ToolError(f"{args.path} has no such source file. The known kinds are {known}.")
        notes = left_out_note(hidden)
        if args.operation == "pattern_rewrite":
            return await _rewrite(paths, args, context, notes)

        def lines(cancellation: Cancellation) -> list[str]:
            def shown(path: Path) -> str:
                return short_path(path, context.root)

            sources = _parsed(cancellation.watching(paths), notes, args.symbol_name or "")
            if args.operation == "generate_codebase_overview":
                return list(islice(_overview(paths, sources, shown), MAX_LINES + 1))
            return list(islice(_found(sources, args, shown), MAX_LINES + 1))

        found = await in_thread(lines)
        found[MAX_LINES:] = [f"[Stopped at {MAX_LINES} lines. Narrow the path.]"] * len(
            found[MAX_LINES:]
        )
        return ToolOutput("\n".join((found or ["[Nothing found.]"]) + notes[:_MOST_NOTES]))


def _language_of(path: str) -> str | None:
    return _LANGUAGES.get(os.path.splitext(path)[1].lower())


def _in_language(paths: list[str], given: str | None) -> list[str]:
    wanted = _LANGUAGES.get(f".{given}".lower(), (given or "").lower())
    names = (
        {wanted, "tsx"}
        if wanted == "typescript"
        else {wanted}
        if wanted
        else set(_LANGUAGES.values())
    )
    return [path for path in paths if _language_of(path) in names]


def _parsed(paths: Iterator[str], notes: list[str], needle: str = "") -> Sources:
    from hookline.tools.code.syntax import Source  # The parsers are large.

    for path in map(Path, paths):
        text = None
        with suppress(OSError, ToolError):
            text = TextFile.read(path).text if path.stat().st_size <= MAX_SOURCE_BYTES else None
        if text is None or UNDECODABLE.search(text):
            notes.append(
                f"[{path.name} was skipped: it is over 1 MiB, or not readable as Unicode.]"
            )
        elif needle.lower() in text.lower():
            yield path, Source(text, _language_of(str(path)) or "")


def _found(sources: Sources, args: CodeArguments, shown: Callable[[Path], str]) -> Iterator[str]:
    if args.operation == "pattern_search":
        for path, source in _where_it_parses(sources, args.pattern or ""):
            for node in source.matches(args.pattern or ""):
                yield f"{shown(path)}:{node.range().start.line + 1}: {one_line(node.text())}"
        return
    for path, source in sources:
        for symbol in source.symbols():
            if (args.symbol_name or "").lower() in symbol.name.lower():
                name = ".".join((*symbol.within, symbol.signature))
                yield f"{shown(path)}:{symbol.first_line}-{symbol.last_line}: {symbol.kind} {name}"


def _where_it_parses(sources: Sources, pattern: str) -> Sources:
    """In a folder of several languages, a pattern need only be valid in one."""
    refusal, is_valid = None, False
    for path, source in sources:
        try:
            matches, is_valid = source.matches(pattern), True
        except ToolError as error:
            refusal, matches = error, []
        if matches:
            yield path, source
    if refusal and not is_valid:
        raise refusal


def _overview(paths: list[str], sources: Sources, shown: Callable[[Path], str]) -> Iterator[str]:
    for group in (map(_language_of, paths), (f"{shown(Path(path).parent)}/" for path in paths)):
        yield "Files: " + ", ".join(
            f"{name} {count}" for name, count in Counter(group).most_common(30)
        )
    for path, source in sources:
        if names := [symbol.name for symbol in source.symbols() if not symbol.within]:
            yield f"{shown(path)}: {one_line(', '.join(dict.fromkeys(names)), 200)}"


async def _rewrite(
    paths: list[str], args: CodeArguments, context: RunContext, notes: list[str]
) -> ToolOutput:
    """Each file is a call of `fs_write`, so rules, approvals and hooks see it as any other."""
    from hookline.tools.code.syntax import Source, require_captured

    pattern = args.pattern or ""
    replacement = args.replacement or ""
    seen = SeenFiles()
    require_captured(pattern, replacement)

    def planned(cancellation: Cancellation) -> Iterator[tuple[Path, str, int]]:
        for path, source in _where_it_parses(_parsed(cancellation.watching(paths), notes), pattern):
            seen.remember(path)
            text, places = source.rewritten(pattern, replacement)
            if Source(text, _language_of(str(path)) or "").errors > source.errors:
                raise ToolError(
                    f"That would break the syntax of {path.name}, so nothing was changed."
                )
            yield path, text, places

    plans = await in_thread(lambda stop: list(islice(planned(stop), MAX_REWRITTEN_FILES + 1)))
    if len(plans) > MAX_REWRITTEN_FILES:
        raise ToolError(
            f"Over {MAX_REWRITTEN_FILES} files match, so none was changed. Narrow the path."
        )
    lines, statuses = [], set[str]()
    for path, text, places in plans:
        name = short_path(path, context.root)
        result = await context.call(
            WriteExactly(seen),
            {
                "path": re.sub("^~", "./~", name)
                if path.is_relative_to(context.root)
                else str(path),
                "text": text,
            },
        )
        statuses.add(result.status)
        outcome = (
            f"rewrote {plural(places, 'place')}"
            if result.status == "ok"
            else f"not changed. {result.text}"
        )
        lines.append(f"{name}: {outcome}")
    return ToolOutput(
        "\n".join((lines or ["[Nothing matches.]"]) + notes[:_MOST_NOTES]),
        failed=bool(statuses - {"ok"}),
        refused="refused" in statuses,
    )
