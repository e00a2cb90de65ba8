"""The operations of the `code` tool that a language server answers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from hookline.core.errors import ToolError
from hookline.core.files import absolute_path, real_path, short_path
from hookline.core.text import Json, one_line
from hookline.core.threads import in_thread
from hookline.core.tool import RunContext, ToolOutput
from hookline.tools.code.files import MAX_LINES
from hookline.tools.code.locations import Location, files_of, hidden_among, listed
from hookline.tools.code.positions import place_meant, word_at
from hookline.tools.code.rename import left_over_note, rename
from hookline.tools.code.tool import CodeArguments
from hookline.tools.code.workspace_edit import WorkspaceEdit
from hookline.tools.files.listing import left_out_note
from hookline.tools.files.text_file import TextFile, has_mark
from hookline.tools.lsp.pool import LanguageServers
from hookline.tools.lsp.protocol import Diagnostic, ServerError, TextIndex
from hookline.tools.lsp.server import Server
from hookline.tools.search.candidates import Candidates

_SEVERITIES = {2: "warning", 3: "note", 4: "hint"}
_SYNTAX_ERROR = "\n) ] }\n"

T = TypeVar("T")


class _Markup(Struct, frozen=True):
    value: str


class _Hover(Struct, frozen=True):
    """The protocol's `Hover`, in any of its three forms."""

    contents: str | _Markup | list[str | _Markup]

    @property
    def text(self) -> str:
        parts = self.contents if isinstance(self.contents, list) else [self.contents]
        texts = (part if isinstance(part, str) else part.value for part in parts)
        return "\n\n".join(filter(None, map(str.strip, texts)))


async def run_on_server(
    servers: LanguageServers, candidates: Candidates, args: CodeArguments, context: RunContext
) -> ToolOutput:
    """Run one operation, after waiting for its server if that is still starting."""
    if args.operation == "initialize_workspace":
        languages = ", ".join(definition.language for definition in servers.definitions)
        return ToolOutput(f"Each server starts when you first ask about a file: {languages}.")
    path = real_path(absolute_path(args.path, context.root))
    if path.is_dir():
        raise ToolError(f"{args.operation} needs a file as file_path, and {args.path} is a folder.")
    text = (await in_thread(lambda _: TextFile.read(path))).text
    if not (server := servers.for_file(path)):
        raise ToolError(f"No language server takes {args.path}. Use search_symbols or grep_search.")
    if not server.is_ready:
        context.report(f"Waiting for {server.name} to start.\n")
    if args.operation == "get_diagnostics":
        lines = await _diagnostics(server, path, text, context)
    else:
        symbol = _Symbol(server, path, text, args, context)
        if args.operation == "rename_symbol":
            return await symbol.rename_to(args.new_name or "", candidates, dry_run=args.dry_run)
        look_ups = {
            "find_references": symbol.references,
            "goto_definition": symbol.definition,
            "get_hover": symbol.hover,
        }
        lines = await look_ups[args.operation]() or [f"[Nothing found {symbol.where}]"]
    if server.is_busy:
        lines.append(f"[{server.name} is busy indexing or checking, so this may be incomplete.]")
    return ToolOutput("\n".join(lines))


