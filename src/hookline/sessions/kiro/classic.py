"""Reads a conversation of Kiro's Classic engine or of Amazon Q, stored request by request."""

from typing import Any

from hookline.core.text import Json
from hookline.sessions.kiro.calls import stored_call
from hookline.sessions.kiro.content import dig, images_in, items, status_of, string, text_in
from hookline.sessions.kiro.draft import Draft


def read_classic(saved: Json) -> Draft:
    draft = Draft(model=string(saved, "model_info", "model_id") or string(saved, "model"))
    if summary := text_in(items(saved, "latest_summary")[:1]):
        draft.restart(summary)
    for entry in items(saved, "history"):
        _add(entry, draft)
    match saved.get("tangent_state"):
        case {"main_history": list(history)} as tangent:
            main = Draft(model=draft.model)
            for entry in history:
                _add(entry, main)
            draft.restart(text_in(items(tangent, "main_latest_summary")[:1]), main.messages)
            draft.was_in_tangent = True
    return draft


def _add(entry: Any, draft: Draft) -> None:
    match entry:
        case {"user": user, "assistant": assistant} | [user, assistant]:
            _add_request(user, draft)
            _add_reply(assistant, draft)
        case _:
            draft.damaged += 1


def _add_request(user: Any, draft: Draft) -> None:
    images = images_in(items(user, "images"), draft)
    match dig(user, "content"):
        case {"Prompt": {"prompt": str(text)}}:
            draft.prompt(text, images)
        case {"ToolUseResults": {"tool_use_results": list(results)}}:
            for result in results:
                text = text_in(dig(result, "content"))
                attached = images if result is results[-1] else ()
                draft.result(string(result, "tool_use_id"), status_of(result), text, attached)
        case {"CancelledToolUses": cancelled}:
            for result in items(cancelled, "tool_use_results"):
                text = text_in(dig(result, "content"))
                draft.result(string(result, "tool_use_id"), "refused", text)
            draft.prompt(string(cancelled, "prompt"), images)
        case _:
            draft.damaged += 1


def _add_reply(assistant: Any, draft: Draft) -> None:
    match assistant:
        case {"Response": dict(reply)} | {"ToolUse": dict(reply)}:
            calls = [
                stored_call(string(use, "id"), string(use, "name"), dig(use, "args"))
                for use in items(reply, "tool_uses")
            ]
            draft.reply(string(reply, "content"), calls)
        case _:
            draft.damaged += 1
