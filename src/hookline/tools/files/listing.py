"""The tool that lists a folder."""

import os
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from hookline.core.files import absolute_path
from hookline.core.text import plural
from hookline.core.threads import in_thread
from hookline.core.tool import Access, Arguments, Tool, ToolContext, ToolOutput
from hookline.core.walk import IgnoreRules

MAX_LISTED = 500


class ListArguments(Arguments, frozen=True):
    path: str
    depth: Annotated[int, Meta(ge=0, description="Levels to show")] = 1


class ListDirectory(Tool[ListArguments]):
    """Lists a folder to a given depth, without the paths that the rules hide."""

    name = "list_directory"
    description = "List a folder, not entering git-ignored ones."
    arguments = ListArguments
    runs_together = True

    def title(self, args: ListArguments) -> str:
        return f"List {args.path}"

    def touches(self, args: ListArguments, context: ToolContext) -> list[Access]:
        return [Access("fs_read", str(absolute_path(args.path, context.root)))]

    async def run(self, args: ListArguments, context: ToolContext) -> ToolOutput:
        top = absolute_path(args.path, context.root)
        found = _entries(top, args.depth, context)
        entries = await in_thread(lambda _: list(islice(found, MAX_LISTED + 1)))
        lines = sorted(filter(None, entries[:MAX_LISTED])) + left_out_note(entries.count(None))
        if len(entries) > MAX_LISTED:
            lines.append(f"[Stopped at {MAX_LISTED} entries. List less, or use file_search.]")
        return ToolOutput("\n".join(lines) or "[The folder is empty.]")


def left_out_note(hidden: int) -> list[str]:
    """Return a line that counts the paths which the rules hide, or no line if there are none."""
    return [f"[The permission rules left out {plural(hidden, 'path')}.]"] if hidden else []


def _entries(top: Path, depth: int, context: ToolContext) -> Iterator[str | None]:
    """Yield entries level by level, so that a limit cuts the deepest. A hidden one is None."""
    top = Path(os.path.realpath(top, strict=True))
    folders = deque([("", IgnoreRules.above(top), 1)])
    while folders:
        prefix, inherited, level = folders.popleft()
        try:
            entries = sorted(os.scandir(top / prefix), key=lambda entry: entry.name)
        except OSError:
            if not prefix:
                raise
            continue
        folder, names = str(top / prefix), [entry.name for entry in entries]
        rules, hidden = inherited.entering(folder, names), context.hidden_in(folder, names)
        for entry in entries:
            if entry.path in hidden:
                yield None
            elif entry.is_symlink():
                yield f"{prefix}{entry.name} -> {os.readlink(entry)}"
            elif not entry.is_dir():
                yield f"{prefix}{entry.name}"
            else:
                yield f"{prefix}{entry.name}/"
                if level < depth and not rules.ignores(entry.path, is_folder=True):
                    folders.append((f"{prefix}{entry.name}/", rules, level + 1))
