"""Carries out a language server's rename as ordinary file calls, all of them or none."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hookline.core.errors import ToolError
from hookline.core.files import real_path, short_path
from hookline.core.text import first_few, plural
from hookline.core.threads import in_thread
from hookline.core.tool import EditCall, RunContext, ToolOutput
from hookline.tools.code.edits import MAX_REWRITTEN_FILES, FileEdit, as_argument, make_edits
from hookline.tools.code.files import MAX_SOURCE_BYTES, MOST_NOTES
from hookline.tools.code.locations import hidden_among
from hookline.tools.code.positions import whole_word
from hookline.tools.code.workspace_edit import PlannedFile, WorkspaceEdit, planned_files
from hookline.tools.files.edit import DeleteFile, WriteExactly, WriteFile
from hookline.tools.files.patch import WriteMoved
from hookline.tools.files.text_file import TextFile
from hookline.tools.syntax.notes import new_fault


async def rename(
    edit: WorkspaceEdit, new_name: str, context: RunContext, notes: list[str], *, dry_run: bool
) -> ToolOutput:
    """Make the server's edit or, with `dry_run`, only say what it would change."""
    try:
        files = await in_thread(lambda _: _checked_plan(edit, new_name, context))
    except ToolError as error:
        raise ToolError(f"No file was changed. {error}") from None
    if not files:
        return ToolOutput("[The rename changes nothing.]")
    edits = _calls_for(files, context.root, dry_run=dry_run)
    return await make_edits(edits, context, notes, dry_run=dry_run)


def left_over_note(
    edit: WorkspaceEdit, old_name: str, sources: Iterable[Path], root: Path
) -> list[str]:
    """Name the source files that have the old name, and that the edit does not reach.

    A server renames only in the files that it knows, and does not say that there are others. For
    example, clangd without `compile_commands.json` knows only those that are open.
    """
    if not old_name:
        return []
    word, reached, names = whole_word(old_name), edit.files(), []
    for path in sources:
        with suppress(OSError, ToolError):
            is_read = path not in reached and path.stat().st_size <= MAX_SOURCE_BYTES
            text = TextFile.read(path).text if is_read else ""
            if old_name in text and word.search(text) and real_path(path) not in reached:
                names.append(short_path(path, root))
    if not names:
        return []
    listed = first_few(names, MOST_NOTES)
    return [
        f"[The rename leaves out {plural(len(names), 'file')} with the word '{old_name}': "
        f"{listed}. Check whether it is the same symbol there.]"
    ]


def _checked_plan(edit: WorkspaceEdit, new_name: str, context: RunContext) -> list[PlannedFile]:
    reached = edit.files()
    if hidden := hidden_among(reached, context):
        count = plural(len(hidden), "file")
        raise ToolError(f"The rename reaches {count} that the permission rules hide.")
    if len(reached) > MAX_REWRITTEN_FILES:
        raise ToolError(f"The rename reaches over {MAX_REWRITTEN_FILES} files.")
    files = planned_files(edit)
    # If the server's copy of a file is out of date, its ranges there cover some other text.
    # Letter case may differ, since languages such as PHP ignore it.
    replaced = [pair for file in files for pair in file.replaced]
    old_names = {old.casefold() for old, new in replaced if old and new == new_name}
    if len(old_names) > 1:
        raise ToolError("The server's edits do not fit the files, which may have just changed.")
    for file in files:  # Not every server checks that the new name is a valid one.
        if file.path and (fault := new_fault(file.path, file.original.text, file.text)):
            place = f"{short_path(file.path, context.root)}:{fault.line}"
            raise ToolError(f"The name {new_name!r} would cause a syntax error at {place}.")
    return files


def _calls_for(files: list[PlannedFile], root: Path, *, dry_run: bool) -> list[FileEdit]:
    edits = []
    for file in files:
        if not file.path:
            continue
        given = {"path": as_argument(file.path, root), "text": file.text}
        places = plural(len(file.replaced), "place")
        places = places if dry_run else f"renamed {places}"
        call: EditCall
        if file.source is None:
            call, report = (WriteFile(), given), "new file"
        elif file.source == file.path:
            call, report = (WriteExactly(file.original.text), given), places
        else:
            call = (WriteMoved(file.source, file.original), given)
            report = f"moved from {short_path(file.source, root)}"
            report += f", {places}" if file.replaced else ""
        edits.append(FileEdit(file.path, call, report))
    kept = {file.path for file in files}
    for file in files:
        if file.source and file.source not in kept:
            call = (DeleteFile(), {"path": as_argument(file.source, root)})
            edits.append(FileEdit(file.source, call, "removed"))
    return edits
