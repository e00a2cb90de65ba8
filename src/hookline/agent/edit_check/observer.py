"""Follows the files that a reply's calls change, and has them checked when the last call ends."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from hookline.agent.calls.call_context import CallEnvironment
from hookline.agent.calls.file_watch import real_file_of
from hookline.agent.calls.observers import CallObserver, FinishedCall
from hookline.agent.calls.validation import ValidCall
from hookline.agent.edit_check.checker import EditChecker
from hookline.agent.edit_check.command_watch import CommandWatch, texts_of
from hookline.agent.edit_check.report import Report
from hookline.agent.transcript import Transcript
from hookline.core.events import Notice
from hookline.core.file_states import FileStates
from hookline.core.files import real_path
from hookline.core.messages import Prompt, Text
from hookline.core.threads import in_thread
from hookline.core.tool import Capability
from hookline.kiro.settings.lsp import server_for
from hookline.tools.lsp.pool import LanguageServers

_MOST_RECENT_FILES = 10


class NewErrors(CallObserver):
    """Adds one message with the errors that are new after all the calls of a reply."""

    def __init__(
        self,
        servers: LanguageServers,
        environment: CallEnvironment,
        transcript: Transcript,
        get_states: Callable[[], FileStates],
        *,
        may_edit: bool,
    ) -> None:
        self._servers = servers
        self._environment = environment
        self._transcript = transcript
        self._get_states = get_states
        self._checker = EditChecker(servers, environment)
        self._commands = CommandWatch(servers.definitions)
        self._to_start = {each.language for each in servers.definitions if may_edit}
        """The languages whose server starts at the first read, to be ready for the first edit."""
        self._recent: list[Path] = []
        """The files that were used last, in which an edit of another file may cause errors."""
        self._before: dict[Path, str | None] = {}
        """The text that each file had before the latest call that writes it."""
        self._writing_command: ValidCall | None = None
        """The latest call of a command that may change files."""

    def before_reply(self) -> None:
        self._before.clear()
        self._checker.next_reply()

    async def before_call(self, valid: ValidCall) -> None:
        if paths := self._files_of(valid, "fs_write"):
            self._start_servers(paths)
            self._before |= await texts_of(paths)
        commands = [access for access in valid.accesses if access.capability == "shell"]
        policy = self._environment.policy
        if policy.may_write(commands):
            self._writing_command, states = valid, self._get_states()
            named = self._checker.checkable(map(real_path, policy.written_paths(commands)))
            await in_thread(lambda stop: self._commands.start(states, named, stop))

    async def inspect(self, finished: FinishedCall) -> None:
        valid, output = finished.valid, finished.output
        changes = {} if output.failed else self._edited_by(finished)
        if valid is self._writing_command:  # One that fails may have changed files too.
            states = self._get_states()
            found = await in_thread(lambda stop: self._commands.changes(states, stop))
            checkable = await in_thread(lambda stop: self._checker.checkable(stop.watching(found)))
            changes |= {path: found[path] for path in checkable}
        for path, earlier in changes.items():
            self._checker.add(path, earlier, has_syntax_note=bool(output.warning))
        read = [path for path in self._files_of(valid, "fs_read") if path.is_file()]
        self._start_first_servers(read)
        self._recent = list(dict.fromkeys([*changes, *read, *self._recent]))[:_MOST_RECENT_FILES]

    async def after_reply(self) -> None:
        self._tell(await self._checker.check(self._recent))

    def _edited_by(self, finished: FinishedCall) -> dict[Path, str | None]:
        """Return the earlier text of each file that a file tool has changed."""
        valid, shown = finished.valid, finished.output.change
        paths = self._files_of(valid, "fs_write")
        if valid.change and valid.change.moved_from:  # A file brings its errors along.
            return dict.fromkeys(paths, self._before.get(real_path(valid.change.moved_from), ""))
        if shown:  # Unlike the disk, it has the text that was unsaved in an editor.
            return dict.fromkeys(paths, shown.before or "")
        return {path: self._before.get(path) for path in paths}

    def _tell(self, report: Report) -> None:
        if text := report.for_model():
            text = self._environment.outputs.bound(text)
            self._transcript.add(Prompt((Text(text),), source="hookline"))
        if summary := report.for_user():
            self._environment.frontend.show(Notice(summary, "info"))

    def _start_first_servers(self, read: Iterable[Path]) -> None:
        """Start only one server for a language, since reading may pass through many projects."""
        for path in read:
            definition = server_for(self._servers.definitions, path, self._environment.root)
            if definition and definition.language in self._to_start:
                self._to_start.remove(definition.language)
                self._start_servers([path])

    def _start_servers(self, paths: Sequence[Path]) -> None:
        for server in filter(None, map(self._servers.for_file, paths)):
            server.start()

    def _files_of(self, valid: ValidCall, capability: Capability) -> list[Path]:
        named = (access for access in valid.accesses if access.capability == capability)
        return self._checker.checkable(map(real_file_of, named))
