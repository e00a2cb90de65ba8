"""Lists the files that a search must look at. ripgrep only makes the list shorter and sooner."""

import asyncio
import os
import subprocess
from contextlib import suppress
from pathlib import Path

from hookline.core.walk import repository_of, walk_files
from hookline.tools.threads import in_thread

_SAME_FILES_AS_THE_WALK = (
    *("--no-config", "--hidden", "--no-ignore-dot", "--no-ignore-global", "--glob=!.git"),
    *("--null", "--no-messages"),
)


class Candidates:
    def __init__(self, ripgrep: str | None) -> None:
        self._ripgrep = ripgrep

    async def files(self, top: Path) -> list[str]:
        return await self._list(top, "--files")

    async def that_may_match(self, top: Path, pattern: str, case_sensitive: bool) -> list[str]:
        case = "--case-sensitive" if case_sensitive else "--ignore-case"
        options = ("--files-with-matches", "--text", "--crlf", case, f"--regexp={pattern}")
        return await self._list(top, *options)

    async def _list(self, top: Path, *options: str) -> list[str]:
        if not top.is_dir():
            return [str(top)]
        paths = await _ask_ripgrep(self._ripgrep, top, options) if self._ripgrep else None
        if paths is None:
            paths = await in_thread(lambda stop: list(stop.watching(walk_files(top))))
        return sorted(paths)


async def _ask_ripgrep(program: str, top: Path, options: tuple[str, ...]) -> list[str] | None:
    """None if it cannot help, as with a look-ahead, which its regexes lack."""
    if not repository_of(top):
        options += ("--no-require-git", "--no-ignore-parent")
    try:
        process = await asyncio.create_subprocess_exec(
            *(program, *_SAME_FILES_AS_THE_WALK, *options),
            cwd=top,
            env={},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except (OSError, ValueError):
        return None
    try:
        listing, _ = await process.communicate()
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode not in (0, 1):
        return None
    prefix = os.path.join(top, "")
    return [prefix + name for name in os.fsdecode(listing).split("\0") if name]
