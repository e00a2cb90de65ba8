"""Reads a session of Kiro's V2 engine, whose log has a line for each message."""

import re
from collections.abc import Iterable
from typing import Any

from hookline.sessions.kiro.calls import stored_call
from hookline.sessions.kiro.content import dig, images_in, items, status_of, string, text_in
from hookline.sessions.kiro.draft import Draft

_STEERING = re.compile(r"<user_message\b[^>]*>(.*?)</user_message>", re.DOTALL)
_BLOCK_KINDS = ("text", "json", "image", "thinking", "toolUse", "toolResult")


def read_v2(metadata: Any, rows: Iterable[Any]) -> Draft:
    model = string(metadata, "session_state", "rts_model_state", "model_info", "model_id")
    draft = Draft(string(metadata, "title"), model)
    for row in rows:
        match row:
            case {"kind": "Prompt" | "ToolResults", "data": {"content": list(blocks)}}:
                _add_request(blocks, draft)
            case {"kind": "AssistantMessage", "data": {"content": list(blocks)}}:
                _add_reply(blocks, draft)
            case {"kind": "Clear"}:
                draft.restart()
            case {"kind": "Compaction", "data": {"summary": str(summary)} as data}:
                kept = Draft(model=model)
                for message in items(data, "messages_snapshot"):
                    is_reply = string(message, "role").lower() == "assistant"
                    (_add_reply if is_reply else _add_request)(items(message, "content"), kept)
                draft.restart(summary, kept.messages)
            case {"kind": "Prompt" | "ToolResults" | "AssistantMessage" | "Compaction"}:
                draft.damaged += 1
            case {"kind": str()}:
                draft.unknown += 1
            case _:
                draft.damaged += 1
    return draft


def _add_request(blocks: list[Any], draft: Draft) -> None:
    _count_unknown(blocks, draft)
    results = _of_kind("toolResult", blocks)
    for result in results:
        content = items(result, "content")
        images = images_in(_of_kind("image", content), draft)
        draft.result(string(result, "toolUseId"), status_of(result), text_in(content), images)
    text = text_in(blocks)
    if text.startswith("[LIVE STEERING"):
        text = "\n\n".join(map(str.strip, _STEERING.findall(text))) or text
    draft.prompt(text, images_in(_of_kind("image", blocks), draft), "steer" if results else "user")


def _add_reply(blocks: list[Any], draft: Draft) -> None:
    _count_unknown(blocks, draft)
    calls = [
        stored_call(string(use, "toolUseId"), string(use, "name"), dig(use, "input"))
        for use in _of_kind("toolUse", blocks)
    ]
    draft.reply(text_in(blocks), calls)


def _count_unknown(blocks: list[Any], draft: Draft) -> None:
    others = (block for block in blocks if dig(block, "kind") not in _BLOCK_KINDS)
    draft.unknown += sum(not text_in(block) for block in others)


def _of_kind(kind: str, blocks: list[Any]) -> list[Any]:
    return [dig(block, "data") for block in blocks if dig(block, "kind") == kind]
