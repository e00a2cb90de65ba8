"""Finds and picks a session among those of all folders."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from hookline.conversation.kiro_sessions import not_yet_copied
from hookline.conversation.stored_sessions import described, sessions_of
from hookline.core.files import short_path
from hookline.core.frontend import YES_OR_NO, Frontend, Question, options_from
from hookline.core.text import caseless, one_line
from hookline.sessions.search import excerpt_with
from hookline.sessions.store import Located, SessionStore
from hookline.workspace.workspace import Workspace

Match = tuple[Located, str]
"""A session, and the excerpt that matched if its title and folder did not."""

_SHORTEST_TEXT_SEARCH = 3


async def search(workspace: Workspace, query: str, frontend: Frontend) -> list[Match]:
    """Return the sessions that have every word of `query`, the latest used first."""
    store, matches = sessions_of(workspace), []
    sessions = (*store.listing_everywhere(), *not_yet_copied(store, workspace, frontend))
    for session in sorted(sessions, key=lambda session: session.updated, reverse=True):
        known = caseless(f"{session.name} {session.title} {session.cwd}")
        words = [word for word in caseless(query).split() if word not in known]
        if not words or session.id.startswith(query.lower()):
            matches.append((session, ""))
        elif len(query) >= _SHORTEST_TEXT_SEARCH and (
            excerpt := await asyncio.to_thread(excerpt_with, store.file_of(session), words)
        ):
            matches.append((session, excerpt))
    return matches


def row_of(store: SessionStore, session: Located, excerpt: str) -> str:
    folder = "" if store.is_ours(session) else f"  in {_folder(session)}"
    return described(session, 40) + folder + (f'  "{excerpt}"' if excerpt else "")


async def pick_anywhere(
    store: SessionStore, matches: Sequence[Match], frontend: Frontend, current: str = ""
) -> str | None:
    """Return the id of the session that the user picks, and confirms if it is another folder's."""
    rows = options_from(f"{row_of(store, *match)}  {match[0].id[:8]}" for match in matches)
    here = next((n for n, (session, _) in enumerate(matches) if session.id == current), None)
    index = await frontend.choose(Question("Resume which session?", rows, current=here))
    if index is None:
        return None
    session = matches[index][0]
    if not store.is_ours(session):
        details = (f"That session is from {_folder(session)}.",)
        question = Question("Go on with it in this folder?", YES_OR_NO, details)
        if await frontend.choose(question) != 0:
            return None
    return session.id


def _folder(session: Located) -> str:
    shown = one_line(short_path(Path(session.cwd), Path(os.devnull)))
    return shown if os.path.isdir(session.cwd) else f"{shown} (gone)"
