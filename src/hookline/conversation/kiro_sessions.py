"""Offers the sessions that Kiro stored, and copies one into a session of Hookline's."""

from collections.abc import Callable, Iterator
from pathlib import Path

from hookline.core.errors import HooklineError
from hookline.core.events import Notice
from hookline.core.files import short_path
from hookline.core.frontend import Frontend
from hookline.core.text import plural
from hookline.sessions.kiro.draft import Draft
from hookline.sessions.kiro.files import read_file
from hookline.sessions.kiro.stores import KiroStores
from hookline.sessions.store import Located, SessionStore
from hookline.workspace.workspace import Workspace


def not_yet_copied(store: SessionStore, workspace: Workspace, frontend: Frontend) -> list[Located]:
    """Return those of Kiro's sessions in the workspace that Hookline has no copy of."""
    return [
        Located(each.id, each.title, each.origin, updated=each.updated, cwd=str(store.root))
        for each in _stores(workspace).listing(store.root, _warner(frontend))
        if not store.file_of(each).exists()
    ]


def advice_if_kiro_has_some(workspace: Workspace) -> str:
    """Say how to open Kiro's sessions, to a user who has none of Hookline's in this folder."""
    if not (found := _stores(workspace).listing(workspace.homes.root, lambda _: None)):
        return ""
    count = plural(len(found), "session")
    return f"\nKiro has {count} here. To go on in a copy: hookline chat --resume-picker"


def copy_from_kiro(
    given: str, agent: str, store: SessionStore, workspace: Workspace, frontend: Frontend
) -> None:
    """Store a copy of Kiro's session `given`, if there is one, under the same id.

    The copy names no model, so it gets the one that a new session would, with the same consent.
    """
    stores = _stores(workspace)
    id = stores.full_id(given, store.root)
    if draft := stores.read(id, _warner(frontend)):
        agent = workspace.agent(agent).name
        log = store.new(agent, "", draft.name, "load", id)
        log.create(map(log.line, draft.entries(agent, "")))
        log.close()
        copied = f"This is a copy of Kiro's session, with the agent {agent}. Kiro's is unchanged."
        for notice in (Notice(copied, "info"), *_notices(draft, "Kiro's session")):
            frontend.show(notice)


def saved_by_kiro(path: Path, workspace: Workspace, frontend: Frontend) -> Draft | None:
    """Return the conversation in a file of Kiro's, or None if the file is of another kind.

    If there is no such file, its name may be the id of a session that Kiro stored.
    """
    stores, stored = _stores(workspace), None
    if not path.exists():
        stored = stores.read(stores.full_id(path.name, workspace.homes.root), _warner(frontend))
    if not (draft := stored or read_file(path)):
        return None
    if draft.is_empty:
        raise HooklineError(
            f"{short_path(path)} is a file of Kiro's, but no message in it is intact."
        )
    for notice in _notices(draft, short_path(path)):
        frontend.show(notice)
    return draft


def _stores(workspace: Workspace) -> KiroStores:
    return KiroStores(workspace.homes.kiro, workspace.homes.user, workspace.environ)


def _warner(frontend: Frontend) -> Callable[[str], None]:
    return lambda text: frontend.show(Notice(text))


def _notices(draft: Draft, source: str) -> Iterator[Notice]:
    if draft.damaged:
        yield Notice(f"{source}: Skipped {plural(draft.damaged, 'damaged record')}.")
    if draft.unknown:
        yield Notice(f"{source}: Skipped {plural(draft.unknown, 'record')} of an unknown kind.")
    if draft.was_in_tangent:
        yield Notice(
            f"{source} was saved in a tangent, which /transcript shows. The main line goes on."
        )
