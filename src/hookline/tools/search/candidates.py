"""Lists the files that a search must look at. ripgrep only makes the list shorter.

ripgrep reads ignore files, regexes and encodings a little differently from git and from us. So it
is given the folders one by one, and may drop only files about which we are sure to agree.

It holds a whole line in memory. Checking the size of every file would double the time of a search,
so it is first run with little memory and time. If that is not enough, it is run again, and gets a
large file only if that is known to have short lines.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hookline.core.errors import ToolError
from hookline.core.files import open_regular
from hookline.core.lazy_pattern import LazyPattern
from hookline.core.threads import Cancellation, in_thread
from hookline.core.tool import RunContext, ToolContext
from hookline.core.walk import Folder, IgnoreRules, walk_folders
from hookline.tools.search.lines import SECONDS_FOR_A_SEARCH

_BATCH_BYTES = 100_000
_LARGE_FILE_BYTES = 4 * 2**20
_SAMPLE_BYTES = 2**16
_SECONDS_FOR_A_CAPPED_RUN = 2
_WITH_CAPPED_MEMORY = ("/bin/sh", "-c", 'ulimit -c 0 && ulimit -d 131072 && exec "$@"', "sh")
_OPTIONS = (
    *("--no-config", "--no-ignore", "--hidden", "--max-depth=1", "--no-mmap"),
    *("--files-with-matches", "--null", "--text", "--encoding=none", "--no-messages"),
)
_PLAIN_WORDS = LazyPattern(r"""([\w |:=,'"/<>@#-]|\\[.()\[\]{}*+?])+""", re.ASCII)
_NOT_ASCII = r"(?-u:[\x80-\xff])"
_MAY_HIDE_WORDS = r"(?-u:\xff\xfe|\xfe\xff|\xc4\xb0|\xc4\xb1)"  # UTF-16, and Turkish forms of i.
_READ_DIFFERENTLY = LazyPattern(
    r"""\\[^\WbBdDsSwWt] | \\[<>]                          # Rarer escapes.
    | \(\?[^:]                                             # Flags and look-arounds.
    | \[\^?\]?(?:\\.|[^\]\\])*(?:\[|&&|--|~~)              # Sets within sets.
    """,
    re.VERBOSE,
)


class Candidates:
    """Chooses the files for a search, with the help of ripgrep if it is installed."""

    def __init__(self, ripgrep: str | None) -> None:
        self._ripgrep = ripgrep

    async def files(self, top: Path, context: ToolContext) -> tuple[list[str], int]:
        """Return the files under `top`, and the number of others that the rules hide."""
        if not top.is_dir():
            return [str(top)], 0

        def walk(cancellation: Cancellation) -> tuple[list[str], int]:
            paths, hidden = set[str](), set[str]()
            for folder in cancellation.watching(walk_folders(top)):
                paths.update(folder.files())
                hidden |= _hidden_files(folder, context)
            return sorted(paths - hidden), len(hidden)

        return await in_thread(walk)

    async def that_may_match(
        self, top: Path, context: RunContext, pattern: str, case_sensitive: bool
    ) -> tuple[list[str], int]:
        """Do as `files` does, but leave out the files that are sure not to match `pattern`."""
        if not self._ripgrep or _READ_DIFFERENTLY.search(pattern):
            return await self.files(top, context)
        rules: dict[str, IgnoreRules] = {}
        hidden: set[str] = set()

        def walk(cancellation: Cancellation) -> None:
            for folder in cancellation.watching(walk_folders(top)):
                rules[folder.path] = folder.rules
                hidden.update(_hidden_files(folder, context))

        def is_ignored(path: str) -> bool:
            inside = rules.get(os.path.dirname(path))
            return inside is not None and inside.ignores(path, is_folder=False)

        await in_thread(walk)
        command, folders = (self._ripgrep, *_arguments(pattern, case_sensitive)), list(rules)
        found = await _matching_under_a_cap(command, folders, context) if folders else None
        if found is None:
            found = await _matching_by_size(command, top, folders, context)
        if found is None:
            return await self.files(top, context)
        return sorted(path for path in found - hidden if not is_ignored(path)), len(hidden)


async def _matching_under_a_cap(
    command: tuple[str, ...], folders: list[str], context: RunContext
) -> set[str] | None:
    """Return the files that match, or None if that takes more than a little memory or time."""
    if sys.platform == "linux":  # No other system enforces the cap.
        with suppress(TimeoutError):
            capped = (*_WITH_CAPPED_MEMORY, *command)
            return await _matching(capped, folders, context, _SECONDS_FOR_A_CAPPED_RUN)
    return None


async def _matching_by_size(
    command: tuple[str, ...], top: Path, folders: list[str], context: RunContext
) -> set[str] | None:
    """Return the files that match and the large ones that ripgrep cannot be given, or None."""
    large: set[str] = set() if top.is_dir() else {str(top)}

    def walk(cancellation: Cancellation) -> list[str]:
        for folder in cancellation.watching(walk_folders(top)):
            large.update(set(_large_files(folder)) - _hidden_files(folder, context))
        return list(filter(_has_short_lines, cancellation.watching(large)))

    named = await in_thread(walk)
    found = large.difference(named)
    for options, paths in (([f"--max-filesize={_LARGE_FILE_BYTES}"], folders), ([], named)):
        try:
            matching = await _matching((*command, *options), paths, context, SECONDS_FOR_A_SEARCH)
        except TimeoutError:
            problem = f"The search takes over {SECONDS_FOR_A_SEARCH} seconds. Narrow it."
            raise ToolError(problem) from None
        if matching is None:
            return None
        found |= matching
    return found


def _large_files(folder: Folder) -> Iterator[str]:
    for entry in folder.entries:
        with suppress(OSError):
            if (
                entry.is_file(follow_symlinks=False)
                and entry.stat().st_size > _LARGE_FILE_BYTES
                and not folder.rules.ignores(entry.path, is_folder=False)
            ):
                yield entry.path


def _has_short_lines(path: str) -> bool:
    """Look for the end of a line every few megabytes. A sparse file fails at its first hole."""
    try:
        with open_regular(Path(path)) as file:
            starts = range(0, os.path.getsize(path) - _SAMPLE_BYTES, _LARGE_FILE_BYTES)
            return all(b"\n" in os.pread(file.fileno(), _SAMPLE_BYTES, at) for at in starts)
    except OSError:
        return False


def _hidden_files(folder: Folder, context: ToolContext) -> set[str]:
    hidden = context.hidden_in(folder.path, folder.names)
    return hidden and hidden.intersection(folder.files())


def _arguments(pattern: str, case_sensitive: bool) -> tuple[str, ...]:
    patterns = [pattern, _MAY_HIDE_WORDS if _PLAIN_WORDS.fullmatch(pattern) else _NOT_ASCII]
    if "$" in pattern:
        patterns.append(r"\r")  # Our `$` also matches before a CRLF.
    case = "--case-sensitive" if case_sensitive else "--ignore-case"
    return *_OPTIONS, case, *(f"--regexp={one}" for one in patterns)


def _batches(paths: list[str]) -> Iterator[list[str]]:
    """Yield as many paths at a time as a command line holds."""
    start = size = 0
    for end, path in enumerate(paths, 1):
        size += len(os.fsencode(path))
        if size > _BATCH_BYTES or end == len(paths):
            yield paths[start:end]
            start, size = end, 0


async def _matching(
    command: tuple[str, ...], paths: list[str], context: RunContext, seconds: float
) -> set[str] | None:
    """Return the files that ripgrep lists, or None if it fails, as on a regex that it rejects.

    Raises `TimeoutError` if a batch of `paths` takes longer than `seconds`.
    """
    listing, errors = bytearray(), bytearray()
    for batch in _batches(paths):
        try:
            ripgrep = await context.spawn(
                (*command, "--", *batch),
                sink=listing.extend,
                error_sink=errors.extend,
                unsandboxed=True,
            )
        except (OSError, ValueError):
            return None
        is_in_time = await ripgrep.exits_within(seconds)
        await ripgrep.kill()  # This frees its pipes, and a large search starts it many times.
        if not is_in_time:
            raise TimeoutError
        # A file that it cannot read makes it exit with 2 too, but silently.
        if errors or ripgrep.exit_code not in (0, 1, 2):
            return None
    return set(os.fsdecode(bytes(listing)).split("\0")[:-1])
