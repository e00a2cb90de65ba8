"""Reads a session of Kiro's V3 engine, whose log has a row for each part of a message."""

from collections.abc import Iterable
from typing import Any

from hookline.sessions.kiro.calls import stored_call
from hookline.sessions.kiro.content import dig, images_in, items, string, text_in
from hookline.sessions.kiro.draft import Draft

_MARKS_OF_KIROS_OWN = ("syntheticUserMessageReason", "steeringClearedIds")


def read_v3(metadata: Any, rows: Iterable[Any]) -> Draft:
    draft = Draft(string(metadata, "title"), string(metadata, "modelId"))
    context: list[Any] = []
    for row in _without_reverted(rows):
        if dig(row, "payload", "type") == "tombstone":
            del context[_first_removed(row, context) or 0 :]
            kept = Draft(model=draft.model)
            for earlier in context:
                _add(earlier, kept)
            draft.restart(kept.sections[-1].summary, kept.sections[-1].kept + kept.messages)
        else:
            context.append(row)
            _add(row, draft)
    return draft


def _without_reverted(rows: Iterable[Any]) -> list[Any]:
    """Return the rows that the user has not undone."""
    kept: list[Any] = []
    for row in rows:
        match row:
            case {"payload": {"type": "tombstone", "kind": kind}} if kind != "summarization":
                if (first := _first_removed(row, kept)) is not None:
                    del kept[first:]
            case _:
                kept.append(row)
    return kept


def _first_removed(tombstone: Any, rows: list[Any]) -> int | None:
    named = string(tombstone, "payload", "effectiveFromMessageId")
    return next((index for index, row in enumerate(rows) if dig(row, "id") == named), None)


def _add(row: Any, draft: Draft) -> None:
    payload = dig(row, "payload")
    text = text_in(dig(payload, "content"))
    match payload:
        case {"type": "user"}:
            if all(dig(payload, "_meta", "kiro", mark) is None for mark in _MARKS_OF_KIROS_OWN):
                source = "steer" if payload.get("source") == "steer" else "user"
                draft.prompt(text, images_in(items(payload, "images"), draft), source)
                draft.unknown += len(items(payload, "documents"))
        case {"type": "assistant", "operationType": "Reasoning"} | {
            "type": "agent_note" | "system" | "error" | "session_start"
        }:
            pass  # Reasoning, Kiro's own notes and its system prompt are left behind.
        case {"type": "assistant", "operationType": "Summary"}:
            _add_summary(text, draft)
        case {"type": "assistant"}:
            draft.reply(text)
        case {"type": "tool_call", "toolCallId": str(id), "toolName": str(name)}:
            draft.reply("", [stored_call(id, name, payload.get("args"))])
        case {"type": "tool_result", "toolCallId": str(id)}:
            draft.result(id, "failed" if payload.get("success") is False else "ok", text)
        case {"type": "sub_agent_start", "subSessionId": str(id)}:
            task = {"name": string(payload, "subAgentName"), "prompt": string(payload, "prompt")}
            draft.reply("", [stored_call(id, "invoke_sub_agent", task)])
        case {"type": "sub_agent_complete", "subSessionId": str(id)}:
            has_failed = payload.get("status") in ("error", "failed", "cancelled")
            draft.result(id, "failed" if has_failed else "ok", text_in(payload.get("response")))
        case {"type": "tool_call" | "tool_result"}:
            draft.damaged += 1
        case {"type": str()}:
            # New types of bookkeeping keep appearing. Only a row with content is a loss.
            draft.unknown += bool(payload.get("content") or payload.get("text"))
        case _:
            draft.damaged += 1


def _add_summary(text: str, draft: Draft) -> None:
    """Put a summary in the section that its tombstone began, or in a new one if there was none."""
    if draft.messages or len(draft.sections) == 1:
        draft.restart()
    section = draft.sections[-1]
    section.summary = f"{section.summary}\n\n{text}".strip()
