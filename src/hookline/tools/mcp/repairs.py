"""Repairs a server's results before the SDK checks them, as it refuses a whole one for any flaw."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mcp.client import MCPMessage, SendNext
from mcp.types.methods import parse_server_result

from hookline.core.text import Json, encode_json, one_line

_Check = Callable[[Json], bool]

# Each list has the field that holds its items, what an item is called, and the fields it must have.
_LISTS = {
    "tools/list": ("tools", "tool", ("name", "inputSchema")),
    "prompts/list": ("prompts", "prompt", ("name",)),
    "resources/list": ("resources", "resource", ("name", "uri")),
    "resources/templates/list": ("resourceTemplates", "template", ("name", "uriTemplate")),
}
_BLOCK_FIELDS = ("type", "text", "data", "mimeType", "resource", "uri", "name")
_RESULT_FIELDS = ("structuredContent", "isError", "resultType", "_meta")
_LONGEST_UNKNOWN_BLOCK = 10_000


class Repairs:
    """Client middleware by which one flaw costs at most the item that has it."""

    def __init__(self, on_left_out: Callable[[str], None]) -> None:
        """`on_left_out` is told once of each item that is not offered, and why."""
        self._on_left_out = on_left_out
        self._reported: set[str] = set()

    async def __call__(self, message: MCPMessage[Any], call_next: SendNext) -> Json:
        result = await call_next(message)
        is_valid = partial(_is_valid, message.method, message.context.protocol_version)
        if message.method == "initialize":
            return _handshake(result)
        if message.method in _LISTS:
            return self._listing(message.method, result, is_valid)
        if message.method == "tools/call" and result.get("resultType", "complete") == "complete":
            return result if is_valid(result) else _call_result(result, is_valid)
        return result

    def _listing(self, method: str, page: Json, is_valid: _Check) -> Json:
        field, noun, essential = _LISTS[method]
        items = page.get(field) or []
        page = page | {field: [], "nextCursor": page.get("nextCursor") or None}
        if not isinstance(items, list) or not is_valid(page):
            return page | {field: items}

        def is_listable(item: Json) -> bool:
            return is_valid(page | {field: [item]})

        kept = []
        for given in items:
            item = given if isinstance(given, dict) else {}
            obstacle = None
            if noun == "tool":
                item = item | {"inputSchema": _input_schema(item.get("inputSchema"))}
                obstacle = _obstacle(item)
            if not obstacle and (valid := _valid_part(item, essential, is_listable)):
                kept.append(valid)
            else:
                self._report(noun, item.get("name"), obstacle or "is not described as MCP requires")
        return page | {field: kept}

    def _report(self, noun: str, name: object, reason: str) -> None:
        subject = f"{noun} '{one_line(str(name), 100)}'" if name else f"{noun} without a name"
        if (text := f"its {subject} {reason}, and is left out.") not in self._reported:
            self._reported.add(text)
            self._on_left_out(text)


def _is_valid(method: str, version: str, result: Json) -> bool:
    try:
        parse_server_result(method, version, result)
    except ValueError:
        return False
    return True


def _handshake(result: Json) -> Json:
    """Return the answer to `initialize` with the parts that servers leave out or abbreviate."""
    given = result.get("capabilities")
    offers = {
        name: offer if isinstance(offer, dict) else {}
        for name, offer in (given.items() if isinstance(given, dict) else ())
        if offer is not None and offer is not False
    }
    instructions = result.get("instructions")
    return result | {
        "instructions": instructions if isinstance(instructions, str) else None,
        "capabilities": offers or {"tools": {}},  # A server that declares nothing may have tools.
        "serverInfo": {"name": "", "version": ""},  # Hookline has no use for the real ones.
    }


def _valid_part(item: Json, essential: tuple[str, ...], is_valid: _Check) -> Json | None:
    """Return `item` without its flawed fields, or None if an essential one is among them."""
    if is_valid(item):
        return item
    core = {key: value for key, value in item.items() if key in essential}
    if not is_valid(core):
        return None
    return {key: value for key, value in item.items() if is_valid(core | {key: value})}


def _input_schema(given: object) -> object:
    """Return a tool's schema with the top level that MCP requires, if its meaning is clear."""
    schema = given or {}
    if not isinstance(schema, dict):
        return schema
    kind = schema.get("type") or "object"
    if "object" not in (kind if isinstance(kind, list) else [str(kind).lower()]):
        return schema
    schema = {key: value for key, value in schema.items() if value is not None}
    if not isinstance(schema.get("required", []), list):
        del schema["required"]
    if schema.get("properties") == []:  # PHP and Lua write an empty object like this.
        schema["properties"] = {}
    if isinstance(properties := schema.get("properties"), dict):
        schema["properties"] = {
            name: {} if inner is True else inner
            for name, inner in properties.items()
            if inner is not False
        }
    return schema | {"type": "object"}


def _obstacle(tool: Json) -> str | None:
    """Return the reason why Hookline could never call `tool`, if there is one."""
    match tool:
        case {"execution": {"taskSupport": "required"}}:
            return "runs only as an MCP task, which Hookline does not support"
        case {"inputSchema": {"type": "object"}}:
            return None
    return "has an inputSchema that does not describe an object"


def _call_result(result: Json, is_valid: _Check) -> Json:
    """Return a valid result that says all that `result` does, since the call has already run."""
    empty = {"content": [], "resultType": "complete", "isError": result.get("isError") is True}

    def block_of(given: object) -> Json:
        if isinstance(given, dict):
            valid = _valid_part(given, _BLOCK_FIELDS, lambda b: is_valid(empty | {"content": [b]}))
            if valid:
                return valid
            given = given.get("text", given)
        if not isinstance(given, str):
            given = one_line(encode_json(given).decode(), _LONGEST_UNKNOWN_BLOCK)
        return {"type": "text", "text": given}

    # A server that leaves out `content` may have put its answer in fields of its own.
    own_fields = {key: value for key, value in result.items() if key not in _RESULT_FIELDS}
    content = result.get("content", own_fields) or []
    blocks = list(map(block_of, content if isinstance(content, list) else [content]))
    repaired = empty | {k: v for k, v in result.items() if is_valid(empty | {k: v})}
    if "structuredContent" in result.keys() - repaired.keys():
        blocks.append(block_of(encode_json(result["structuredContent"]).decode()))
    return repaired | {"content": blocks}