class _Symbol:
    """The symbol at the place that a call names, and what its server can be asked about it."""

    def __init__(
        self, server: Server, path: Path, text: str, args: CodeArguments, context: RunContext
    ) -> None:
        row, column = place_meant(text, args.row, args.column, args.symbol_name)
        line = text.split("\n")[row - 1]
        self.where = f"at column {column} of row {row}, which is: {one_line(line, 200)}"
        self._name = word_at(line, column)
        self._position = msgspec.to_builtins(TextIndex(text).position_at(row, column))
        self._server = server
        self._path = path
        self._context = context

    async def references(self) -> list[str]:
        found = await self._locations("references", {"context": {"includeDeclaration": True}})
        return await in_thread(lambda _: listed(found, self._context))

    async def definition(self) -> list[str]:
        found = await self._locations("definition", {})
        return await in_thread(lambda _: listed(found, self._context))

    async def hover(self) -> list[str]:
        """Describe the symbol, unless its definition, which a hover quotes, is hidden."""
        answer = await self._ask("hover", {}, lambda raw: msgspec.convert(raw, _Hover | None))
        if not answer or not answer.text:
            return []
        if not self._server.lacks("definitionProvider"):
            definitions = files_of(await self._locations("definition", {}))
            if hidden := hidden_among(definitions, self._context):
                return left_out_note(len(hidden))
        return [answer.text]

    async def rename_to(
        self, new_name: str, candidates: Candidates, *, dry_run: bool
    ) -> ToolOutput:
        edit = await self._ask(
            "rename",
            {"newName": new_name},
            lambda raw: msgspec.convert(raw or {}, WorkspaceEdit),
            WorkspaceEdit.files,
        )
        if self._server.is_busy:
            raise ToolError(
                f"No file was changed. {self._server.name} is busy indexing or checking, "
                "so it might miss a use. Try again soon."
            )
        if not edit.steps:
            raise ToolError(f"No file was changed. Nothing can be renamed {self.where}")
        root, takes = self._context.root, self._server.definition.rank_for
        paths, _ = await candidates.files(root, self._context)
        sources = (path for path in map(Path, paths) if takes(path.name))
        notes = await in_thread(
            lambda stop: left_over_note(edit, self._name, stop.watching(sources), root)
        )
        return await rename(edit, new_name, self._context, notes, dry_run=dry_run)

    async def _locations(self, method: str, params: Json) -> list[Location]:
        def read(raw: Any) -> list[Location]:
            return msgspec.convert([raw] if isinstance(raw, dict) else raw or [], list[Location])

        return await self._ask(method, params, read, files_of)

    async def _ask(
        self,
        method: str,
        params: Json,
        read: Callable[[Any], T],
        files_in: Callable[[T], Iterable[Path]] = lambda _: (),
    ) -> T:
        """Return the server's answer, as `read` types it. `files_in` gives the files it names.

        Servers disagree on whether a byte order mark counts as a column. So if the answer names
        files that have one, the server is given their texts without it, and is asked again.
        """

        async def answer_with(texts: dict[Path, str]) -> T:
            given = {"position": self._position} | params
            raw = await self._server.request(
                f"textDocument/{method}", self._path, given, texts=texts
            )
            try:
                return read(raw)
            except msgspec.ValidationError as error:
                problem = f"The answer of {self._server.name} was not understood: {error}."
                raise ServerError(problem) from None

        answer = await answer_with({})
        marked = await in_thread(lambda _: dict(_texts_with_bom(files_in(answer))))
        return await answer_with(marked) if marked.keys() - {self._path} else answer


def _texts_with_bom(paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    for path in paths:
        with suppress(OSError, ToolError):
            if has_mark(path):
                yield path, TextFile.read(path).text


async def _diagnostics(server: Server, path: Path, text: str, context: RunContext) -> list[str]:
    """Return a line for each problem in a file, with the errors first."""
    name, index = short_path(path, context.root), TextIndex(text)
    found = (await server.diagnostics([path])).get(path)
    if found is None:
        raise ToolError(f"{name} was not checked: {server.name} gave no answer for it.")
    if not found and await _seems_skipped(server, path, text):
        raise ToolError(
            f"{name} may not have been checked: {server.name} reports nothing for it, even when "
            "shown a copy with a syntax error. It may skip this folder or this kind of file."
        )

    def line(diagnostic: Diagnostic) -> str:
        row, column = index.row_and_column(diagnostic.range.start)
        severity = _SEVERITIES.get(diagnostic.severity or 1, "error")
        code = f" [{diagnostic.code}]" if diagnostic.code else ""
        return f"{name}:{row}:{column}: {severity}: {one_line(diagnostic.message, 500)}{code}"

    found = sorted(found, key=lambda diagnostic: (diagnostic.severity or 1, diagnostic.range.start))
    lines = [line(diagnostic) for diagnostic in found[:MAX_LINES]]
    if len(found) > MAX_LINES:
        lines.append(f"[Stopped at {MAX_LINES} of {len(found)} problems.]")
    return lines or [f"[No problems in {name}.]"]


async def _seems_skipped(server: Server, path: Path, text: str) -> bool:
    """Tell whether the server finds nothing even in a broken copy of the file.

    A server answers alike for a clean file and for one that it skips.
    """
    found = await server.diagnostics([path], texts={path: text + _SYNTAX_ERROR})
    return not found.get(path)
