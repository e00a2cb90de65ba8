"""Lists a workspace's stored sessions, chooses one to resume, and words the notices on it."""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from hookline.core.errors import HooklineError
from hookline.core.events import Notice
from hookline.core.files import short_path
from hookline.core.frontend import Frontend, Question, options_from
from hookline.core.text import one_line, plural
from hookline.sessions.log import SessionLog
from hookline.sessions.reader import Reloaded
from hookline.sessions.store import Listed, SessionStore
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace

__all__ = ["Listed", "advice_if_none", "described", "sessions_of"]

_OFFERED = 200
_GONE_FOLDERS_NAMED = 3
_ORIGINS = {"compaction": " (compacted)", "rewind": " (rewound)", "load": " (loaded)"}


def sessions_of(workspace: Workspace) -> SessionStore:
    homes = workspace.homes
    return SessionStore(homes.hookline / "sessions", homes.root, workspace.secrets)


def described(session: Listed, width: int = 70) -> str:
    updated = time.strftime("%Y-%m-%d %H:%M", time.localtime(session.updated))
    name = f"[{session.name}] " if session.name else ""
    title = one_line(name + session.title, max(width, len(name))) or "(no title)"
    if session.tangent:
        title += f" (tangent {one_line(session.tangent)})"
    owner = "(Kiro) " if session.origin == "kiro" else ""
    return f"{updated}  {owner}{title}{_ORIGINS.get(session.origin or '', '')}"


def resumable(workspace: Workspace, frontend: Frontend) -> list[Listed]:
    """Return the workspace's sessions, and those of Kiro's that have no copy, the newest first."""
    from hookline.conversation.kiro_sessions import not_yet_copied

    store = sessions_of(workspace)
    sessions = (*store.listing(), *not_yet_copied(store, workspace, frontend))
    return sorted(sessions, key=lambda session: session.updated, reverse=True)


def advice_if_none(workspace: Workspace) -> str:
    """Say where the sessions may be that a user expected to find in this folder."""
    from hookline.conversation.kiro_sessions import advice_if_kiro_has_some

    return advice_if_kiro_has_some(workspace) + _advice_if_renamed(sessions_of(workspace))


def _advice_if_renamed(store: SessionStore) -> str:
    """Say how to get back the sessions of folders that are gone, since this may be one of them."""
    newest = {Path(session.cwd): session for session in reversed(store.listing_everywhere())}
    root = store.root

    def likelihood(folder: Path) -> tuple[bool, bool, float]:
        return folder.name == root.name, folder.parent == root.parent, newest[folder].updated

    gone = [folder for folder in newest if not os.path.lexists(folder)]
    rows = "".join(
        f"\n  /sessions adopt {folder}"
        for folder in sorted(gone, key=likelihood, reverse=True)[:_GONE_FOLDERS_NAMED]
    )
    return rows and f"\nIf this folder was renamed, bring its sessions along in a chat:{rows}"


async def session_to_resume(
    workspace: Workspace, options: Options, frontend: Frontend
) -> str | None:
    store = sessions_of(workspace)
    if options.resume_id is not None:
        return options.resume_id
    if options.sessions:
        from hookline.conversation.session_search import pick_anywhere, search

        if not frontend.can_ask:
            raise HooklineError("--sessions needs a terminal. Give /sessions as the input instead.")
        matches = await search(workspace, "", frontend)
        return await pick_anywhere(store, matches, frontend) if matches else None
    if options.resume_picker and not frontend.can_ask:
        raise HooklineError(
            "--resume-picker needs a terminal. Use --list-sessions and --resume-id."
        )
    if not options.resume and not options.resume_picker:
        return None
    sessions = resumable(workspace, frontend) if options.resume_picker else store.listing()
    if not sessions:
        advice = advice_if_none(workspace)
        text = f"This folder has no session yet, so a new one starts.{advice}"
        frontend.show(Notice(text, "warning" if advice else "info"))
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


def adopt(store: SessionStore, given: str) -> str:
    """Make the sessions of a folder that was renamed this workspace's too, and say so."""
    if not given:
        return _advice_if_renamed(store).strip() or "No session is from a folder that is gone."
    folder = os.path.normpath(store.root / os.path.expanduser(given))
    if os.path.lexists(folder):
        raise HooklineError(f"{folder} still exists, so it keeps its sessions. See /sessions.")
    if not (count := store.adopt(folder)):
        raise HooklineError(f"No session is from {folder}.{_advice_if_renamed(store)}")
    return f"This folder now has the {plural(count, 'session')} of {folder}. See /chat resume."


def notice_of_damage(log: SessionLog, lines: Sequence[int]) -> Notice:
    return Notice(
        f"{short_path(log.path)}:{lines[0]}: Skipped {plural(len(lines), 'damaged record')}, the "
        "first on this line. The rest of the session is whole."
    )


def notices_on_resume(log: SessionLog, found: Reloaded, workspace: Workspace) -> Iterator[Notice]:
    store = sessions_of(workspace)
    title = store.name_of(log.id) or log.header.title
    yield Notice(f"Resumed {log.id}: {title}".rstrip(": "), "info")
    if (folder := store.folder_of(log.header)) != str(store.root):
        yield Notice(f"This session began in {log.header.cwd}, and goes on in the current folder.")
        if not os.path.lexists(folder):
            advice = f"If it was renamed to this one, use: /sessions adopt {folder}"
            yield Notice(f"That folder is gone. {advice}", "info")
    if found.damaged_lines:
        yield notice_of_damage(log, found.damaged_lines)
    for result in found.history.missing_results():
        if result.status == "interrupted":
            yield Notice(f"A call of {result.name} has no result, and may have had effects.")
