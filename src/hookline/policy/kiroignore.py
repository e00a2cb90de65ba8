"""Reads `.kiroignore` files, which use gitignore's syntax to hide files from the agent."""

import os
from functools import cached_property, lru_cache
from pathlib import Path

from hookline.core.diagnostics import ConfigError, Place
from hookline.core.git import project_root
from hookline.core.globs import IgnoreLine, ignore_lines
from hookline.kiro.homes import Homes
from hookline.kiro.syntax.nodes import read_source
from hookline.kiro.syntax.shapes import Sourced
from hookline.policy.path_patterns import folded

_Lines = list[tuple[int, IgnoreLine, Sourced]]
"""Ignore lines, with the highest precedence first.

Each entry holds the length of its folder's path prefix, the parsed line, and the source text.
"""


class KiroIgnore:
    """Applies the `.kiroignore` files from the repository's root down, and the global one.

    Each folder's file is read only once, so make a new instance to see changes.
    """

    def __init__(self, homes: Homes) -> None:
        self._workspace = str(homes.root)
        self._homes = homes
        self._folders: dict[str, tuple[_Lines, Sourced | None]] = {}

    def line_for(self, path: str) -> Sourced | None:
        """Return the line that hides `path`, if any. The path must be absolute and have no `..`."""
        folder = os.path.dirname(path)
        if not _is_within(folder, self._workspace) and (line := self._global_line_for(path)):
            return line
        if not _is_within(folder, self._top):
            return None
        lines, hidden_by = self._state_of(folder)
        return hidden_by or (_verdict(lines, path, os.path.isdir(path)) if lines else None)

    def applies_in(self, folder: str) -> bool:
        """Tell whether any line could hide something that is directly in `folder`."""
        if self._global_lines:
            return True
        return _is_within(folder, self._top) and any(self._state_of(folder))

    def first_line(self) -> Sourced | None:
        """Return some line that applies in the workspace, to cite when a path cannot be known."""
        lines, _ = self._state_of(self._workspace)
        return next((text for _, line, text in reversed(lines) if not line.negated), None)

    @cached_property
    def _top(self) -> str:
        return str(project_root(self._homes.root))

    @cached_property
    def _global_lines(self) -> _Lines:
        return _read(self._homes.kiro / "settings/kiroignore", self._workspace)

    def _global_line_for(self, path: str) -> Sourced | None:
        """Return the global line that hides a path outside the workspace, if any.

        Only the lines that name no folder can apply there.
        """
        for _, line, text in self._global_lines:
            if not line.negated and "/" not in text.rstrip("/") and line.covers(folded(path[1:])):
                return text
        return None

    def _state_of(self, folder: str) -> tuple[_Lines, Sourced | None]:
        """Return the lines that apply inside `folder`, and the line that hides it whole, if any."""
        if folder not in self._folders:
            lines: _Lines = []
            hidden_by = None
            parent = os.path.dirname(folder)
            if parent != folder and _is_within(parent, self._top):
                lines, hidden_by = self._state_of(parent)
                hidden_by = hidden_by or _verdict(lines, folder, True)
            if folded(folder) == folded(self._workspace):
                lines = lines + self._global_lines
            own = _read(Path(folder, ".kiroignore"), folder)
            self._folders[folder] = own + lines, hidden_by
        return self._folders[folder]


@lru_cache(maxsize=64)  # A search asks the same for each file of a folder.
def _is_within(folder: str, top: str) -> bool:
    return folded(os.path.join(folder, "")).startswith(folded(os.path.join(top, "")))


def _verdict(lines: _Lines, path: str, is_folder: bool) -> Sourced | None:
    """Return the first line that matches `path`, or None if none does or that line is negated."""
    for start, line, text in lines:
        if line.fits(folded(path[start:]), is_folder=is_folder):
            return None if line.negated else text
    return None


def _read(path: Path, folder: str) -> _Lines:
    """Return the lines of an ignore file whose patterns are relative to `folder`."""
    start = len(os.path.join(folder, ""))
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
