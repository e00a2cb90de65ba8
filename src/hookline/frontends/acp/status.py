"""Builds the updates that tell an editor a session's title, and how much it has used."""

from collections.abc import Iterator

from hookline.conversation.conversation import Conversation
from hookline.core.text import Json


def title_update(title: str) -> Json:
    return {"sessionUpdate": "session_info_update", "title": title}


def status_updates(conversation: Conversation) -> Iterator[Json]:
    """Yield the title and the usage. The protocol has no usage without the window's size."""
    meter, history = conversation.active.meter, conversation.history
    if title := conversation.sessions.name_of(conversation.id) or conversation.log.header.title:
        yield title_update(title)
    if meter.window and conversation.log.exists:
        usage = {"sessionUpdate": "usage_update", "used": meter.used(history), "size": meter.window}
        cost = history.usage.cost_usd
        yield usage if cost is None else usage | {"cost": {"amount": cost, "currency": "USD"}}
