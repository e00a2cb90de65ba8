"""Implements `hookline chat --list-sessions` and `--delete-session`."""

import json
from datetime import UTC, datetime

from hookline.conversation.stored_sessions import Listed, advice_if_none, described, sessions_of
from hookline.core.text import Json
from hookline.frontends.output import print_err, print_out
from hookline.workspace.workspace import Workspace


def print_sessions(*, as_json: bool) -> None:
    workspace = Workspace()
    sessions = sessions_of(workspace).listing()
    if as_json:
        print_out(json.dumps(list(map(_fields, sessions)), indent=2))
    elif sessions:
        print_out("\n".join(f"{session.id}  {described(session)}" for session in sessions))
    else:
        print_err(f"This folder has no session.{advice_if_none(workspace)}")


def delete_session(session_id: str) -> None:
    print_out(f"Deleted the session {sessions_of(Workspace()).delete(session_id)}.")


def _fields(session: Listed) -> Json:
    return {
        "id": session.id,
        "title": session.title,
        "name": session.name or None,
        "origin": session.origin,
        "parent": session.parent,
        "created": session.time,
        "updated": datetime.fromtimestamp(session.updated, UTC).isoformat(timespec="milliseconds"),
    }
