"""Parses the JSON that a hook may print.

Each key is accepted at the top level or inside `hookSpecificOutput`.
"""

import json
from typing import Any, Literal

from msgspec import Struct

from hookline.core.text import Json, encode_json

Choice = Literal["allow", "ask", "deny"]

_CHOICES: dict[str, Choice] = {"allow": "allow", "ask": "ask", "deny": "deny", "block": "deny"}


class Answer(Struct, frozen=True):
    """What a hook asked for in its JSON output: a decision, a changed input or added context."""

    decision: Choice | None = None
    reason: str = ""
    updated_input: Json | None = None
    context: str = ""
    problem: str = ""
    """Why output that looks like a decision cannot be followed. It is empty if all is well."""
    is_json: bool = False
    """Whether the output has the protocol's keys for context.

    Any other JSON from a start or prompt hook is used as plain text.
    """


def read_answer(stdout: str) -> Answer:
    """Parse a hook's output. Output that holds no decision or context gives an empty answer."""
    if (printed := json_object(stdout)) is None:
        is_garbled = any(key in stdout for key in ('"permissionDecision"', '"decision"'))
        if is_garbled:
            return Answer(problem="printed a decision that is not one JSON object")
        return Answer()
    specific = printed.get("hookSpecificOutput")
    fields = printed | (specific if isinstance(specific, dict) else {})
    if isinstance(nested := fields.get("decision"), dict):
        fields |= {**nested, "decision": nested.get("behavior")}
    word = fields.get("permissionDecision") or fields.get("decision")
    decision, updated = _CHOICES.get(str(word).lower()), fields.get("updatedInput")
    problem = ""
    if word and not decision and word not in ("approve", "continue"):
        problem = f"gave the unknown decision '{word}'"
    elif updated is not None and not isinstance(updated, dict):
        problem, updated = "gave an updatedInput that is not an object", None
    reason = _text(fields, "permissionDecisionReason", "reason", "message")
    is_json = bool(specific or "additionalContext" in fields)
    return Answer(decision, reason, updated, _text(fields, "additionalContext"), problem, is_json)


def json_object(text: str) -> Json | None:
    """Parse the whole text as a JSON object, or else its last line, or else return None.

    The last line is tried because scripts often print something before their answer.
    """
    text = text.strip().removeprefix("\ufeff")
    for candidate in (text, text.rpartition("\n")[2]):
        try:
            if candidate.startswith("{"):
                value: Json = json.loads(encode_json(json.loads(candidate)))
                return value
        except (ValueError, RecursionError):
            continue
    return None


def _text(fields: dict[str, Any], *keys: str) -> str:
    """Return the first value under `keys` that is not empty, as text."""
    return next((str(fields[key]) for key in keys if fields.get(key)), "")
