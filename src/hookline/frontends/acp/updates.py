"""Converts events to the session updates of the Agent Client Protocol."""

from hookline.core.events import (
    Event,
    ReasoningDelta,
    TextDelta,
    TodosChanged,
    ToolFinished,
    ToolRequested,
    ToolStarted,
    UserMessage,
)
from hookline.core.text import Json

_KINDS = {"fs_read": "read", "fs_write": "edit", "shell": "execute", "web_fetch": "fetch"}


def session_update(event: Event) -> Json | None:
    """Return the update for an event, or None if the protocol has none for it."""
    match event:
        case TextDelta(text):
            return {"sessionUpdate": "agent_message_chunk", "content": _text(text)}
        case UserMessage(text):
            return {"sessionUpdate": "user_message_chunk", "content": _text(text)}
        case ReasoningDelta(text):
            return {"sessionUpdate": "agent_thought_chunk", "content": _text(text)}
        case ToolRequested():
            return {
                "sessionUpdate": "tool_call",
                "toolCallId": event.call_id,
                "title": event.title,
                "kind": _KINDS.get(event.capability or "", "other"),
                "status": "pending",
                "rawInput": event.arguments,
                "_meta": {"toolName": event.name},
            }
        case ToolStarted(call_id):
            return call_update(call_id, "in_progress")
        case ToolFinished(result):
            status = "completed" if result.status == "ok" else "failed"
            content = [text_content(result.text)]
            return call_update(result.call_id, status) | {"content": content}
        case TodosChanged(tasks):
            entries = [{"content": t.text, "priority": "medium", "status": t.status} for t in tasks]
            return {"sessionUpdate": "plan", "entries": entries}
    return None


def text_content(text: str) -> Json:
    return {"type": "content", "content": _text(text)}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def call_update(call_id: str, status: str) -> Json:
    return {"sessionUpdate": "tool_call_update", "toolCallId": call_id, "status": status}
