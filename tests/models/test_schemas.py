import pytest

from hookline.core.messages import ToolSpec
from hookline.models.schemas import portable_schema
from tests.models.asking import sent

TEXT = {"type": "string"}
NESTED = {"type": "object", "properties": {"a": TEXT}}
DEFINITIONS = {
    "text": TEXT,
    "any": True,
    "list": {"type": "array", "items": {"$ref": "#/$defs/list"}},
}


@pytest.mark.parametrize(
    ("given", "portable"),
    [
        ({"$ref": "#/$defs/text", "title": "T"}, TEXT | {"title": "T"}),
        ({"anyOf": [{"$ref": "#/$defs/text"}]}, {"anyOf": [TEXT]}),
        ({"$ref": "#/$defs/list"}, {"type": "array", "items": {"type": "array"}}),
        ({"$ref": "#/$defs/any"}, TEXT),
        ({"$ref": "#"}, {"type": "object"}),
        ({}, TEXT),
        ({"enum": [1]}, {"type": "integer", "enum": [1]}),
        ({"const": False}, {"type": "boolean", "const": False}),
        ({"items": TEXT}, {"type": "array", "items": TEXT}),
        ({"properties": {"a": {}}}, NESTED),
        (NESTED | {"default": {"properties": {"a": {}}}},) * 2,
    ],
)
@pytest.mark.parametrize("name", ["field", "properties", "default"])
def test_a_property(name, given, portable):
    schema = {"type": "object", "properties": {name: given}, "$defs": DEFINITIONS}
    assert portable_schema(schema) == {"type": "object", "properties": {name: portable}}


def test_definitions_that_double_at_each_level_stay_bounded():
    levels = {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)}
    schema = {"properties": {"a": {"$ref": "#/$defs/0"}}, "$defs": levels, "definitions": None}
    assert len(str(portable_schema(schema))) < 100_000


def test_the_server_gets_the_portable_form(project, model, api):
    schema = {"type": "object", "properties": {"a": {"$ref": "#/$defs/text"}}, "$defs": DEFINITIONS}
    assert NESTED.items() <= _schema_of(sent(project, tools=[ToolSpec("t", "T.", schema)])).items()
    assert "$" not in model.last.text


def _schema_of(body):
    tool = body["tools"][0].get("function", body["tools"][0])
    return tool.get("parameters") or tool["input_schema"]
