"""Generates JSON Schemas for editors from the same shapes that are used to read the files."""

import re
from typing import Any, cast

from msgspec import inspect

from hookline.core.text import Json
from hookline.kiro.agents.shapes import AgentFile
from hookline.kiro.documents import SteeringFields
from hookline.kiro.hooks.shapes import HookFile
from hookline.kiro.mcp.files import McpFile
from hookline.kiro.permissions.files import Permissions
from hookline.kiro.settings.files import Settings
from hookline.kiro.settings.lsp import LspFile
from hookline.kiro.settings.sandbox import SandboxFile
from hookline.kiro.syntax.shapes import Shape, annotation_of

SHAPES: dict[str, type[Shape]] = {
    "agent": AgentFile,
    "hooks": HookFile,
    "lsp": LspFile,
    "mcp": McpFile,
    "permissions": Permissions,
    "sandbox": SandboxFile,
    "settings": Settings,
    "steering": SteeringFields,
}
_SCALARS = {
    inspect.StrType: "string",
    inspect.CustomType: "string",
    inspect.BoolType: "boolean",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.NoneType: "null",
}


def json_schema(name: str) -> Json:
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": f"Hookline {name}"}
    return head | _schema(inspect.type_info(SHAPES[name]))


def _schema(kind: inspect.Type) -> Json:
    match kind:
        case inspect.Metadata():
            return (kind.extra_json_schema or {}) | _schema(kind.type)
        case inspect.UnionType():
            choices = [_schema(choice) for choice in kind.types]
            if all(choice.keys() == {"type"} for choice in choices):
                return {"type": [choice["type"] for choice in choices]}
            return {"anyOf": choices}
        case inspect.StructType():
            return _object(kind)
        case inspect.VarTupleType():
            return {"type": "array", "items": _schema(kind.item_type)}
        case inspect.AnyType():
            return {}
        case inspect.DictType():
            return {"type": "object", "additionalProperties": _schema(kind.value_type)}
        case inspect.LiteralType():
            return {"enum": list(kind.values)}
    bounds = {"minimum": getattr(kind, "ge", None), "maximum": getattr(kind, "le", None)}
    return {"type": _SCALARS[type(kind)], **{k: v for k, v in bounds.items() if v is not None}}


def _object(kind: inspect.StructType) -> Json:
    shape = cast(type[Shape], kind.cls)
    fields = [field for field in kind.fields if not annotation_of(field.type, "unofficial")]
    schema: dict[str, Any] = {
        "type": "object",
        "properties": {field.encode_name: _schema(field.type) for field in fields},
    }
    if required := [field.encode_name for field in fields if field.required]:
        schema["required"] = required
    if not shape.extensible:
        ignored = "|".join(("_.*", *map(re.escape, shape.ignored_keys)))
        schema |= {"patternProperties": {f"^({ignored})$": True}, "additionalProperties": False}
    return schema
