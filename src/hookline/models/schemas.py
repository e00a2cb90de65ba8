"""Rewrites a tool's JSON Schema into the subset that every provider accepts."""

from typing import Any
from urllib.parse import unquote

from hookline.core.text import Json

_SECTIONS = ("$defs", "definitions")
_DATA = ("const", "default", "dependentRequired", "enum", "examples")
_BY_NAME = ("dependencies", "dependentSchemas", "patternProperties", "properties")
_COMBINATORS = ("allOf", "anyOf", "oneOf")
_NOT_AT_THE_TOP = (*_COMBINATORS, "const", "else", "enum", "if", "not", "then")
_EXCLUSIVE_BOUNDS = {"exclusiveMinimum": ("minimum", 1), "exclusiveMaximum": ("maximum", -1)}
_MAX_REFERENCES = 1000  # Definitions that each use the next one twice grow exponentially.
_MAX_DEPTH = 100
_TYPE_NAMES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
    type(None): "null",
}
_KEYWORDS_OF_TYPE = {
    "object": {"additionalProperties", "patternProperties", "properties", "required"},
    "array": {"items", "maxItems", "minItems", "prefixItems", "uniqueItems"},
    "number": {"maximum", "minimum", "multipleOf"},
}


def portable_schema(schema: Json, *, typed: bool = False) -> Json:
    """Return `schema` with its local references inlined and, if `typed`, a type on every property.

    The result may accept more than `schema` does. It has no exclusive bounds, which Gemini rejects,
    and no combinator at its top, which Anthropic and OpenAI reject.
    """
    references = 0

    def expand(node: Any, inside: tuple[str, ...], depth: int) -> Any:
        nonlocal references
        if depth > _MAX_DEPTH:
            return {}
        if isinstance(node, list):
            return [expand(item, inside, depth + 1) for item in node]
        if not isinstance(node, dict):
            return node
        node = {key: value for key, value in node.items() if key not in _SECTIONS}
        if isinstance(reference := node.pop("$ref", None), str):
            references += 1
            target = _resolved(reference, schema)
            if reference in inside or references > _MAX_REFERENCES:
                target = {"type": target["type"]} if "type" in target else {}
            return expand(_joined(target, node), (*inside, reference), depth + 1)
        if not isinstance(node.get("required", []), list):  # Draft 3 had `required: true`.
            del node["required"]
        if node.get("type") == "array":  # OpenAI rejects an array without `items`.
            node.setdefault("items", {})
        return _inclusive({k: member(k, value, inside, depth + 1) for k, value in node.items()})

    def member(key: str, value: Any, inside: tuple[str, ...], depth: int) -> Any:
        if key in _BY_NAME and isinstance(value, dict):  # Its keys are names, not keywords.
            inner = {name: expand(each, inside, depth) for name, each in value.items()}
            is_typed = typed and key == "properties"
            return {name: _typed(each) for name, each in inner.items()} if is_typed else inner
        if key in _DATA:
            return value
        value = expand(value, inside, depth)
        return _typed(value) if typed and key == "items" else value

    return _flattened(expand(schema, ("#",), 0))


def _resolved(reference: str, schema: Json) -> Json:
    """Return the part of `schema` that `reference` points to, or else the schema for any value."""
    document, *steps = unquote(reference).split("/")
    node: Any = schema if document == "#" else None
    for step in steps:
        if isinstance(node, list):
            node = {str(index): item for index, item in enumerate(node)}
        name = step.replace("~1", "/").replace("~0", "~")
        node = node.get(name) if isinstance(node, dict) else None
    return node if isinstance(node, dict) else {}


def _joined(target: Json, beside: Json) -> Json:
    """Return the target of a reference together with the keywords that stand beside it."""
    joined = target | beside
    if properties := _properties(target) | _properties(beside):
        joined["properties"] = properties
    if required := _required(target) + _required(beside):
        joined["required"] = list(dict.fromkeys(required))
    return joined


def _inclusive(schema: Json) -> Json:
    """Replace the exclusive bounds of `schema` with the nearest inclusive ones, and return it."""
    for exclusive, (inclusive, step) in _EXCLUSIVE_BOUNDS.items():
        bound = schema.pop(exclusive, None)
        if type(bound) in (int, float):
            is_whole = schema.get("type") == "integer" and isinstance(bound, int)
            schema.setdefault(inclusive, bound + step if is_whole else bound)
    return schema


def _flattened(schema: Json) -> Json:
    """Return one object schema with the properties of all the branches at the top of `schema`."""
    if not schema.keys() & _NOT_AT_THE_TOP:
        return schema
    own, required = _properties(schema), _required(schema)
    variants: dict[str, list[Any]] = {}
    alternatives = schema | {"if": [schema.get("then", {}), schema.get("else", {})]}
    for combinator in (*_COMBINATORS, "if"):
        listed = alternatives.get(combinator)
        if not isinstance(listed, list):
            continue
        branches = [_flattened(branch) for branch in listed if isinstance(branch, dict)]
        needed = any if combinator == "allOf" else all
        for branch in branches:
            for name, variant in _properties(branch).items():
                if variant not in variants.setdefault(name, []):
                    variants[name].append(variant)
            for name in _required(branch):
                if name not in required and needed(name in _required(each) for each in branches):
                    required.append(name)
    merged = {
        name: some[0] if len(some) == 1 else {"anyOf": some} for name, some in variants.items()
    }
    rest = {key: value for key, value in schema.items() if key not in _NOT_AT_THE_TOP}
    return rest | {"type": "object", "properties": merged | own, "required": required}


def _properties(schema: Json) -> Json:
    properties = schema.get("properties")
    return properties if isinstance(properties, dict) else {}


def _required(schema: Json) -> list[str]:
    required = schema.get("required")
    return list(map(str, required)) if isinstance(required, list) else []


def _typed(schema: Any) -> Any:
    """Return the schema with the type that its other keywords suggest, or else `string`."""
    if not isinstance(schema, dict) or schema.keys() & {"type", *_COMBINATORS}:
        return schema
    values = [schema["const"]] if "const" in schema else schema.get("enum")
    if values and isinstance(values, list):
        kinds = list(dict.fromkeys(_TYPE_NAMES[type(value)] for value in values))
    else:
        kinds = [kind for kind, words in _KEYWORDS_OF_TYPE.items() if schema.keys() & words]
    if len(kinds) > 1:
        return {"anyOf": [{"type": kind} for kind in kinds], **schema}
    default = schema.get("default")
    kind = kinds[0] if kinds else "string" if default is None else _TYPE_NAMES[type(default)]
    return {"type": kind, **schema}
