"""Recovers an answer that is not valid JSON-RPC, so that its request does not wait in vain."""

from mcp import types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from hookline.core.text import Json, encode_json


def recovered(error: ValidationError) -> SessionMessage | None:
    """Return the answer that the SDK refused with `error`, or None if that was no answer."""
    for flaw in error.errors():
        # The complaint that a message is not a request, for lack of a method, holds all of it.
        if flaw["type"] == "missing" and flaw["loc"][1:] == ("method",):
            return _answer(flaw["input"])
    return None


def _answer(given: Json) -> SessionMessage | None:
    is_log_line = "jsonrpc" not in given and given.keys() - {"id", "result", "error"}
    if is_log_line or type(given.get("id")) not in (int, str):
        return None
    if error := given.get("error"):
        said = error.get("message", error) if isinstance(error, dict) else error
        text = said if isinstance(said, str) else encode_json(said).decode()
        data = types.ErrorData(code=types.INTERNAL_ERROR, message=text)
        return SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=given["id"], error=data))
    result = given.get("result")
    if not isinstance(result, dict):  # Only a tool's result makes sense as a bare value.
        result = {} if result is None else {"content": result}
    return SessionMessage(types.JSONRPCResponse(jsonrpc="2.0", id=given["id"], result=result))
