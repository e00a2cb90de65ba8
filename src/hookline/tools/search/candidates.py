"""Lists the files that a search must look at. ripgrep only makes the list shorter.

ripgrep reads ignore files, regexes and encodings a little differently from git and from us. So it
is given the folders one by one, and may drop only files about which we are sure to agree.
It holds a whole line in memory, so it gets a large file only if that is known to have short lines.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hookline.core.errors import ToolError
from hookline.core.files import open_regular
from hookline.core.threads import Cancellation, in_thread
from hookline.core.tool import RunContext, ToolContext
from hookline.core.walk import Folder, IgnoreRules, walk_folders
from hookline.tools.search.lines import SECONDS_FOR_A_SEARCH

_BATCH_BYTES = 100_000
_LARGE_FILE_BYTES = 4 * 2**20
_SAMPLE_BYTES = 2**16
_OPTIONS = (
    *("--no-config", "--no-ignore", "--hidden", "--max-depth=1", "--no-mmap"),
    *("--files-with-matches", "--null", "--text", "--encoding=none", "--no-messages"),
)
_PLAIN_WORDS = re.compile(r"""([\w |:=,'"/<>@#-]|\\[.()\[\]{}*+?])+""", re.ASCII)
_NOT_ASCII = r"(?-u:[\x80-\xff])"
_MAY_HIDE_WORDS = r"(?-u:\xff\xfe|\xfe\xff|\xc4\xb0|\xc4\xb1)"  # UTF-16, and Turkish forms of i.
_READ_DIFFERENTLY = re.compile(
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
        large: set[str] = set() if top.is_dir() else {str(top)}

        def walk(cancellation: Cancellation) -> list[str]:
            for folder in cancellation.watching(walk_folders(top)):
                rules[folder.path] = folder.rules
                hidden.update(_hidden_files(folder, context))
                large.update(_large_files(folder))
            return list(filter(_has_short_lines, cancellation.watching(large - hidden)))

        named = await in_thread(walk)
        arguments, found = _arguments(pattern, case_sensitive), large.difference(named)
        for options, paths in (([f"--max-filesize={_LARGE_FILE_BYTES}"], list(rules)), ([], named)):
            for batch in _batches(paths):
                command = (self._ripgrep, *options, *arguments, *batch)
                if (matching := await _matching(command, context)) is None:
                    return await self.files(top, context)
                found |= matching
        wanted = (
            path
            for path in found - hidden
            if path in large or not rules[os.path.dirname(path)].ignores(path, is_folder=False)
        )
        return sorted(wanted), len(hidden)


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
    return *_OPTIONS, case, *(f"--regexp={one}" for one in patterns), "--"


def _batches(paths: list[str]) -> Iterator[list[str]]:
    """Yield as many paths at a time as a command line holds."""
    start = size = 0
    for end, path in enumerate(paths, 1):
        size += len(os.fsencode(path))
        if size > _BATCH_BYTES or end == len(paths):
            yield paths[start:end]
            start, size = end, 0


async def _matching(command: tuple[str, ...], context: RunContext) -> set[str] | None:
    """Return the files that ripgrep lists, or None if it fails, as on a regex that it rejects."""
    listing, errors = bytearray(), bytearray()
    try:
        ripgrep = await context.spawn(command, sink=listing.extend, error_sink=errors.extend)
    except (OSError, ValueError):
        return None
    is_in_time = await ripgrep.exits_within(SECONDS_FOR_A_SEARCH)
    await ripgrep.kill()  # This frees its pipes, and a large search starts it many times.
    if not is_in_time:
        raise ToolError(f"The search takes over {SECONDS_FOR_A_SEARCH} seconds. Narrow it.")
    # A file that it cannot read makes it exit with 2 too, but silently.
    has_finished = not errors and ripgrep.exit_code in (0, 1, 2)
    return set(os.fsdecode(bytes(listing)).split("\0")[:-1]) if has_finished else None
