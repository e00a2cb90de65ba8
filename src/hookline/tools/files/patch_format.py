"""Parses the patch format that GPT models are trained on, which starts with `*** Begin Patch`."""

import re
from typing import Literal, cast

from msgspec import Struct

from hookline.core.errors import ToolError
from hookline.core.text import one_line

Action = Literal["Add", "Update", "Delete"]

_HEADER = re.compile(r"\*\*\* (Add|Update|Delete) File:\s*(\S.*)")
_MOVE = re.compile(r"\*\*\* Move to:\s*(\S.*)")
_LINE_NUMBERS = re.compile(r"@@ -(\d{1,15})(,\d+)? \+\d+(,\d+)? @@")
_HEADERS = "'*** Add File: PATH', '*** Update File: PATH' or '*** Delete File: PATH'"


class Hunk(Struct):
    """One run of changed lines, with the context by which its place is found."""

    anchors: list[str] = []
    """The lines that come somewhere before it, in order, such as a class and then a method."""
    lines: list[str] = []
    """Each starts with a space if it is context, and otherwise with `-` or `+`."""
    is_at_end: bool = False
    line_number: int | None = None
    """The old line that its header names, if that is written as in a unified diff."""

    @property
    def old(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "+"]

    @property
    def new(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "-"]


class FilePatch(Struct):
    """What a patch does to one file."""

    action: Action
    path: str
    text: str = ""
    """The content of a file that is added."""
    hunks: list[Hunk] = []
    move_to: str | None = None


def _inner_lines(patch: str) -> list[str]:
    """Return the lines between the patch's opening and closing markers."""
    lines = re.split(r"\r?\n", patch.removeprefix("\ufeff").strip())
    opening = rf"(?:apply_patch\s*)?<<\s*(['\"]?){re.escape(lines[-1])}\1"
    if len(lines) > 2 and re.fullmatch(opening, lines[0]):
        lines = lines[1:-1]  # Some models wrap the argument itself in a here-document.
    if lines[0].strip() != "*** Begin Patch":
        raise ToolError("The first line of a patch must be '*** Begin Patch'.")
    if lines[-1].strip() != "*** End Patch":
        raise ToolError("The last line of a patch must be '*** End Patch'. Was it cut off?")
    return lines[1:-1]


def parse_patch(patch: str) -> list[FilePatch]:
    """Return the patch's files in order. Raises `ToolError` if it is malformed or cut off."""
    sections: list[tuple[FilePatch, list[tuple[int, str]]]] = []
    for number, line in enumerate(_inner_lines(patch), 2):
        may_be_context = bool(sections) and sections[-1][0].action == "Update"
        if header := _HEADER.fullmatch(line.rstrip() if may_be_context else line.strip()):
            sections.append((FilePatch(cast(Action, header[1]), header[2]), []))
        elif sections and sections[-1][0].action != "Delete":
            sections[-1][1].append((number, line))
        elif line.strip():
            raise _malformed(number, line, f"Expected {_HEADERS}.")
    if not sections:
        raise ToolError(f"The patch names no file. Start each with {_HEADERS}.")

    for file, body in sections:
        endings = ("", "*** End of File") if file.action == "Add" else ("",)
        while body and body[-1][1] in endings:
            body.pop()
        if file.action == "Add":
            file.text = "".join(_added_line(number, line) for number, line in body)
        elif file.action == "Update":
            _read_update(file, body)
        if "\0" in f"{file.path}{file.move_to}":
            raise ToolError("A path cannot hold a NUL character.")
    return [file for file, _ in sections]


def _added_line(number: int, line: str) -> str:
    if line and line[0] != "+":
        raise _malformed(number, line, "Each line of a new file must start with '+'.")
    return line[1:] + "\n"


def _read_update(file: FilePatch, body: list[tuple[int, str]]) -> None:
    if body and (move := _MOVE.fullmatch(body[0][1].rstrip())):
        file.move_to, body = move[1], body[1:]
    hunks = [Hunk()]
    for number, line in body:
        hunk = hunks[-1]
        if line.startswith("@@"):
            if hunk.lines:
                hunks.append(Hunk())
            anchor = line[2:].removesuffix("@@").removeprefix(" ")
            if numbers := _LINE_NUMBERS.match(line):
                hunks[-1].line_number = int(numbers[1])
            elif anchor.strip():
                hunks[-1].anchors.append(anchor)
        elif line.rstrip() == "*** End of File":
            hunk.is_at_end = True
            hunks.append(Hunk())
        elif line.startswith((" ", "-", "+")):
            hunk.lines.append(line)
        elif not line:
            hunk.lines += [" "] if hunk.lines else []
        elif line != r"\ No newline at end of file":
            raise _malformed(number, line, "Each line of a hunk must start with ' ', '-' or '+'.")
    file.hunks = [hunk for hunk in hunks if hunk.lines]
    if not file.hunks and not file.move_to:
        raise ToolError(f"The patch updates {file.path}, but has no lines for it.")


def _malformed(number: int, line: str, expected: str) -> ToolError:
    return ToolError(f"Line {number} of the patch is '{one_line(line)}'. {expected}")
