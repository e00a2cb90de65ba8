"""Rewrites every match of a pattern, or none if one file would break or is refused."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from hookline.core.errors import ToolError
from hookline.core.files import short_path
from hookline.core.text import plural
from hookline.core.threads import Cancellation, in_thread
from hookline.core.tool import EditCall, RunContext, ToolOutput
from hookline.tools.code.files import MOST_NOTES, language_of, matching, parsed
from hookline.tools.files.edit import WriteExactly

MAX_REWRITTEN_FILES = 200


class _Rewrite(NamedTuple):
    """One file's text before and after the rewrite, and the number of places that differ."""

    path: Path
    before: str
    after: str
    places: int


async def rewrite(
    paths: list[str], pattern: str, replacement: str, context: RunContext, notes: list[str]
) -> ToolOutput:
    """Rewrite the files through one `fs_write` call each, which rules and hooks see as usual."""
    from hookline.tools.code.syntax import Source, require_captured

    require_captured(pattern, replacement)

    def planned(cancellation: Cancellation) -> Iterator[_Rewrite]:
        for path, source, matches in matching(parsed(cancellation.watching(paths), notes), pattern):
            text, places = source.rewritten(matches, pattern, replacement)
            if Source(text, language_of(str(path)) or "").errors > source.errors:
                raise ToolError(
                    f"That would break the syntax of {path.name}, so nothing was changed."
                )
            yield _Rewrite(path, source.text, text, places)

    plans = await in_thread(lambda stop: list(islice(planned(stop), MAX_REWRITTEN_FILES + 1)))
    if len(plans) > MAX_REWRITTEN_FILES:
        raise ToolError(
            f"Over {MAX_REWRITTEN_FILES} files match, so none was changed. Narrow the path."
        )
    edits: list[EditCall] = []
    for plan in plans:
        given = str(plan.path)
        if plan.path.is_relative_to(context.root):
            given = re.sub("^~", "./~", short_path(plan.path, context.root))
        edits.append((WriteExactly(plan.before), {"path": given, "text": plan.after}))
    results = await context.expand(edits)
    statuses = {result.status for result in results}
    lines = ["No file was changed."] if statuses - {"ok"} else []
    for plan, result in zip(plans, results, strict=True):
        name = short_path(plan.path, context.root)
        if result.status == "ok":
            lines.append(f"{name}: rewrote {plural(plan.places, 'place')}")
        elif result.status != "not_run":
            lines.append(f"{name}: not changed. {result.text}")
    return ToolOutput(
        "\n".join((lines or ["[Nothing matches.]"]) + notes[:MOST_NOTES]),
        failed=bool(statuses - {"ok"}),
        refused="refused" in statuses,
    )
