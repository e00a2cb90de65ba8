"""`.kiroignore`: files that the agent may not read, in gitignore's syntax."""

import os
from pathlib import Path

from hookline.core.diagnostics import ConfigError, Place
from hookline.core.globs import IgnoreLine, ignore_lines
from hookline.kiro.homes import Homes
from hookline.kiro.nodes import read_source
from hookline.kiro.shapes import Sourced
from hookline.policy.path_patterns import folded

_Lines = list[tuple[int, IgnoreLine, Sourced]]
"""The strongest first: where the file's folder ends in a path, a line, and its own text."""


class KiroIgnore:
    """Reads each folder's file once, so make a new one to see changes."""

    def __init__(self, homes: Homes) -> None:
        self._root = os.path.join(homes.root, "")
        self._everywhere = homes.kiro / "settings/kiroignore"
        self._folders: dict[str, tuple[_Lines, Sourced | None]] = {}

    def line_for(self, path: str) -> Sourced | None:
        """The line that hides `path`, which is absolute and has no `..`."""
        if not folded(path).startswith(folded(self._root)):
            lines, _ = self._state_of("")
            subject = folded(path[1:])
            found = (
                text
                for _, line, text in lines
                if "/" not in text.rstrip("/") and line.covers(subject)
            )
            return next((text for text in found if not text.startswith("!")), None)
        lines, hidden_by = self._state_of(os.path.dirname(path))
        return hidden_by or (_verdict(lines, path, os.path.isdir(path)) if lines else None)

    def applies_in(self, folder: str) -> bool:
        is_inside = folded(os.path.join(folder, "")).startswith(folded(self._root))
        return any(self._state_of(folder if is_inside else ""))

    def first_line(self) -> Sourced | None:
        lines, _ = self._state_of(self._root[:-1] or "/")
        return next((text for _, line, text in reversed(lines) if not line.negated), None)

    def _state_of(self, folder: str) -> tuple[_Lines, Sourced | None]:
        if folder not in self._folders:
            if not folder:
                self._folders[folder] = _read(self._everywhere, len(self._root)), None
            else:
                is_root = len(folder) < len(self._root) or folder == self._root
                lines, hidden_by = self._state_of("" if is_root else os.path.dirname(folder))
                if not is_root:
                    hidden_by = hidden_by or _verdict(lines, folder, True)
                own = _read(Path(folder, ".kiroignore"), len(os.path.join(folder, "")))
                self._folders[folder] = own + lines, hidden_by
        return self._folders[folder]


def _verdict(lines: _Lines, path: str, is_folder: bool) -> Sourced | None:
    for start, line, text in lines:
        if line.fits(folded(path[start:]), is_folder=is_folder):
            return None if line.negated else text
    return None


def _read(path: Path, start: int) -> _Lines:
    if not os.path.lexists(path):
        return []
    try:
        texts = read_source(path).splitlines()
    except ConfigError as error:  # What it was meant to hide is unknown, so it hides everything.
        problem = error.diagnostics[0]
        return [(start, IgnoreLine("*"), Sourced(f"* ({problem.message})", problem.place))]
    lines = ignore_lines(map(folded, texts))
    return [
        (start, line, Sourced(texts[line.number - 1].strip(), Place(path, line.number)))
        for line in reversed(lines)
    ]
