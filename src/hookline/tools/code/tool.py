"""The operations of the `code` tool, over a file or a folder."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

from msgspec import Meta

from hookline.core.errors import ToolError
from hookline.core.files import absolute_path, real_path, short_path
from hookline.core.messages import ToolSpec
from hookline.core.text import Json, one_line
from hookline.core.threads import Cancellation, in_thread
from hookline.core.tool import Access, Arguments, RunContext, Tool, ToolContext, ToolOutput
from hookline.tools.code.files import (
    LANGUAGES,
    MAX_LINES,
    MOST_NOTES,
    Sources,
    in_language,
    matching,
    parsed,
)
from hookline.tools.files.listing import left_out_note
from hookline.tools.search.candidates import Candidates

if TYPE_CHECKING:
    from hookline.tools.lsp.pool import LanguageServers

_SyntaxOperation = Literal[
    "get_document_symbols",
    "search_symbols",
    "generate_codebase_overview",
    "pattern_search",
    "pattern_rewrite",
]
_SymbolOperation = Literal["find_references", "goto_definition", "get_hover", "rename_symbol"]
_ServerOperation = Literal[_SymbolOperation, "get_diagnostics", "initialize_workspace"]
_SERVER_OPERATIONS = get_args(_ServerOperation)
_NEEDS = {
    "search_symbols": ("symbol_name",),
    "pattern_search": ("pattern",),
    "pattern_rewrite": ("pattern", "replacement"),
    "rename_symbol": ("new_name",),
}
_OFFERED_WITH_SERVERS = ("row", "column", "new_name", "dry_run")
_WITH_SERVERS = (
    " A language server answers get_diagnostics for a file, and find_references, goto_definition, "
    "get_hover and rename_symbol (to new_name) for the symbol_name in a row, or at a row and "
    "column, counted from 1."
)


class CodeArguments(Arguments, frozen=True):
    operation: Literal[_SyntaxOperation, _ServerOperation]
    path: str = "."
    symbol_name: str | None = None
    pattern: str | None = None
    replacement: str | None = None
    language: str | None = None
    row: Annotated[int, Meta(ge=1)] | None = None
    column: Annotated[int, Meta(ge=1)] | None = None
    new_name: Annotated[str, Meta(min_length=1)] | None = None
    dry_run: bool = False


class Code(Tool[CodeArguments]):
    """Lists symbols, searches or rewrites files by their syntax, and asks language servers."""

    name = "code"
    description = (
        "Find symbols, or search or rewrite by syntax, in a file or folder of source code. "
        "In a pattern, $A is one node, $$$B many."
    )
    arguments = CodeArguments

    def __init__(
        self, candidates: Candidates, servers: "LanguageServers | None" = None, *, may_rewrite: bool
    ) -> None:
        self._candidates = candidates
        self._servers = servers
        self._may_rewrite = may_rewrite

    def spec(self) -> ToolSpec:
        schema = _offered_schema(super().spec().schema, has_servers=bool(self._servers))
        more = _WITH_SERVERS if self._servers else ""
        return ToolSpec(self.name, self.description + more, schema)

    def parse(self, given: dict[str, object]) -> CodeArguments:
        args = super().parse(given)
        if args.operation in _SERVER_OPERATIONS and not self._servers:
            raise ToolError(
                f"{args.operation} needs a language server, and this run has none. "
                "Use search_symbols or pattern_search. The user can set one up with /code init."
            )
        _require_complete(args)
        is_rewrite = args.operation in ("pattern_rewrite", "rename_symbol") and not args.dry_run
        if is_rewrite and not self._may_rewrite:
            raise ToolError("This agent may only read code, so it cannot rewrite it.")
        return args

    def title(self, args: CodeArguments) -> str:
        if args.operation == "initialize_workspace":
            return "Check the language servers"
        symbol = args.symbol_name or f"the symbol at {args.row}:{args.column}"
        what = {
            "search_symbols": f"Find the symbol {symbol}",
            "pattern_search": f"Search for {args.pattern}",
            "pattern_rewrite": f"Rewrite {args.pattern} as {args.replacement}",
            "find_references": f"Find the references to {symbol}",
            "goto_definition": f"Find the definition of {symbol}",
            "get_hover": f"Describe {symbol}",
            "get_diagnostics": "List the problems",
            "rename_symbol": f"Rename {symbol} to {args.new_name}",
        }
        title = f"{what.get(args.operation, 'List the symbols')} in {args.path}"
        return f"{title} (dry run)" if args.dry_run else title

    def touches(self, args: CodeArguments, context: ToolContext) -> list[Access]:
        accesses = [Access("fs_read", str(absolute_path(args.path, context.root)))]
        if args.operation == "get_diagnostics":
            accesses.append(Access("diagnostics", "*", needs_allow=False))
        return accesses

    async def run(self, args: CodeArguments, context: RunContext) -> ToolOutput:
        if self._servers and args.operation in _SERVER_OPERATIONS:
            from hookline.tools.code.server_operations import run_on_server

            return await run_on_server(self._servers, self._candidates, args, context)
        return await self._run_on_syntax(args, context)

    async def _run_on_syntax(self, args: CodeArguments, context: RunContext) -> ToolOutput:
        from hookline.tools.code.overview import overview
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
            pattern, replacement = args.pattern or "", args.replacement or ""
            return await rewrite(paths, pattern, replacement, context, notes, dry_run=args.dry_run)

        def lines(cancellation: Cancellation) -> list[str]:
            def shown(path: Path) -> str:
                return short_path(path, context.root)

            sources = parsed(cancellation.watching(paths), notes, args.symbol_name or "")
            if args.operation == "generate_codebase_overview":
                return first_lines(overview(paths, sources, context.root))
            return first_lines(_found(sources, args, shown))

        found = await in_thread(lines)
        return ToolOutput("\n".join((found or ["[Nothing found.]"]) + notes[:MOST_NOTES]))


def _require_complete(args: CodeArguments) -> None:
    """Raise `ToolError` if the operation lacks an argument that it needs."""
    if missing := [name for name in _NEEDS.get(args.operation, ()) if getattr(args, name) is None]:
        raise ToolError(f"{args.operation} needs {' and '.join(missing)}.")
    has_place = args.symbol_name or (args.row and args.column)
    if args.operation in get_args(_SymbolOperation) and not has_place:
        raise ToolError(f"{args.operation} needs row, and either symbol_name or column.")


def _offered_schema(schema: Json, *, has_servers: bool) -> Json:
    """Return the schema that the model sees. Without a server, it has nothing that needs one.

    With one, `path` has Kiro's name, `file_path`. A call may always use either.
    """
    properties = schema["properties"]
    if has_servers:
        left_out = {"initialize_workspace"}  # Servers start by themselves.
        properties = {"file_path" if key == "path" else key: v for key, v in properties.items()}
    else:
        left_out = set(_SERVER_OPERATIONS)
        properties = {key: v for key, v in properties.items() if key not in _OFFERED_WITH_SERVERS}
    operations = [name for name in properties["operation"]["enum"] if name not in left_out]
    properties["operation"] = properties["operation"] | {"enum": operations}
    return schema | {"properties": properties}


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
