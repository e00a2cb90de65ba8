"""The tools that find files by name and lines by content."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, TypeVar

from msgspec import Meta

from hookline.core.errors import ToolError
from hookline.core.files import absolute_path
from hookline.core.globs import glob_covers
from hookline.core.look_alikes import folded
from hookline.core.threads import Cancellation, in_thread
from hookline.core.tool import Access, Arguments, RunContext, Tool, ToolContext, ToolOutput
from hookline.core.tool_data import FoundFiles, FoundLine, FoundLines
from hookline.tools.files.listing import left_out_note
from hookline.tools.search.candidates import Candidates
from hookline.tools.search.lines import SECONDS_FOR_A_SEARCH, Line, LineSearch, OutOfTimeError

MAX_FILES = 200
MAX_MATCHES = 200


class SearchArguments(Arguments, frozen=True, rename="camel"):
    query: str
    path: str = "."


class GrepArguments(SearchArguments, frozen=True):
    include_pattern: Annotated[str, Meta(description="A glob, such as *.{c,h}")] = ""
    exclude_pattern: str = ""
    case_sensitive: bool = False
    context: int = 0


T = TypeVar("T")
S = TypeVar("S", bound=SearchArguments)


class _Search(Tool[S]):
    """The base of the tools that search the files under a path."""

    runs_together = True

    def __init__(self, candidates: Candidates) -> None:
        self._candidates = candidates

    def touches(self, args: S, context: ToolContext) -> list[Access]:
        return [Access("fs_read", str(absolute_path(args.path, context.root)))]


class _Scope:
    """Where a search starts, and how its paths are shown and matched."""

    def __init__(self, path: str, root: Path) -> None:
        self.top = Path(os.path.realpath(absolute_path(path, root), strict=True))
        self._top_prefix = os.path.join(self.top if self.top.is_dir() else self.top.parent, "")
        self._root_prefix = os.path.join(root, "")

    def shown(self, path: str) -> str:
        return path.removeprefix(self._root_prefix)

    def fits(self, glob: str, path: str) -> bool:
        """Tell whether `path` fits `glob`, read from the workspace or the searched folder."""
        spellings = {path.removeprefix(self._top_prefix), self.shown(path).lstrip("/")}
        try:
            return any(glob_covers(self.shown(glob), spelling) for spelling in spellings)
        except ValueError as error:
            raise ToolError(f"'{glob}' is not a valid glob: {error}.") from None


class FileSearch(_Search[SearchArguments]):
    """Finds files by a glob, or by a part of their path."""

    name = "file_search"
    description = "Find files by glob or partial path, unless git-ignored."
    arguments = SearchArguments

    def title(self, args: SearchArguments) -> str:
        return f"Find {args.query}"

    async def run(self, args: SearchArguments, context: ToolContext) -> ToolOutput:
        scope = _Scope(args.path, context.root)
        paths, hidden = await self._candidates.files(scope.top, context)
        part = folded(scope.shown(args.query)).removeprefix("./").lower()
        may_be_glob = not set("*?[{").isdisjoint(args.query)

        def find(cancellation: Cancellation) -> Iterator[str]:
            for path in cancellation.watching(paths):
                shown = scope.shown(path)
                if part in folded(shown).lower() or (may_be_glob and scope.fits(args.query, path)):
                    yield path

        found, truncated = await _first(find, MAX_FILES)
        limit = f"{MAX_FILES} files" if truncated else ""
        text = _listing(list(map(scope.shown, found)), "files", hidden, limit)
        return ToolOutput(text, data=FoundFiles(found, truncated))


class GrepSearch(_Search[GrepArguments]):
    """Finds the lines that match a regular expression."""

    name = "grep_search"
    description = "Find lines by regex, skipping binary and git-ignored files."
    arguments = GrepArguments

    def title(self, args: GrepArguments) -> str:
        return f"Search for {args.query}" + ("" if args.path == "." else f" in {args.path}")

    async def run(self, args: GrepArguments, context: RunContext) -> ToolOutput:
        search = await in_thread(
            lambda _: LineSearch(
                args.query, case_sensitive=args.case_sensitive, context=args.context
            )
        )
        scope = _Scope(args.path, context.root)
        for glob in filter(None, (args.include_pattern, args.exclude_pattern)):
            scope.fits(glob, "any")  # A bad glob is an error even if no file is left to try it on.
        paths, hidden = await self._candidates.that_may_match(
            scope.top, context, args.query, args.case_sensitive
        )

        def find(cancellation: Cancellation) -> Iterator[tuple[str, Line]]:
            for path in cancellation.watching(paths):
                included = not args.include_pattern or scope.fits(args.include_pattern, path)
                if included and not (
                    args.exclude_pattern and scope.fits(args.exclude_pattern, path)
                ):
                    yield from ((path, line) for line in search.lines(Path(path), cancellation))

        found, limit = await in_thread(lambda stop: _up_to_a_limit(find(stop), args.context))
        lines = list(_as_grep_prints(found, scope, separates=args.context > 0))
        matches = [FoundLine(path, line.number, line.text) for path, line in found if line.is_match]
        text = _listing(lines, "matches", hidden, limit)
        return ToolOutput(text, data=FoundLines(matches, bool(limit)))


def _up_to_a_limit(
    lines: Iterator[tuple[str, Line]], context: int
) -> tuple[list[tuple[str, Line]], str]:
    """Return the first matches with their context, and the limit that was reached, if any."""
    found: list[tuple[str, Line]] = []
    matches, last_wanted = 0, ("", 0)
    try:
        for path, line in lines:
            matches += line.is_match
            if matches > MAX_MATCHES:
                return found, f"{MAX_MATCHES} matches"
            if line.is_match:
                last_wanted = path, line.number + max(context, 0)
            if matches < MAX_MATCHES or (path, line.number) <= last_wanted:
                found.append((path, line))
    except OutOfTimeError:
        return found, f"{SECONDS_FOR_A_SEARCH} seconds"
    return found, ""


def _as_grep_prints(
    found: list[tuple[str, Line]], scope: _Scope, *, separates: bool
) -> Iterator[str]:
    previous = None
    for path, line in found:
        if separates and previous not in (None, (path, line.number - 1)):
            yield "--"
        previous, mark = (path, line.number), ":" if line.is_match else "-"
        yield f"{scope.shown(path)}{mark}{line.number}{mark}{line.text}"


async def _first(find: Callable[[Cancellation], Iterable[T]], limit: int) -> tuple[list[T], bool]:
    """Return the first results of a search, and whether there are more."""
    found = await in_thread(lambda cancellation: list(islice(find(cancellation), limit + 1)))
    return found[:limit], len(found) > limit


def _listing(lines: list[str], noun: str, hidden: int, limit: str) -> str:
    if limit:
        lines = [*lines, f"[Stopped at {limit}. Narrow the search.]"]
    return "\n".join((lines or [f"[No {noun} found.]"]) + left_out_note(hidden))
