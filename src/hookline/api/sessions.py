"""A workspace's stored sessions: listing, choosing and deleting them."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from hookline.agent.arguments import decode_arguments
from hookline.api.options import Options
from hookline.api.workspace import Workspace
from hookline.core.errors import HooklineError, ToolError
from hookline.core.events import (
    Event,
    Frontend,
    Notice,
    Question,
    ReplyFinished,
    Said,
    TextDelta,
    ToolFinished,
    ToolRequested,
)
from hookline.core.files import short_path
from hookline.core.messages import Message, Prompt, Reply, Text, ToolCall, ToolResult
from hookline.core.text import Json, one_line, plural
from hookline.kiro.tool_names import TOOLS
from hookline.sessions.history import History
from hookline.sessions.log import SessionLog
from hookline.sessions.reader import Reloaded
from hookline.sessions.store import Listed, SessionStore

__all__ = ["Listed", "described", "sessions_of"]

_OFFERED = 200
_ORIGINS = {"compaction": " (compacted)", "rewind": " (rewound)", "load": " (loaded)"}


def sessions_of(workspace: Workspace) -> SessionStore:
    homes = workspace.homes
    return SessionStore(homes.hookline / "sessions", homes.root, workspace.secrets)


def described(session: Listed) -> str:
    updated = time.strftime("%Y-%m-%d %H:%M", time.localtime(session.updated))
    title = one_line(session.title, 70) or "(no title)"
    return f"{updated}  {title}{_ORIGINS.get(session.origin or '', '')}"


async def session_to_resume(
    store: SessionStore, options: Options, frontend: Frontend
) -> str | None:
    if options.resume_id is not None:
        return options.resume_id
    if options.resume_picker and not frontend.can_ask:
        raise HooklineError(
            "--resume-picker needs a terminal. Use --list-sessions and --resume-id."
        )
    if not options.resume and not options.resume_picker:
        return None
    if not (sessions := store.listing()):
        frontend.show(Notice("This folder has no session yet, so a new one starts.", "info"))
        return None
    if options.resume_picker:
        return await pick(sessions, frontend)
    if sessions[0].origin == "unknown":
        raise HooklineError(
            f"The first line of the newest session, {sessions[0].id}, is damaged, so its folder is "
            "unknown. Choose one with --resume-id; see --list-sessions."
        )
    return sessions[0].id


async def pick(sessions: Sequence[Listed], frontend: Frontend) -> str | None:
    labels = tuple(map(described, sessions[:_OFFERED]))
    index = await frontend.choose(Question("Resume which session?", labels))
    return None if index is None else sessions[index].id


def notices_on_resume(log: SessionLog, found: Reloaded, workspace: Workspace) -> Iterator[Notice]:
    yield Notice(f"Resumed {log.id}: {log.header.title}".rstrip(": "), "info")
    if log.header.cwd != str(workspace.homes.root):
        yield Notice(f"This session began in {log.header.cwd}, and goes on in the current folder.")
    if damaged := found.damaged_lines:
        yield Notice(
            f"{short_path(log.path)}:{damaged[0]}: Skipped {plural(len(damaged), 'damaged record')}"
            ", the first on this line. The rest of the session is whole."
        )
    for result in found.history.missing_results():
        if result.status == "interrupted":
            yield Notice(f"A call of {result.name} has no result, and may have had effects.")


def recap_of(history: History) -> Iterator[Event]:
    """The latest exchange, to remind the user where things stand."""
    typed = [m.parts[0] for m in history.messages if isinstance(m, Prompt) and m.source == "user"]
    if typed and isinstance(typed[-1], Text):
        yield Said(typed[-1].text)
    if history.messages and isinstance(last := history.messages[-1], Reply):
        yield from (TextDelta(last.text), ReplyFinished(last))


class Past(Struct, frozen=True):
    id: str
    agent: str
    events: list[Event]


def past_of(workspace: Workspace, given: str) -> Past:
    """A session as events, from its last checkpoint on. If it has been forked, the latest fork."""
    store = sessions_of(workspace)
    line, listing = {store.path_of(given).stem}, store.listing()
    for session in sorted(listing, key=lambda session: session.time):
        if session.origin == "compaction" and session.parent in line:
            line.add(session.id)
    log, found = store.open(next((session.id for session in listing if session.id in line), given))
    log.close()
    history = found.history
    summary = [Notice(f"Earlier, in summary:\n{history.memory.summary}")] * bool(
        history.memory.summary
    )
    messages = (*history.messages, *history.missing_results())
    return Past(log.id, history.agent, [*summary, *(e for m in messages for e in _as_events(m))])


def _as_events(message: Message) -> Iterator[Event]:
    match message:
        case Prompt(parts=(Text(text), *_), source="user" | "steer"):
            yield Said(text)
        case Reply():
            yield from [TextDelta(message.text)] * bool(message.text)
            yield from map(_as_requested, message.calls)
        case ToolResult():
            yield ToolFinished(message)


def _as_requested(call: ToolCall) -> ToolRequested:
    """The log has neither the title nor the diff that were shown at the time."""
    arguments: Json = {}
    with suppress(ToolError):
        arguments = decode_arguments(call.arguments)
    subject = next((value for value in arguments.values() if isinstance(value, str)), "")
    capability = TOOLS[call.name].capability if call.name in TOOLS else None
    title = one_line(f"{call.name} {subject}")
    return ToolRequested(call.id, call.name, title, arguments, capability)
