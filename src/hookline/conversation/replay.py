"""A stored session as events, for showing it again."""

from collections.abc import Iterator

from msgspec import Struct

from hookline.agent.calls.validation import as_requested
from hookline.conversation.stored_sessions import sessions_of
from hookline.core.events import (
    Event,
    Notice,
    ReplyFinished,
    TextDelta,
    ToolFinished,
    UserMessage,
)
from hookline.core.messages import Message, Prompt, Reply, Text, ToolResult
from hookline.sessions.history import History
from hookline.workspace.workspace import Workspace


def recap_of(history: History) -> Iterator[Event]:
    """Yield the latest exchange, to remind the user where things stand."""
    typed = [m.parts[0] for m in history.messages if isinstance(m, Prompt) and m.source == "user"]
    if typed and isinstance(typed[-1], Text):
        yield UserMessage(typed[-1].text)
    if history.messages and isinstance(last := history.messages[-1], Reply):
        yield from (TextDelta(last.text), ReplyFinished(last))


class Replay(Struct, frozen=True):
    """A stored session, as the events that show it in a front end."""

    id: str
    agent: str
    events: list[Event]


def replay_of(workspace: Workspace, given: str) -> Replay:
    """Return a session from its last checkpoint on, in the latest fork that took its place."""
    store = sessions_of(workspace)
    line, listing = {store.path_of(given).stem}, store.listing()
    for session in sorted(listing, key=lambda session: session.time):
        if (session.origin == "compaction" or session.replaces_parent) and session.parent in line:
            line.add(session.id)
    log, found = store.open(next((session.id for session in listing if session.id in line), given))
    log.close()
    history = found.history
    summary = history.memory.summary
    lead = [Notice(f"Earlier, in summary:\n{summary}")] if summary else []
    messages = (*history.messages, *history.missing_results())
    return Replay(log.id, history.agent, [*lead, *(e for m in messages for e in _as_events(m))])


def _as_events(message: Message) -> Iterator[Event]:
    match message:
        case Prompt(parts=(Text(text), *_), source="user" | "steer"):
            yield UserMessage(text)
        case Reply():
            if message.text:
                yield TextDelta(message.text)
            yield from map(as_requested, message.calls)
        case ToolResult():
            yield ToolFinished(message)
