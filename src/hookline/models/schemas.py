"""Rewrites a tool's JSON Schema into the subset that every provider accepts."""

from typing import Any

from hookline.core.text import Json

_SECTIONS = ("$defs", "definitions")
_DATA = ("const", "default", "enum", "examples")
_MAX_REFERENCES = 1000  # Definitions that each use the next one twice grow exponentially.


def portable_schema(schema: Json) -> Json:
    """Return `schema` with its local references inlined and a type on every property."""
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
        return {key: member(key, value, inside) for key, value in node.items()}

    def member(key: str, value: Any, inside: tuple[str, ...]) -> Any:
        if key == "properties" and isinstance(value, dict):  # Its keys are names, not keywords.
            return {name: _typed(expand(inner, inside)) for name, inner in value.items()}
        return value if key in _DATA else expand(value, inside)

    portable: Json = expand(body, ("#",))
    return portable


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
