"""Implements `/chat`, `/clear`, `/compact`, `/rename`, `/session-id` and `/transcript`."""

import os
import shlex
from pathlib import Path

from hookline.conversation.conversation import Conversation
from hookline.conversation.exports import Form, exported, load
from hookline.conversation.stored_sessions import described, pick, resumable
from hookline.core.errors import HooklineError
from hookline.core.events import Outcome
from hookline.core.files import absolute_path, real_path, short_path, write_atomically
from hookline.core.text import first_words, unquoted

_FORCE = ("-f", "--force")
_FORMS: dict[str, Form] = {"--json": "json", "--plain": "plain"}


async def chat_command(conversation: Conversation, arguments: str) -> Outcome | str:
    verb, rest = first_words(arguments)
    if verb == "new":
        await conversation.session_switch.start_new()
        return await conversation.send(rest) if rest else "A new session has begun."
    verbs = {"": resume, "resume": resume, "save": save_command, "load": load_command}
    verbs["rename"] = rename_command
    if verb not in verbs:
        raise HooklineError(
            "Use /chat with new, resume [NAME or ID], rename NAME, save [-f] PATH or load PATH."
        )
    return await verbs[verb](conversation, rest)


async def resume(conversation: Conversation, given: str) -> str:
    store, given = conversation.sessions, unquoted(given)
    sessions = [] if given else resumable(conversation.workspace, conversation.frontend)
    others = [session for session in sessions if session.id != conversation.id]
    if not given and not (others and conversation.frontend.can_ask):
        lines = (f"{session.id}  {described(session)}" for session in others)
        return "\n".join(lines) or "This folder has no other session."
    if given == conversation.id or (
        store.has(given) and store.path_of(given).stem == conversation.id
    ):
        return "That is the current session."
    if not (session_id := given or await pick(others, conversation.frontend)):
        return ""
    await conversation.session_switch.resume(session_id)
    return f"Agent {conversation.agent.name}, on {conversation.model}."


async def rename_command(conversation: Conversation, name: str) -> str:
    store = conversation.sessions
    if not name:
        current = store.name_of(conversation.id)
        return f"This session is named '{current}'." if current else "Name it with /rename NAME."
    if name := store.rename(conversation.id, "" if name == "--clear" else unquoted(name)):
        return f"Named it. To go on later: hookline chat --resume-id {shlex.quote(name)}"
    return "This session has no name now."


async def save_command(conversation: Conversation, arguments: str) -> str:
    return _write(conversation, arguments, exported(conversation, "json"))


async def load_command(conversation: Conversation, arguments: str) -> str:
    path = _path(conversation, arguments)
    await load(conversation, path)
    return f"Loaded a copy of {short_path(path)}, as the session {conversation.id}."


async def clear_command(conversation: Conversation, _: str) -> str:
    conversation.clear()
    return "The history is cleared. /transcript still shows it."


async def compact_command(conversation: Conversation, instructions: str) -> str:
    await conversation.compact(instructions)
    return ""


async def session_id_command(conversation: Conversation, _: str) -> str:
    return conversation.id


async def transcript_command(conversation: Conversation, arguments: str) -> str:
    words = arguments.split(" ")
    form = next((form for flag, form in _FORMS.items() if flag in words), None)
    verb, _, rest = " ".join(word for word in words if word not in _FORMS).strip().partition(" ")
    if verb not in ("", "save"):
        raise HooklineError("Use /transcript [save [-f] FILE] [--plain|--json].")
    data = exported(conversation, form or "markdown")
    return _write(conversation, rest, data) if verb else data.decode().rstrip()


def _write(conversation: Conversation, arguments: str, data: bytes) -> str:
    words = arguments.split(" ")
    name = " ".join(word for word in words if word not in _FORCE)
    return save_file(conversation, name, data, force=bool(set(words) & set(_FORCE)))


def save_file(conversation: Conversation, name: str, data: bytes, *, force: bool) -> str:
    """Write a private file that the user has named, and say so. Only `force` replaces one."""
    path = _path(conversation, name)
    if real_path(path).is_relative_to(real_path(conversation.log.path.parent)):
        raise HooklineError("That is the folder of the sessions' own logs. Choose another.")
    if os.path.lexists(path) and not force:
        raise HooklineError(f"{short_path(path)} exists. Add -f to replace it.")
    try:
        write_atomically(path, data, new_mode=0o600)
    except OSError as error:
        raise HooklineError(f"Cannot write {short_path(path)}: {error.strerror}.") from None
    return f"Saved to {short_path(path)}."


def _path(conversation: Conversation, text: str) -> Path:
    if not (name := text.strip().strip("\"'")) or "\0" in name:
        raise HooklineError("Name a file.")
    return absolute_path(name, conversation.workspace.homes.root)
