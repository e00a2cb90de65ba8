"""The tools that change files. Each describes its change, and the call's context applies it."""

import errno
import os
from abc import abstractmethod
from typing import Annotated, TypeVar

from msgspec import Meta, field
from msgspec.structs import replace

from hookline.core.errors import ToolError
from hookline.core.files import absolute_path
from hookline.core.text import plural
from hookline.core.tool import Access, Arguments, Edited, EditTool, FileChange, ToolContext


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


class _ChangesFile(EditTool[P]):
    """The base of the tools whose `path` argument names the file that they change."""

    verb: str

    def title(self, args: P) -> str:
        return f"{self.verb} {args.path}"

    def touches(self, args: P, context: ToolContext) -> list[Access]:
        return [Access("fs_write", str(absolute_path(args.path, context.root)))]


class _WritesText(_ChangesFile[P]):
    """The base of the tools that work out a file's new text from its current one."""

    discards_content = False

    @abstractmethod
    def _edit(self, args: P, before: str | None) -> Edited: ...

    def change(self, args: P, context: ToolContext) -> FileChange:
        def edit(before: str | None) -> Edited:
            if args.path.endswith("/"):
                raise ToolError(f"{args.path} names a folder. Give the path of a file.")
            return self._edit(args, before)

        return FileChange(absolute_path(args.path, context.root), edit, self.discards_content)


class WriteFile(_WritesText[TextArguments]):
    """Creates a file, or replaces its content and keeps its line ends."""

    name = "fs_write"
    description = "Create a file and its folders, or overwrite it. To edit, use str_replace."
    arguments = TextArguments
    verb = "Write"
    discards_content = True

    def _edit(self, args: TextArguments, before: str | None) -> Edited:
        size = plural(len(args.text.splitlines()), "line")
        if before is None:
            return Edited(args.text, f"Created {args.path} ({size}).")
        return Edited(self._new_text(before, args.text), f"Overwrote {args.path} ({size}).")

    def _new_text(self, before: str, text: str) -> str:
        from hookline.tools.files.splice import overwrite_text

        return overwrite_text(before, text)


class WriteExactly(WriteFile):
    """Writes text that a tool made from the file's `original`, so its line ends are right."""

    verb = "Rewrite"
    discards_content = False

    def __init__(self, original: str) -> None:
        self._original = original

    def change(self, args: TextArguments, context: ToolContext) -> FileChange:
        return replace(super().change(args, context), made_from=self._original)

    def _new_text(self, before: str, text: str) -> str:
        return text


class AppendFile(_WritesText[TextArguments]):
    """Adds text to the end of a file."""

    name = "fs_append"
    description = "Append exact text to a file, creating it if missing."
    arguments = TextArguments
    verb = "Append to"

    def change(self, args: TextArguments, context: ToolContext) -> FileChange:
        return replace(super().change(args, context), appends=True)

    def _edit(self, args: TextArguments, before: str | None) -> Edited:
        from hookline.tools.files.splice import append_text

        return Edited(append_text(before or "", args.text), f"Appended to {args.path}.")


class ReplaceText(_WritesText[ReplaceArguments]):
    """Replaces one piece of a file's text, or every occurrence of it."""

    name = "str_replace"
    description = "Replace oldStr, which must be unique unless replace_all."
    arguments = ReplaceArguments
    verb = "Edit"

    def touches(self, args: ReplaceArguments, context: ToolContext) -> list[Access]:
        # A miss shows the nearest lines, so a file that may not be read may not be edited.
        [write] = super().touches(args, context)
        return [write, Access("fs_read", write.resource, needs_allow=False)]

    def _edit(self, args: ReplaceArguments, before: str | None) -> Edited:
        from hookline.tools.files.splice import replace_text

        if before is None:
            raise ToolError(f"{args.path}: {os.strerror(errno.ENOENT)}.")
        spliced = replace_text(before, args.old, args.new, everywhere=args.replace_all)
        first, *others = spliced.lines
        report = f"Edited {args.path} at line {first}"
        report += f" and {plural(len(others), 'other place')}." if others else "."
        if spliced.relaxed:
            report += " oldStr differed in whitespace; the file's own indentation was kept."
        if spliced.look_alike:
            report += f" oldStr only looked like the file's text: {spliced.look_alike}."
        return Edited(spliced.text, report)


class DeleteFile(_ChangesFile[PathArguments]):
    """Deletes a file or a link, but never a folder."""

    name = "delete_file"
    description = "Delete a file, or a symlink itself."
    arguments = PathArguments
    verb = "Delete"

    def touches(self, args: PathArguments, context: ToolContext) -> list[Access]:
        return [replace(access, follows_links=False) for access in super().touches(args, context)]

    def change(self, args: PathArguments, context: ToolContext) -> FileChange:
        return FileChange(absolute_path(args.path, context.root), None, discards_content=True)
