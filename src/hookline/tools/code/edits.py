"""Makes the edits of a rewrite or a rename as ordinary file calls, and reports on each file."""

import re
from pathlib import Path
from typing import NamedTuple

from hookline.core.files import short_path
from hookline.core.tool import EditCall, RunContext, ToolOutput

MAX_REWRITTEN_FILES = 200


class FileEdit(NamedTuple):
    """The call that changes one file, and the words that report it."""

    path: Path
    call: EditCall
    report: str


def as_argument(path: Path, root: Path) -> str:
    """Return a path as the model would give it to a file tool."""
    return re.sub("^~", "./~", short_path(path, root)) if path.is_relative_to(root) else str(path)


async def make_edits(
    edits: list[FileEdit], context: RunContext, notes: list[str], *, dry_run: bool
) -> ToolOutput:
    """Make all the edits or none, and report on each file. With `dry_run`, only report."""
    names = [short_path(edit.path, context.root) for edit in edits]
    if dry_run and edits:
        lines = [f"{name}: {edit.report}" for name, edit in zip(names, edits, strict=True)]
        return ToolOutput("\n".join(["Dry run: no file was changed.", *lines, *notes]))
    results = await context.expand([edit.call for edit in edits])
    statuses = {result.status for result in results}
    lines = ["No file was changed."] if statuses - {"ok"} else []
    for name, edit, result in zip(names, edits, results, strict=True):
        if result.status == "ok":
            lines.append(f"{name}: {edit.report}")
        elif result.status != "not_run":
            lines.append(f"{name}: not changed. {result.text}")
    return ToolOutput(
        "\n".join((lines or ["[Nothing matches.]"]) + notes),
        failed=bool(statuses - {"ok"}),
        refused="refused" in statuses,
    )
