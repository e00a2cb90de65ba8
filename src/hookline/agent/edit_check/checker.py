"""Decides which changed files can be checked now, and asks their language servers."""

import asyncio
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from hookline.agent.edit_check.command_watch import texts_of
from hookline.agent.edit_check.report import Report
from hookline.core.file_states import FileState, states_of
from hookline.core.threads import in_thread
from hookline.core.tool import ToolContext
from hookline.kiro.settings.lsp import server_for
from hookline.tools.lsp.new_errors import ErrorFinder
from hookline.tools.lsp.pool import LanguageServers
from hookline.tools.lsp.protocol import ServerError
from hookline.tools.lsp.server import Server
from hookline.tools.syntax.notes import new_fault

ANSWER_SECONDS = 5.0
_MOST_CHANGED_FILES = 20


class _Unchecked(Struct):
    """A file whose changes have not been checked yet."""

    earlier: str | None
    """Its text before the first of them, or None if that is not known."""
    state: FileState | None = None
    """Its state after the last of them."""
    is_just_changed: bool = True
    has_syntax_note: bool = False
    awaits_server: bool = False
    """Whether its server was starting or busy at the last check."""


class EditChecker:
    """Keeps each changed file's earlier text until its server has given an answer in time."""

    def __init__(self, servers: LanguageServers, context: ToolContext) -> None:
        self._servers = servers
        self._context = context
        self._finder = ErrorFinder()
        self._files: dict[Path, _Unchecked] = {}

    def checkable(self, paths: Iterable[Path]) -> list[Path]:
        """Return the files of the workspace that a server takes and no rule hides."""
        root = self._context.root
        return [
            path
            for path in paths
            if path.is_relative_to(root)
            and server_for(self._servers.definitions, path, root)
            and not path.is_symlink()
            and not self._context.hidden_in(str(path.parent), [path.name])
        ]

    def add(self, path: Path, earlier: str | None, *, has_syntax_note: bool) -> None:
        """Note that a file has just been changed."""
        file = self._files.setdefault(path, _Unchecked(earlier))
        file.state, file.is_just_changed = _state_of(path), True
        file.has_syntax_note |= has_syntax_note

    def next_reply(self) -> None:
        """Forget the files that an undo or the user has changed since the last reply."""
        for path, file in list(self._files.items()):
            file.is_just_changed = file.has_syntax_note = False
            if _state_of(path) != file.state:
                del self._files[path]

    async def check(self, others: Sequence[Path]) -> Report:
        """Check the changed files, and the `others` that their changes may have broken."""
        report = Report(self._context.root, self._context.outputs.secrets)
        by_server: dict[Server, list[Path]] = {}
        for path in self.checkable(self._files):  # The rules may have changed meanwhile.
            self._files[path].state = _state_of(path)  # A hook may have formatted it.
            if server := self._servers.for_file(path):
                by_server.setdefault(server, []).append(path)
        checks = (self._check_with(*pair, others, report) for pair in by_server.items())
        await asyncio.gather(*checks)
        return report

    async def _check_with(
        self, server: Server, paths: Sequence[Path], others: Sequence[Path], report: Report
    ) -> None:
        just_changed = [path for path in paths if self._files[path].is_just_changed]
        if just_changed:
            server.stop_if_outdated()
            server.start()
        elif not any(self._files[path].awaits_server for path in paths):
            return  # A server that was late holds up only the replies that change its files.
        is_ready = server.is_ready and not server.is_busy
        for path in paths:
            self._files[path].awaits_server = not is_ready
        if is_ready:
            others = [path for path in self.checkable(others) if path not in self._files]
            others = [path for path in others if self._servers.for_file(path) is server]
            await self._compare(server, self._earlier_texts(paths, report), others, report)
        elif server.state == "missing":  # The user has been told, and the model cannot help it.
            self._forget(paths)
        elif server.state == "failed":
            report.not_checked(just_changed, server.problem)
        elif server.is_busy:
            report.not_checked(just_changed, f"{server.name} is busy indexing or checking.")
        else:
            report.not_checked(just_changed, f"{server.name} is still starting.")

    def _earlier_texts(self, paths: Sequence[Path], report: Report) -> dict[Path, str]:
        """Return the texts of the files that can be checked, and give up on the rest."""
        known = {path: text for path in paths if (text := self._files[path].earlier) is not None}
        unknown = [path for path in paths if path not in known]
        surplus = list(known)[_MOST_CHANGED_FILES:]
        report.not_checked(unknown, "The text from before the change is not known.")
        report.not_checked(surplus, f"Only {_MOST_CHANGED_FILES} files are checked at once.")
        self._forget([*unknown, *surplus])
        return {path: text for path, text in known.items() if path in self._files}

    async def _compare(
        self, server: Server, earlier: dict[Path, str], others: Sequence[Path], report: Report
    ) -> None:
        texts = await texts_of([*earlier, *others])
        # The note on a syntax error is enough, until the next edit lets the file be parsed again.
        for path in await in_thread(lambda _: self._still_broken(earlier, texts)):
            del earlier[path], texts[path]
        now = {path: text for path, text in texts.items() if text}
        late: Collection[Path] = ()
        if now and any(texts[path] != text for path, text in earlier.items()):
            try:
                found = await self._finder.find(server, now, earlier, ANSWER_SECONDS)
                reason = f"{server.name} gave no answer in time."
            except ServerError as error:
                found, reason = {}, str(error)
            report.errors |= {path: errors for path, errors in found.items() if errors}
            late = [path for path in now if path not in found]
            report.not_checked([path for path in late if path in earlier] or late, reason)
        self._forget(path for path in earlier if path not in late)

    def _still_broken(
        self, earlier: Mapping[Path, str], texts: Mapping[Path, str | None]
    ) -> list[Path]:
        noted = (path for path in earlier if self._files[path].has_syntax_note)
        return [path for path in noted if new_fault(path, earlier[path], texts[path] or "")]

    def _forget(self, paths: Iterable[Path]) -> None:
        for path in paths:
            del self._files[path]


def _state_of(path: Path) -> FileState | None:
    return states_of([str(path)]).get(str(path))
