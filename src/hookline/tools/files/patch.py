"""The tools that stand for several edits. They expand into ordinary calls of the file tools."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from hookline.core.errors import ToolError
from hookline.core.files import absolute_path, real_path
from hookline.core.look_alikes import path_on_disk
from hookline.core.text import Json, one_line, plural
from hookline.core.threads import in_thread
from hookline.core.tool import (
    Access,
    Arguments,
    EditCall,
    Edited,
    FileChange,
    RunContext,
    Tool,
    ToolContext,
    ToolOutput,
)
from hookline.kiro.tool_names import MULTI_EDIT_TOOL, PATCH_TOOL
from hookline.tools.files.edit import (
    DeleteFile,
    ReplaceArguments,
    ReplaceText,
    TextArguments,
    WriteFile,
)
from hookline.tools.files.patch_format import FilePatch, Hunk, parse_patch
from hookline.tools.files.patch_hunks import apply_hunks
from hookline.tools.files.text_file import TextFile


class PatchArguments(Arguments, frozen=True):
    patch: str


class ApplyPatch(Tool[PatchArguments]):
    """Adds, updates, moves and deletes the files of a patch, all of them or none."""

    name = PATCH_TOOL
    description = "Edit files with a *** Begin Patch text."
    arguments = PatchArguments

    def __init__(self, granted: Collection[str], folder: str = "") -> None:
        """`granted` has the ids of the agent's tools. Relative paths start in `folder`."""
        self._granted = granted
        self._folder = folder

    def title(self, args: PatchArguments) -> str:
        return one_line(f"Patch {', '.join(file.path for file in self._files(args))}")

    def touches(self, args: PatchArguments, context: ToolContext) -> list[Access]:
        if not absolute_path(self._folder or ".", context.root).is_dir():
            raise ToolError(f"No file was changed. {self._folder} is not a folder.")
        # A file that moves is read here. The nested calls declare everything else.
        moved = (_source_of(f, context.root) for f in self._files(args) if f.move_to)
        return [Access("fs_read", str(path), needs_allow=False) for path in moved]

    async def run(self, args: PatchArguments, context: RunContext) -> ToolOutput:
        files = self._files(args)
        edits = await in_thread(lambda _: _calls_for(files, context.root))
        for tool, given in edits:
            if tool.name not in self._granted:
                raise ToolError(
                    f"No file was changed. {given['path']} needs {tool.name}, which you lack."
                )
        return await _expand(edits, [given["path"] for _, given in edits], context)

    def _files(self, args: PatchArguments) -> list[FilePatch]:
        files = parse_patch(args.patch)
        for file in files:
            file.path = os.path.join(self._folder, file.path)
            file.move_to = file.move_to and os.path.join(self._folder, file.move_to)
        return files


class MultiEditArguments(Arguments, frozen=True):
    edits: Annotated[list[Json], Meta(min_length=1)]
    """The arguments of each `str_replace` call."""


class MultiEdit(Tool[MultiEditArguments]):
    """Makes the `edits` of a `str_replace` call in order, all of them or none."""

    name = MULTI_EDIT_TOOL
    description = "Make several replacements."
    arguments = MultiEditArguments

    def title(self, args: MultiEditArguments) -> str:
        return f"Make {plural(len(args.edits), 'edit')}"

    def touches(self, args: MultiEditArguments, context: ToolContext) -> list[Access]:
        return []

    async def run(self, args: MultiEditArguments, context: RunContext) -> ToolOutput:
        labels = [f"Edit {number}" for number, _ in enumerate(args.edits, 1)]
        return await _expand([(ReplaceText(), given) for given in args.edits], labels, context)


class _ReplaceHunks(ReplaceText):
    """The `str_replace` call for one file's hunks. Its arguments hold their old and new lines."""

    def __init__(self, hunks: Sequence[Hunk]) -> None:
        self._hunks = hunks
        self.old = "\n".join(line for hunk in hunks for line in hunk.old)
        self.new = "\n".join(line for hunk in hunks for line in hunk.new)

    def _edit(self, args: ReplaceArguments, before: str | None) -> Edited:
        is_rewritten_by_a_hook = (args.old, args.new) != (self.old, self.new)
        if before is None or is_rewritten_by_a_hook:
            return super()._edit(args, before)
        return Edited(apply_hunks(before, self._hunks), f"Updated {args.path}.")


class WriteMoved(WriteFile):
    """The `fs_write` call that gives a moved file its new path, with its mode and encoding."""

    verb = "Move to"

    def __init__(self, source: Path, original: TextFile) -> None:
        self._source = source
        self._original = original

    def change(self, args: TextArguments, context: ToolContext) -> FileChange:
        return replace(super().change(args, context), moved_from=self._source)

    def _edit(self, args: TextArguments, before: str | None) -> Edited:
        if TextFile.read(self._source) != self._original:
            raise ToolError(f"{self._source.name} has changed since this edit was worked out.")
        return Edited(args.text, f"{'Created' if before is None else 'Overwrote'} {args.path}.")


def _source_of(file: FilePatch, root: Path) -> Path:
    return absolute_path(path_on_disk(file.path, root), root)


def _calls_for(files: Sequence[FilePatch], root: Path) -> list[EditCall]:
    calls: list[EditCall] = []
    for file in files:
        source = _source_of(file, root)
        if file.action == "Add":
            calls.append((WriteFile(), {"path": file.path, "text": file.text}))
        elif file.action == "Delete":
            calls.append((DeleteFile(), {"path": file.path}))
        elif file.move_to and absolute_path(file.move_to, root) != source:
            others = [file.move_to, *(given["path"] for _, given in calls)]
            if real_path(source) in (real_path(absolute_path(path, root)) for path in others):
                raise ToolError(
                    f"No file was changed. The patch moves {file.path}, and also writes to it."
                )
            calls += _move(file, source)
        else:
            tool = _ReplaceHunks(file.hunks)
            calls.append((tool, {"path": file.path, "oldStr": tool.old, "newStr": tool.new}))
    return calls


def _move(file: FilePatch, source: Path) -> list[EditCall]:
    original = TextFile.read(source)
    try:
        text = apply_hunks(original.text, file.hunks)
    except ToolError as error:
        raise ToolError(f"No file was changed.\n{file.path}: {error}") from None
    return [
        (WriteMoved(source, original), {"path": file.move_to, "text": text}),
        (DeleteFile(), {"path": file.path}),
    ]


async def _expand(
    edits: Sequence[EditCall], labels: Sequence[str], context: RunContext
) -> ToolOutput:
    """Make the edits. If that fails, report those at fault under their labels."""
    results = await context.expand(edits)
    statuses = {result.status for result in results}
    if statuses == {"ok"}:
        return ToolOutput("\n".join(result.text for result in results), is_silent=True)
    lines = ["No file was changed."]
    for label, result in zip(labels, results, strict=True):
        if result.status != "not_run":
            lines.append(f"{label}: {result.text.removeprefix(f'{label}: ')}")
    return ToolOutput("\n".join(lines), failed=True, refused="refused" in statuses)
