"""Rewrites every match of a pattern, or none if that would break a file."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from hookline.core.errors import ToolError
from hookline.core.files import short_path
from hookline.core.text import plural
from hookline.core.threads import Cancellation, in_thread
from hookline.core.tool import RunContext, ToolOutput
from hookline.tools.code.files import MOST_NOTES, language_of, matching, parsed
from hookline.tools.files.edit import WriteExactly
from hookline.tools.files.seen import SeenFiles

MAX_REWRITTEN_FILES = 200


async def rewrite(
    paths: list[str], pattern: str, replacement: str, context: RunContext, notes: list[str]
) -> ToolOutput:
    """Each file is a call of `fs_write`, so rules, approvals and hooks see it as any other."""
    from hookline.tools.code.syntax import Source, require_captured

    seen = SeenFiles()
    require_captured(pattern, replacement)

    def planned(cancellation: Cancellation) -> Iterator[tuple[Path, str, int]]:
        for path, source, matches in matching(parsed(cancellation.watching(paths), notes), pattern):
            seen.remember(path)
            text, places = source.rewritten(matches, pattern, replacement)
            if Source(text, language_of(str(path)) or "").errors > source.errors:
                raise ToolError(
                    f"That would break the syntax of {path.name}, so nothing was changed."
                )
            yield path, text, places

    plans = await in_thread(lambda stop: list(islice(planned(stop), MAX_REWRITTEN_FILES + 1)))
    if len(plans) > MAX_REWRITTEN_FILES:
        raise ToolError(
            f"Over {MAX_REWRITTEN_FILES} files match, so none was changed. Narrow the path."
        )
    lines, statuses = [], set[str]()
    for path, text, places in plans:
        name = short_path(path, context.root)
        given = re.sub("^~", "./~", name) if path.is_relative_to(context.root) else str(path)
        result = await context.call(WriteExactly(seen), {"path": given, "text": text})
        statuses.add(result.status)
        outcome = (
            f"rewrote {plural(places, 'place')}"
            if result.status == "ok"
            else f"not changed. {result.text}"
        )
        lines.append(f"{name}: {outcome}")
    return ToolOutput(
        "\n".join((lines or ["[Nothing matches.]"]) + notes[:MOST_NOTES]),
        failed=bool(statuses - {"ok"}),
        refused="refused" in statuses,
    )
