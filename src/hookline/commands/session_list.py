"""Implements `/sessions`, which searches, resumes and deletes the sessions of all folders."""

from hookline.commands.sessions import resume
from hookline.conversation.conversation import Conversation
from hookline.conversation.stored_sessions import adopt, described
from hookline.core.errors import HooklineError
from hookline.core.frontend import Option, Question
from hookline.core.text import first_words


async def sessions_command(conversation: Conversation, query: str) -> str:
    from hookline.conversation.session_search import pick_anywhere, row_of, search

    store, frontend = conversation.sessions, conversation.frontend
    verb, rest = first_words(query)
    if verb == "delete":
        return await _delete(conversation, rest)
    if verb == "adopt":
        return adopt(store, rest.strip("\"'"))
    if verb == "clean" and rest in ("", "--yes"):
        return "There is nothing to clean, since an empty session is never stored."
    if not (matches := await search(conversation.workspace, query.strip("\"'"), frontend)):
        return f"No session matches '{query}'." if query else "There is no session yet."
    if not frontend.can_ask:
        return "\n".join(f"{match[0].id}  {row_of(store, *match)}" for match in matches)
    picked = await pick_anywhere(store, matches, frontend, conversation.id)
    return await resume(conversation, picked) if picked else ""


async def _delete(conversation: Conversation, given: str) -> str:
    store, frontend = conversation.sessions, conversation.frontend
    if (session_id := store.path_of(given, any_folder=False).stem) == conversation.id:
        raise HooklineError("That is the current session. Leave it first, with /chat new.")
    if frontend.can_ask:
        about = tuple(described(each) for each in store.listing() if each.id == session_id)
        options = Option("Delete it"), Option("Keep it", "decline")
        if await frontend.choose(Question(f"Delete {session_id}?", options, about, 1)) != 0:
            return ""
    return f"Deleted the session {store.delete(session_id)}."
