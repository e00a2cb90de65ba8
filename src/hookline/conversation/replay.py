"""A stored session as events, for showing it again."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookline.agent.calls.validation import as_requested
from hookline.conversation.stored_sessions import sessions_of
from hookline.core.errors import HooklineError, ToolError
from hookline.core.events import (
    Event,
    Notice,
    ReasoningDelta,
    ReplyFinished,
    TextDelta,
    TodosChanged,
    ToolFinished,
    ToolRequested,
    UserMessage,
)
from hookline.core.files import short_path
from hookline.core.messages import Prompt, Reasoning, Reply, Text, ToolCall, ToolResult
from hookline.core.snapshot import ChangedFile, Snapshot, Version
from hookline.core.tool import Change
from hookline.sessions.history import History
from hookline.sessions.log import SessionLog
from hookline.sessions.records import Checkpoint, Entry, Withdrawn
from hookline.sessions.turns import lines_across_forks
from hookline.snapshots.blobs import Blobs
from hookline.tools.files.text_file import TextFile
from hookline.workspace.workspace import Workspace


def recap_of(history: History) -> Iterator[Event]:
    """Yield the latest exchange, to remind the user where things stand."""
    typed = [m.parts[0] for m in history.messages if isinstance(m, Prompt) and m.source == "user"]
    if typed and isinstance(typed[-1], Text):
        yield UserMessage(typed[-1].text)
    if history.messages and isinstance(last := history.messages[-1], Reply):
        yield from (TextDelta(last.text), ReplyFinished(last))


class Replay(Struct, frozen=True):
    """A stored session, with the events that show it in a front end."""

    id: str
    title: str
    agent: str
    model: str
    events: list[Event]


def history_of(
    workspace: Workspace, log: SessionLog, unrecorded: Sequence[Entry] = ()
) -> list[Event]:
    """Return all that an open session has shown, with a note wherever its context was cut."""
    try:
        lines = lines_across_forks(log.path) if log.exists else []
    except OSError as error:
        raise HooklineError(f"Cannot read {short_path(log.path)}: {error.strerror}.") from None
    player = _Player(workspace, log)
    for entry in (*(line.entry for line in lines if line.entry), *unrecorded):
        if isinstance(entry, Checkpoint) and player.events:
            done = "cleared" if entry.cause == "clear" else "summarised"
            player.events.append(Notice(f"· The history was {done} here.", "info"))
        player.play(entry)
        if isinstance(entry, Reply):
            player.events.append(ReplyFinished(entry))
    return player.events


def replay_of(workspace: Workspace, given: str, *, with_events: bool = True) -> Replay:
    """Return a session from its start, in the latest fork that took its place."""
    store = sessions_of(workspace)
    line, listing = {store.path_of(given).stem}, store.listing()
    for session in sorted(listing, key=lambda session: session.time):
        if (session.origin == "compaction" or session.replaces_parent) and session.parent in line:
            line.add(session.id)
    log, found = store.open(next((session.id for session in listing if session.id in line), given))
    log.close()
    history, player = found.history, _Player(workspace, log)
    if with_events:
        entries = (each.entry for each in lines_across_forks(log.path) if each.entry)
        for entry in (*entries, *history.missing_results()):
            player.play(entry)
    return Replay(
        log.id,
        store.name_of(log.id) or log.header.title,
        history.agent,
        history.model,
        player.events,
    )


class _Player:
    """Turns a log's records into the events that a front end was shown when they were written."""

    def __init__(self, workspace: Workspace, log: SessionLog) -> None:
        self.events: list[Event] = []
        self._root = Path(sessions_of(workspace).folder_of(log.header))
        self._secrets = workspace.secrets
        self._blobs = Blobs(log.outputs_folder)
        self._latest_prompt: int | None = None
        self._calls: dict[str, ToolCall] = {}
        self._steps: dict[str, Snapshot] = {}
        """The changes made since the latest reply. A later record with the same id replaces one."""

    def play(self, entry: Entry) -> None:
        match entry:
            case Prompt(parts=(Text(text), *attached), source="user" | "steer"):
                if entry.source == "user":
                    self._latest_prompt = len(self.events)
                self.events.append(UserMessage(text, tuple(attached)))
            case Withdrawn() if self._latest_prompt is not None:
                del self.events[self._latest_prompt :]
                self._latest_prompt = None
            case Reply():
                thoughts = (part.text for part in entry.parts if isinstance(part, Reasoning))
                self.events += map(ReasoningDelta, filter(None, thoughts))
                self.events += [TextDelta(entry.text)] if entry.text else []
                self._calls, self._steps = {call.id: call for call in entry.calls}, {}
                self._latest_prompt = None
            case Snapshot():
                self._steps[entry.id] = entry
            case ToolResult() if call := self._calls.pop(entry.call_id, None):
                self.events += self._call_events(call, entry)
            case TodosChanged():
                self.events.append(entry)
            case Checkpoint() if not self.events:  # The session that it continues was deleted.
                if summary := entry.memory.summary:
                    self.events.append(Notice(f"Earlier, in summary:\n{summary}"))
                for message in entry.tail:
                    self.play(message)

    def _call_events(self, call: ToolCall, result: ToolResult) -> Iterator[Event]:
        """Yield a call and its result. If it changed several files, each gets a nested call."""
        request = as_requested(replace(call, name=result.tool or result.name))
        paths = tuple(self._root / Path(name).expanduser() for name in result.read + result.changed)
        yield replace(request, name=call.name, title=result.title or request.title, paths=paths)
        steps = (step for step in self._steps.values() if step.calls == (call.id,))
        changes = self._changes([file for step in steps for file in step.files])
        for number, change in enumerate(changes if len(changes) > 1 else (), 1):
            id, title = f"{call.id}.{number}", f"Edit {short_path(change.path, self._root)}"
            yield ToolRequested(id, "fs_write", title, {}, "fs_write", paths=(change.path,))
            yield ToolFinished(ToolResult(id, "fs_write", "ok", ""), change)
        yield ToolFinished(result, changes[0] if len(changes) == 1 else None)

    def _changes(self, files: Sequence[ChangedFile]) -> list[Change]:
        """Return the edits of those text files whose copies are still stored."""
        changes = []
        for file in files:
            path = self._root / file.path
            with suppress(ToolError):
                if file.after:
                    texts = (self._text(path, side) for side in (file.before, file.after))
                    changes.append(Change(path, next(texts), next(texts)).masked(self._secrets))
        return changes

    def _text(self, path: Path, version: Version | None) -> str | None:
        if version is None:
            return None
        if version.is_link or (data := self._blobs.get(version.blob or "")) is None:
            raise ToolError(f"There is no copy of {path.name}.")
        return TextFile.decode(path, data).text
