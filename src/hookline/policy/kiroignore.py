"""Reads `.kiroignore` files, which use gitignore's syntax to hide files from the agent."""

import os
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from hookline.core.diagnostics import ConfigError, Place
from hookline.core.git import project_root
from hookline.core.globs import IgnoreFile, IgnoreLine, ignore_lines
from hookline.kiro.homes import Homes
from hookline.kiro.syntax.nodes import read_source
from hookline.kiro.syntax.shapes import Sourced
from hookline.policy.path_patterns import folded


class _File(NamedTuple):
    """One ignore file that has lines."""

    start: int
    """The length of its folder's path, with the final slash."""
    patterns: IgnoreFile
    lines: list[tuple[IgnoreLine, Sourced]]
    """Each parsed line with its source text, the last line first."""


_Files = list[_File]
"""Ignore files, with the highest precedence first."""


class KiroIgnore:
    """Applies the `.kiroignore` files from the repository's root down, and the global one.

    Each folder's file is read only once, so make a new instance to see changes.
    """

    def __init__(self, homes: Homes) -> None:
        self._workspace = str(homes.root)
        self._homes = homes
        self._folders: dict[str, tuple[_Files, Sourced | None]] = {}

    def line_for(self, path: str) -> Sourced | None:
        """Return the line that hides `path`, if any. The path must be absolute and have no `..`."""
        folder = os.path.dirname(path)
        if not _is_within(folder, self._workspace) and (line := self._global_line_for(path)):
            return line
        if not _is_within(folder, self._top):
            return None
        files, hidden_by = self._state_of(folder)
        return hidden_by or _verdict(files, path)

    def applies_in(self, folder: str) -> bool:
        """Tell whether any line could hide something that is directly in `folder`."""
        if self._global_files:
            return True
        return _is_within(folder, self._top) and any(self._state_of(folder))

    def first_line(self) -> Sourced | None:
        """Return some line that applies in the workspace, to cite when a path cannot be known."""
        files, _ = self._state_of(self._workspace)
        return next((text for line, text in reversed(_lines_of(files)) if not line.negated), None)

    @cached_property
    def _top(self) -> str:
        return str(project_root(self._homes.root))

    @cached_property
    def _global_files(self) -> _Files:
        return _read(self._homes.kiro / "settings/kiroignore", self._workspace)

    def _global_line_for(self, path: str) -> Sourced | None:
        """Return the global line that hides a path outside the workspace, if any.

        Only the lines that name no folder can apply there.
        """
        for line, text in _lines_of(self._global_files):
            if not line.negated and "/" not in text.rstrip("/") and line.covers(folded(path[1:])):
                return text
        return None

    def _state_of(self, folder: str) -> tuple[_Files, Sourced | None]:
        """Return the files that apply inside `folder`, and the line that hides it whole, if any."""
        if folder not in self._folders:
            files: _Files = []
            hidden_by = None
            parent = os.path.dirname(folder)
            if parent != folder and _is_within(parent, self._top):
                files, hidden_by = self._state_of(parent)
                hidden_by = hidden_by or _verdict(files, folder, is_folder=True)
            if folded(folder) == folded(self._workspace):
                files = files + self._global_files
            own = _read(Path(folder, ".kiroignore"), folder)
            self._folders[folder] = own + files, hidden_by
        return self._folders[folder]


@lru_cache(maxsize=64)  # A search asks the same for each file of a folder.
def _is_within(folder: str, top: str) -> bool:
    return folded(os.path.join(folder, "")).startswith(folded(os.path.join(top, "")))


def _lines_of(files: _Files) -> list[tuple[IgnoreLine, Sourced]]:
    return [entry for file in files for entry in file.lines]


def _verdict(files: _Files, path: str, *, is_folder: bool = False) -> Sourced | None:
    """Return the first line that matches `path`, or None if none does or that line is negated.

    Unless the path is known to be a folder, the disk is asked, but only if a line may match.
    """
    for file in files:
        relative = folded(path[file.start :])
        if file.patterns.may_match(relative):
            is_folder = is_folder or os.path.isdir(path)
            for line, text in file.lines:
                if line.fits(relative, is_folder=is_folder):
                    return None if line.negated else text
    return None


def _read(path: Path, folder: str) -> _Files:
    """Return the ignore file whose patterns are relative to `folder`, if it has any."""
    start = len(os.path.join(folder, ""))
    if not os.path.lexists(path):
        return []
    try:
        texts = read_source(path).splitlines()
    except ConfigError as error:  # What it was meant to hide is unknown, so it hides everything.
        problem = error.diagnostics[0]
        line, text = IgnoreLine("*"), Sourced(f"* ({problem.message})", problem.place)
        return [_File(start, IgnoreFile([line]), [(line, text)])]
    lines = ignore_lines(map(folded, texts))
    sourced = [
        (line, Sourced(texts[line.number - 1].strip(), Place(path, line.number)))
        for line in reversed(lines)
    ]
    return [_File(start, IgnoreFile(lines), sourced)] if lines else []
