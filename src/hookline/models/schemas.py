"""Rewrites a tool's JSON Schema into the subset that every provider accepts."""

from typing import Any

from hookline.core.text import Json

_SECTIONS = ("$defs", "definitions")
_DATA = ("const", "default", "enum", "examples")
_COMBINATORS = ("allOf", "anyOf", "oneOf")
_EXCLUSIVE_BOUNDS = {"exclusiveMinimum": ("minimum", 1), "exclusiveMaximum": ("maximum", -1)}
_MAX_REFERENCES = 1000  # Definitions that each use the next one twice grow exponentially.


def portable_schema(schema: Json) -> Json:
    """Return `schema` with its local references inlined and a type on every property.

    The result may accept more than `schema` does. It has no exclusive bounds, which Gemini rejects,
    and no combinator at its top, which Anthropic and OpenAI reject.
    """
    body = {key: value for key, value in schema.items() if key not in _SECTIONS}
    definitions = {"#": body} | {
        f"#/{section}/{name}": definition if isinstance(definition, dict) else {}
        for section in _SECTIONS
        if isinstance(schema.get(section), dict)
        for name, definition in schema[section].items()
    }
    references = 0

    def expand(node: Any, inside: tuple[str, ...]) -> Any:
        nonlocal references
        if isinstance(node, list):
            return [expand(item, inside) for item in node]
        if not isinstance(node, dict):
            return node
        if isinstance(reference := node.get("$ref"), str) and reference in definitions:
            references += 1
            if reference in inside or references > _MAX_REFERENCES:
                return {"type": definitions[reference].get("type", "object")}
            rest = {key: value for key, value in node.items() if key != "$ref"}
            return expand(definitions[reference] | rest, (*inside, reference))
        return _inclusive({key: member(key, value, inside) for key, value in node.items()})

    def member(key: str, value: Any, inside: tuple[str, ...]) -> Any:
        if key == "properties" and isinstance(value, dict):  # Its keys are names, not keywords.
            return {name: _typed(expand(inner, inside)) for name, inner in value.items()}
        return value if key in _DATA else expand(value, inside)

    return _flattened(expand(body, ("#",)))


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
    if not schema.keys() & _COMBINATORS:
        return schema
    own, required = _properties(schema), _required(schema)
    variants: dict[str, list[Any]] = {}
    for combinator in _COMBINATORS:
        listed = schema.get(combinator)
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
    rest = {key: value for key, value in schema.items() if key not in _COMBINATORS}
    return rest | {"type": "object", "properties": merged | own, "required": required}


def _properties(schema: Json) -> Json:
    properties = schema.get("properties")
    return properties if isinstance(properties, dict) else {}


def _required(schema: Json) -> list[str]:
    required = schema.get("required")
    return list(required) if isinstance(required, list) else []


def _typed(schema: Any) -> Any:
    """Return the schema with a `type`, which is inferred from its other keywords if missing."""
    if not isinstance(schema, dict) or schema.keys() & {"type", "anyOf", "oneOf", "allOf", "$ref"}:
        return schema
    choices = schema.get("enum")
    example = choices[0] if choices and isinstance(choices, list) else schema.get("const")
    by_example = {bool: "boolean", int: "integer", float: "number"}.get(type(example), "string")
    if "properties" in schema:
        kind = "object"
    elif "items" in schema:
        kind = "array"
    else:
        kind = by_example
    return {"type": kind, **schema}
