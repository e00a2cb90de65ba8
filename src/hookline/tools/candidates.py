"""Lists the files that a search must look at. ripgrep only makes the list shorter.

ripgrep reads ignore files, regexes and encodings a little differently from git and from us. So it
never chooses the files, and it may drop only those about which we are sure to agree.
"""

import asyncio
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from hookline.core.walk import walk_files
from hookline.tools.threads import Cancellation, in_thread

_BATCH_BYTES = 100_000
_OPTIONS = ("--no-config", "--files-with-matches", "--null", "--text", "--encoding=none")
_NOT_ASCII = r"(?-u:[\x80-\xff])"
_READ_DIFFERENTLY = re.compile(
    r"""\\[^\WbBdDsSwWt] | \\[<>]                          # Rarer escapes.
    | \(\?[^:]                                             # Flags and look-arounds.
    | \[\^?\]?(?:\\.|[^\]\\])*(?:\[|&&|--|~~)              # Sets within sets.
    """,
    re.VERBOSE,
)


class Candidates:
    def __init__(self, ripgrep: str | None) -> None:
        self._ripgrep = ripgrep

    async def files(self, top: Path, hides: Callable[[str], bool]) -> tuple[list[str], int]:
        """The paths, and how many more the rules hide. That count says nothing of their content."""
        if not top.is_dir():
            return [str(top)], 0

        def walk(cancellation: Cancellation) -> tuple[list[str], int]:
            paths = sorted(cancellation.watching(walk_files(top)))
            visible = [path for path in cancellation.watching(paths) if not hides(path)]
            return visible, len(paths) - len(visible)

        return await in_thread(walk)

    async def that_may_match(
        self, paths: list[str], pattern: str, case_sensitive: bool
    ) -> list[str]:
        if not self._ripgrep or len(paths) < 2 or _READ_DIFFERENTLY.search(pattern):
            return paths
        # Our `$` also matches before a CRLF.
        patterns = (pattern, _NOT_ASCII, r"\r") if "$" in pattern else (pattern, _NOT_ASCII)
        case = "--case-sensitive" if case_sensitive else "--ignore-case"
        command = (self._ripgrep, *_OPTIONS, case, *(f"--regexp={one}" for one in patterns), "--")
        kept: list[str] = []
        for batch in _batches(paths):
            kept += await _narrowed(command, batch)
        return kept


def _batches(paths: list[str]) -> Iterator[list[str]]:
    """As many paths at a time as a command line holds."""
    start = size = 0
    for end, path in enumerate(paths, 1):
        size += len(os.fsencode(path))
        if size > _BATCH_BYTES or end == len(paths):
            yield paths[start:end]
            start, size = end, 0


async def _narrowed(command: tuple[str, ...], paths: list[str]) -> list[str]:
    """All of `paths` if ripgrep cannot help, as with a regex that it does not understand."""
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            *paths,
            env={},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except (OSError, ValueError):
        return paths
    try:
        listing, _ = await process.communicate()
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode not in (0, 1):
        return paths
    matching = set(os.fsdecode(listing).split("\0"))
    return [path for path in paths if path in matching]
