"""The tools that find files by name and lines by content."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from msgspec import Meta

from hookline.core.errors import ToolError
from hookline.core.files import absolute_path
from hookline.core.globs import glob_covers
from hookline.core.look_alikes import folded
from hookline.core.threads import Cancellation, in_thread
from hookline.core.tool import Access, Arguments, RunContext, Tool, ToolContext, ToolOutput
from hookline.core.tool_data import FoundFiles, FoundLine, FoundLines
from hookline.tools.files.listing import left_out_note
from hookline.tools.files.text_file import NotTextError, open_text
from hookline.tools.search.candidates import Candidates

if TYPE_CHECKING:
    from regex import Pattern

MAX_FILES = 200
MAX_MATCHES = 200
_SHOWN_OF_A_LINE = 300
_SEARCHED_OF_A_LINE = 2**24
_SECONDS_FOR_A_LINE = 2


class SearchArguments(Arguments, frozen=True, rename="camel"):
    query: str
    path: str = "."


class GrepArguments(SearchArguments, frozen=True):
    include_pattern: Annotated[str, Meta(description="A glob, such as *.{c,h}")] = ""
    exclude_pattern: str = ""
    case_sensitive: bool = False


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
        text = _listing(list(map(scope.shown, found)), "files", hidden, truncated=truncated)
        return ToolOutput(text, data=FoundFiles(found, truncated))


class GrepSearch(_Search[GrepArguments]):
    """Finds the lines that match a regular expression."""

    name = "grep_search"
    description = "Find lines by regex, skipping binary and git-ignored files."
    arguments = GrepArguments

    def title(self, args: GrepArguments) -> str:
        return f"Search for {args.query}" + ("" if args.path == "." else f" in {args.path}")

    async def run(self, args: GrepArguments, context: RunContext) -> ToolOutput:
        pattern = await in_thread(lambda _: _compiled(args))
        scope = _Scope(args.path, context.root)
        for glob in filter(None, (args.include_pattern, args.exclude_pattern)):
            scope.fits(glob, "any")  # A bad glob is an error even if no file is left to try it on.
        paths, hidden = await self._candidates.that_may_match(
            scope.top, context, args.query, args.case_sensitive
        )

        def find(cancellation: Cancellation) -> Iterator[FoundLine]:
            for path in cancellation.watching(paths):
                included = not args.include_pattern or scope.fits(args.include_pattern, path)
                if included and not (
                    args.exclude_pattern and scope.fits(args.exclude_pattern, path)
                ):
                    for number, line in _matches(Path(path), pattern, cancellation):
                        yield FoundLine(path, number, line)

        found, truncated = await _first(find, MAX_MATCHES)
        lines = [f"{scope.shown(line.path)}:{line.number}:{line.text}" for line in found]
        text = _listing(lines, "matches", hidden, truncated=truncated)
        return ToolOutput(text, data=FoundLines(found, truncated))


def _compiled(args: GrepArguments) -> "Pattern[str]":
    import regex  # Slow to import; unlike `re`, it can give up on a pattern that never ends.

    try:
        return regex.compile(args.query, 0 if args.case_sensitive else regex.IGNORECASE)
    except (regex.error, RecursionError) as error:
        fix = "Put a backslash before any of ()[]{}*+?|^$ that is meant literally."
        raise ToolError(f"query is not a valid regex: {error}. {fix}") from None
    except (ValueError, KeyError):  # This is how the library reports flags that conflict.
        problem = "its inline flags cannot be used together or with text"
        raise ToolError(f"query is not a valid regex: {problem}. Remove them.") from None


def _matches(
    path: Path, pattern: "Pattern[str]", cancellation: Cancellation
) -> Iterator[tuple[int, str]]:
    try:
        with open_text(path) as file:
            number = 1
            for piece in cancellation.watching(
                iter(lambda: file.readline(_SEARCHED_OF_A_LINE), "")
            ):
                line = piece.removesuffix("\n").removesuffix("\r")
                if match := pattern.search(line, timeout=_SECONDS_FOR_A_LINE):
                    yield number, _excerpt(line, match.start())
                number += piece.endswith("\n")
    except TimeoutError:
        raise ToolError(f"The regex takes too long on {path.name}. Simplify it.") from None
    except (OSError, NotTextError):
        return


def _excerpt(line: str, hit: int) -> str:
    start = max(0, min(hit - _SHOWN_OF_A_LINE // 3, len(line) - _SHOWN_OF_A_LINE))
    end = start + _SHOWN_OF_A_LINE
    return f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"


async def _first(find: Callable[[Cancellation], Iterable[T]], limit: int) -> tuple[list[T], bool]:
    """Return the first results of a search, and whether there are more."""
    found = await in_thread(lambda cancellation: list(islice(find(cancellation), limit + 1)))
    return found[:limit], len(found) > limit


def _listing(lines: list[str], noun: str, hidden: int, *, truncated: bool) -> str:
    if truncated:
        lines = [*lines, f"[Stopped at {len(lines)} {noun}. Narrow the search.]"]
    return "\n".join((lines or [f"[No {noun} found.]"]) + left_out_note(hidden))
