"""Asks a language server which errors some edits have added.

The server is asked about the files as they are, and then with their earlier texts in their place.
Nothing has to be asked before an edit, and what others change meanwhile is in both answers.
"""

import asyncio
import os
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hookline.tools.lsp.protocol import Diagnostic, ServerError, TextIndex
from hookline.tools.lsp.server import Server

_READ_FROM_DISK = ("rustc", "clippy")
"""These sources check the saved files, whatever text their server was given."""
_LINE_NUMBER = re.compile(r"\bline \d+|:\d+:\d+")


class CodeError(NamedTuple):
    """An error that a server has found. Rows and columns count from 1."""

    row: int
    column: int
    diagnostic: Diagnostic
    lines: tuple[str, str, str]
    """The text of its line, between the line above and the line below."""

    @property
    def kind(self) -> Hashable:
        """What stays the same when the error moves."""
        return self.diagnostic.code, _LINE_NUMBER.sub("", self.diagnostic.message)

    @property
    def is_from_disk(self) -> bool:
        return self.diagnostic.source in _READ_FROM_DISK

    def mentions(self, module: Path) -> bool:
        return module.stem in re.findall(r"[\w-]+", self.diagnostic.message)


_MATCHES: tuple[Callable[[CodeError], Hashable], ...] = (
    lambda error: (error.kind, error.lines),
    lambda error: (error.kind, error.lines[1]),
    lambda error: error.kind,
)


def errors_in(text: str, diagnostics: Iterable[Diagnostic]) -> list[CodeError]:
    """Return the errors among a text's diagnostics, from top to bottom."""
    found = sorted((each for each in diagnostics if each.is_error), key=lambda e: e.range.start)
    if not found:
        return []
    index, lines = TextIndex(text), ["", *(line.strip() for line in text.split("\n")), ""]
    errors = []
    for diagnostic in found:
        row, column = index.row_and_column(diagnostic.range.start)
        around = lines[row - 1], lines[row], lines[row + 1]
        errors.append(CodeError(row, column, diagnostic, around))
    return errors


def added(before: Sequence[CodeError], after: Sequence[CodeError]) -> list[CodeError]:
    """Return the errors in `after` that are left when each old error has accounted for one.

    The closest matches are made first, so that of two equal errors the new one is left.
    """
    for key in _MATCHES:
        before, after = _unmatched(before, after, key), _unmatched(after, before, key)
    return list(after)


def _unmatched(
    errors: Sequence[CodeError], others: Sequence[CodeError], key: Callable[[CodeError], Hashable]
) -> list[CodeError]:
    available = Counter(map(key, others))
    left = []
    for error in errors:
        available[key(error)] -= 1
        if available[key(error)] < 0:
            left.append(error)
    return left


class ErrorFinder:
    """Finds the new errors after each batch of one agent's edits."""

    def __init__(self) -> None:
        self._from_disk: dict[Path, list[CodeError]] = {}
        """The errors of the last check that no earlier text would bring back."""

    async def find(
        self, server: Server, now: Mapping[Path, str], earlier: Mapping[Path, str], seconds: float
    ) -> dict[Path, list[CodeError]]:
        """Return the new errors of each file in `now`. A file that is left out was not checked.

        `earlier` has the texts from before the edits. Raises `ServerError`.
        """
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        after = await server.diagnostics(list(now), seconds=seconds)
        errors = {path: errors_in(now[path], found) for path, found in after.items()}
        doubtful = [
            path
            for path in errors
            if earlier.get(path) != "" and not all(error.is_from_disk for error in errors[path])
        ]
        before = {}
        if doubtful:
            with suppress(ServerError):
                left = deadline - clock()
                before = await server.diagnostics(doubtful, texts=earlier, seconds=left)
        removed = [path for path in earlier if not os.path.exists(path)]
        new = {}
        for path in errors:
            if path in doubtful and path not in before:
                continue
            old = errors_in(earlier.get(path, now[path]), before.get(path, ()))
            # A server imports no file that is gone from the disk, even if it is given the text.
            old = [e for e in old if not (e.is_from_disk or any(map(e.mentions, removed)))]
            old += self._from_disk.get(path, [])
            new[path] = added(old, errors[path])
            self._from_disk[path] = [error for error in errors[path] if error.is_from_disk]
        return new
