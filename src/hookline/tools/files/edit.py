"""The tools that change files. None awaits once it has begun, so cancelling cannot tear an edit."""

import asyncio
import time
from abc import abstractmethod
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, TypeVar

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from hookline.core.errors import ToolError
from hookline.core.files import absolute_path, locked_folder, real_path, write_atomically
from hookline.core.secrets import MASK
from hookline.core.text import plural
from hookline.core.tool import Access, Arguments, Change, Tool, ToolContext, ToolOutput
from hookline.tools.files.seen import SeenFiles
from hookline.tools.files.splice import append_text, overwrite_text, replace_text
from hookline.tools.files.text_file import TextFile

_SECONDS_FOR_A_TURN = 30


class PathArguments(Arguments, frozen=True):
    path: str


class TextArguments(PathArguments, frozen=True):
    text: str


class ReplaceArguments(PathArguments, frozen=True):
    old: Annotated[str, Meta(description="Copied from the file, without line numbers")] = field(
        name="oldStr"
    )
    new: str = field(name="newStr")
    replace_all: bool = False


P = TypeVar("P", bound=PathArguments)


class _Plan(Struct, frozen=True):
    before: TextFile | None
    after: str
    report: str


async def _turn_to_edit(root: Path) -> ExitStack:
    """Two runs that each read a file and then replaced it would lose one of the edits."""
    lock, deadline = ExitStack(), time.monotonic() + _SECONDS_FOR_A_TURN
    while time.monotonic() < deadline:
        try:
            lock.enter_context(locked_folder(root, wait=False))
        except BlockingIOError:
            await asyncio.sleep(0.01)
            continue
        except OSError:  # NFS cannot lock a folder, which is no reason not to edit.
            pass
        return lock
    raise ToolError("Another program holds a lock on the workspace, so nothing was changed.")


class _ChangesFile(Tool[P]):
    verb: str

    def __init__(self, seen: SeenFiles) -> None:
        self._seen = seen

    def title(self, args: P) -> str:
        return f"{self.verb} {args.path}"

    def touches(self, args: P, context: ToolContext) -> list[Access]:
        return [Access("fs_write", str(absolute_path(args.path, context.root)))]

    def _require_seen(self, path: Path) -> None:
        if self._seen.has_changed(path):
            raise ToolError(f"{path.name} has changed since you read it. Read it again first.")


class _WritesText(_ChangesFile[P]):
    @abstractmethod
    def _plan(self, args: P, path: Path) -> _Plan: ...

    def _checked_plan(self, args: P, path: Path, context: ToolContext) -> _Plan:
        if args.path.endswith("/"):
            raise ToolError(f"{args.path} names a folder. Give the path of a file.")
        # Judge the file that will be written: `missing/../file` does not exist, but `file` may.
        plan = self._plan(args, path if path.exists() else real_path(path))
        before, mask = plan.before.text if plan.before else "", context.outputs.secrets.mask
        if plan.after.count(MASK) > before.count(MASK) and mask(before) != before:
            raise ToolError(
                f"{MASK} stands for a key in this file, and writing it would lose the key. "
                "Use str_replace on the text around it."
            )
        return plan

    def preview(self, args: P, context: ToolContext) -> Change:
        path = absolute_path(args.path, context.root)
        plan = self._checked_plan(args, path, context)
        return Change(path, plan.before.text if plan.before else None, plan.after)

    async def run(self, args: P, context: ToolContext) -> ToolOutput:
        with await _turn_to_edit(context.root):
            return self._write(args, context)

    def _write(self, args: P, context: ToolContext) -> ToolOutput:
        path = absolute_path(args.path, context.root)
        plan, report = self._checked_plan(args, path, context), ""
        has_unseen_changes = self._seen.has_changed(path)
        write_atomically(path, (plan.before or TextFile("")).encode(plan.after))
        if has_unseen_changes:
            report = " The file has other changes since you read it, which were kept."
        else:
            self._seen.remember(path)
        change = Change(path, plan.before.text if plan.before else None, plan.after)
        return ToolOutput(plan.report + report, change=change)


class WriteFile(_WritesText[TextArguments]):
    name = "fs_write"
    description = (
        "Create a file, with its folders, or replace all of one. "
        "To change part of a file, use str_replace."
    )
    arguments = TextArguments
    verb = "Write"

    def _plan(self, args: TextArguments, path: Path) -> _Plan:
        size = plural(len(args.text.splitlines()), "line")
        if not path.exists():
            return _Plan(None, args.text, f"Created {args.path} ({size}).")
        self._require_seen(path)
        before = TextFile.read(path)
        after = overwrite_text(before.text, args.text)
        return _Plan(before, after, f"Overwrote {args.path} ({size}).")


class WriteExactly(WriteFile):
    """For text that was made from the file's own, whose line ends are therefore right."""

    verb = "Rewrite"

    def _plan(self, args: TextArguments, path: Path) -> _Plan:
        return replace(super()._plan(args, path), after=args.text)


class AppendFile(_WritesText[TextArguments]):
    name = "fs_append"
    description = "Add text to the end of a file, exactly as given. Creates a missing file."
    arguments = TextArguments
    verb = "Append to"

    def _plan(self, args: TextArguments, path: Path) -> _Plan:
        before = TextFile.read(path) if path.exists() else None
        after = append_text(before.text if before else "", args.text)
        return _Plan(before, after, f"Appended to {args.path}.")


class ReplaceText(_WritesText[ReplaceArguments]):
    name = "str_replace"
    description = "Replace text in a file. oldStr must fit exactly one place, unless replace_all."
    arguments = ReplaceArguments
    verb = "Edit"

    def touches(self, args: ReplaceArguments, context: ToolContext) -> list[Access]:
        # A miss shows the nearest lines, so a file that may not be read may not be edited.
        [write] = super().touches(args, context)
        return [write, Access("fs_read", write.resource, needs_allow=False)]

    def _plan(self, args: ReplaceArguments, path: Path) -> _Plan:
        before = TextFile.read(path)
        spliced = replace_text(before.text, args.old, args.new, everywhere=args.replace_all)
        first, *others = spliced.lines
        report = f"Edited {args.path} at line {first}"
        report += f" and {plural(len(others), 'other place')}." if others else "."
        if spliced.relaxed:
            report += " oldStr differed in whitespace; the file's own indentation was kept."
        return _Plan(before, spliced.text, report)


class DeleteFile(_ChangesFile[PathArguments]):
    name = "delete_file"
    description = "Delete one file. For a symlink, deletes the link."
    arguments = PathArguments
    verb = "Delete"

    def touches(self, args: PathArguments, context: ToolContext) -> list[Access]:
        return [replace(access, follows_links=False) for access in super().touches(args, context)]

    async def run(self, args: PathArguments, context: ToolContext) -> ToolOutput:
        path = absolute_path(args.path, context.root)
        if not path.is_symlink():
            if path.is_dir():
                raise ToolError(f"{args.path} is a folder. Use execute_bash to remove one.")
            self._require_seen(path)
        path.unlink()
        return ToolOutput(f"Deleted {args.path}.")
