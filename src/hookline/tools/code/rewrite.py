"""Rewrites every match of a pattern, or none if one file would break or is refused."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from hookline.core.errors import ToolError
from hookline.core.text import plural
from hookline.core.threads import Cancellation, in_thread
from hookline.core.tool import RunContext, ToolOutput
from hookline.tools.code.edits import MAX_REWRITTEN_FILES, FileEdit, as_argument, make_edits
from hookline.tools.code.files import MOST_NOTES, language_of, matching, parsed
from hookline.tools.files.edit import WriteExactly


class _Rewrite(NamedTuple):
    """One file's text before and after the rewrite, and the number of places that differ."""

    path: Path
    before: str
    after: str
    places: int


async def rewrite(
    paths: list[str],
    pattern: str,
    replacement: str,
    context: RunContext,
    notes: list[str],
    *,
    dry_run: bool,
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
    edits = []
    for plan in plans:
        given = {"path": as_argument(plan.path, context.root), "text": plan.after}
        report = f"{'' if dry_run else 'rewrote '}{plural(plan.places, 'place')}"
        edits.append(FileEdit(plan.path, (WriteExactly(plan.before), given), report))
    return await make_edits(edits, context, notes[:MOST_NOTES], dry_run=dry_run)
