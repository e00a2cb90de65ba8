"""A workspace's stored sessions: listing, choosing and deleting them."""

import time
from collections.abc import Iterator, Sequence

from hookline.core.errors import HooklineError
from hookline.core.events import (
    Frontend,
    Notice,
    Question,
    options_from,
)
from hookline.core.files import short_path
from hookline.core.text import one_line, plural
from hookline.sessions.log import SessionLog
from hookline.sessions.reader import Reloaded
from hookline.sessions.store import Listed, SessionStore
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace

__all__ = ["Listed", "described", "sessions_of"]

_OFFERED = 200
_ORIGINS = {"compaction": " (compacted)", "rewind": " (rewound)", "load": " (loaded)"}


def sessions_of(workspace: Workspace) -> SessionStore:
    homes = workspace.homes
    return SessionStore(homes.hookline / "sessions", homes.root, workspace.secrets)


def described(session: Listed) -> str:
    updated = time.strftime("%Y-%m-%d %H:%M", time.localtime(session.updated))
    title = one_line(session.title, 70) or "(no title)"
    if session.tangent:
        title += f" (tangent {one_line(session.tangent)})"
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
    labels = tuple(f"{described(each)}  {each.id[:8]}" for each in sessions[:_OFFERED])
    index = await frontend.choose(Question("Resume which session?", options_from(labels)))
    return None if index is None else sessions[index].id


def notice_of_damage(log: SessionLog, lines: Sequence[int]) -> Notice:
    return Notice(
        f"{short_path(log.path)}:{lines[0]}: Skipped {plural(len(lines), 'damaged record')}, the "
        "first on this line. The rest of the session is whole."
    )


def notices_on_resume(log: SessionLog, found: Reloaded, workspace: Workspace) -> Iterator[Notice]:
    yield Notice(f"Resumed {log.id}: {log.header.title}".rstrip(": "), "info")
    if log.header.cwd != str(workspace.homes.root):
        yield Notice(f"This session began in {log.header.cwd}, and goes on in the current folder.")
    if found.damaged_lines:
        yield notice_of_damage(log, found.damaged_lines)
    for result in found.history.missing_results():
        if result.status == "interrupted":
            yield Notice(f"A call of {result.name} has no result, and may have had effects.")
