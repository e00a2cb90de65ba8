"""Works out what a language server's `WorkspaceEdit` would make of each file. It writes nothing."""

import os
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hookline.core.errors import ToolError
from hookline.tools.code.locations import file_at
from hookline.tools.files.text_file import TextFile, is_mostly_crlf
from hookline.tools.lsp.protocol import Range, TextIndex


class TextEdit(Struct, frozen=True, rename="camel"):
    """The new text for one range of a file."""

    range: Range
    new_text: str


class _Document(Struct, frozen=True):
    uri: str


class DocumentChange(Struct, frozen=True, rename="camel"):
    """The edits of one file or, with a `kind`, an operation on a file or a folder."""

    kind: Literal["create", "rename", "delete"] | None = None
    text_document: _Document | None = None
    edits: list[TextEdit] = []
    uri: str = ""
    old_uri: str = ""
    new_uri: str = ""

    @property
    def path(self) -> Path:
        """The file or folder that it changes, by its old name if it moves."""
        uri = self.text_document.uri if self.text_document else self.uri or self.old_uri
        return _require_file(uri)


class WorkspaceEdit(Struct, frozen=True, rename="camel"):
    """A server's answer to a rename, in either of the protocol's two forms."""

    changes: dict[str, list[TextEdit]] | None = None
    document_changes: list[DocumentChange] | None = None

    @property
    def steps(self) -> list[DocumentChange]:
        return self.document_changes or [
            DocumentChange(text_document=_Document(uri), edits=edits)
            for uri, edits in (self.changes or {}).items()
        ]

    def files(self) -> set[Path]:
        """Return the existing files that it would change, move or delete."""
        return {file for step in self.steps for file in _files_in(step.path)}


class PlannedFile(Struct):
    """One file as the edit would leave it."""

    source: Path | None
    """Where it is now, or None if it is new."""
    original: TextFile
    path: Path | None
    """Where it would be, or None if it would be deleted."""
    text: str
    replaced: list[tuple[str, str]] = []
    """The old and the new text of each place that is edited."""


def planned_files(edit: WorkspaceEdit) -> list[PlannedFile]:
    """Return the files that would differ. Raises `ToolError` if the edit does not fit them."""
    files = []
    for path in sorted(edit.files()):
        if path.is_symlink():
            raise ToolError(f"{path.name} is a link, which a rename cannot move.")
        original = TextFile.read(path)
        files.append(PlannedFile(path, original, path, original.text))
    for step in edit.steps:
        _take(step, files)
    return [f for f in files if f.path != f.source or (f.path and f.text != f.original.text)]


def _take(step: DocumentChange, files: list[PlannedFile]) -> None:
    """Update `files` with one step. Each step sees them as those before it left them."""
    path = step.path
    reached = [file for file in files if file.path and file.path.is_relative_to(path)]
    if step.kind == "create":
        _require_free(path, files)
        files.append(PlannedFile(None, TextFile(""), path, ""))
        return
    if not reached or (step.kind is None and reached[0].path != path):
        raise ToolError(f"The server wants to change {path.name}, but there is no such file.")
    for file in reached:
        assert file.path
        if step.kind == "delete":
            file.path = None
        elif step.kind == "rename":
            target = _require_file(step.new_uri) / file.path.relative_to(path)
            _require_free(target, files)
            file.path = target
        else:
            _edit(file, step.edits)


def _edit(file: PlannedFile, edits: list[TextEdit]) -> None:
    """Apply edits whose ranges all refer to the text as it is now, keeping its line ends."""
    text, index = file.text, TextIndex(file.text)
    is_crlf = is_mostly_crlf(text)
    pieces, done, previous = [], 0, None
    for edit in sorted(edits, key=lambda edit: (edit.range.start, edit.range.end)):
        start, end = index.offset_of(edit.range.start), index.offset_of(edit.range.end)
        if edit == previous and start < end:  # A file in two projects may be edited once for each.
            continue
        if not done <= start <= end:
            assert file.path
            raise ToolError(f"The server's edits of {file.path.name} overlap.")
        new = edit.new_text.replace("\r\n", "\n")
        pieces += [text[done:start], new.replace("\n", "\r\n") if is_crlf else new]
        file.replaced.append((text[start:end], new))
        done, previous = end, edit
    file.text = "".join(pieces) + text[done:]


def _require_free(path: Path, files: list[PlannedFile]) -> None:
    is_vacated = any(file.source == path for file in files)
    if any(file.path == path for file in files) or (os.path.lexists(path) and not is_vacated):
        raise ToolError(f"The rename would replace {path.name}, which exists already.")


def _require_file(uri: str) -> Path:
    if path := file_at(uri):
        return path
    raise ToolError(f"The server wants to change {uri}, which is not a file.")


def _files_in(path: Path) -> list[Path]:
    if path.is_dir():
        return [inner for inner in path.rglob("*") if inner.is_symlink() or not inner.is_dir()]
    return [path] if path.exists() else []
