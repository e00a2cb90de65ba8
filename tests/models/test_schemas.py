import random

import pytest
from jsonschema import Draft202012Validator

from hookline.core.events import Notice
from hookline.core.messages import ToolSpec
from hookline.models.failures import ModelError
from hookline.models.schemas import portable_schema
from tests.models.asking import ask, of, request, sent, with_client
from tests.support.script import Failure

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
        ({"$ref": "#/$defs/list"}, {"type": "array", "items": {"type": "array", "items": {}}}),
        ({"$ref": "#/$defs/list/items/absent"}, {}),
        ({"$ref": "other.json#/$defs/text"}, {}),
        ({"$ref": "#/$defs/any"}, {}),
        ({"$ref": "#"}, {"type": "object"}),
        (TEXT | {"required": True}, TEXT),
        ({"description": "Any value."},) * 2,
        ({"enum": [1, "a"]},) * 2,
        (NESTED | {"default": {"properties": {"a": {}}}},) * 2,
    ],
)
@pytest.mark.parametrize("name", ["field", "properties", "default"])
def test_a_property(name, given, portable):
    schema = {"type": "object", "properties": {name: given}, "$defs": DEFINITIONS}
    assert portable_schema(schema) == {"type": "object", "properties": {name: portable}}


@pytest.mark.parametrize(
    ("given", "added"),
    [
        ({}, TEXT),
        ({"enum": [1]}, {"type": "integer"}),
        ({"enum": [1, "a"]}, {"anyOf": [{"type": "integer"}, TEXT]}),
        ({"const": False}, {"type": "boolean"}),
        ({"minimum": 1}, {"type": "number"}),
        ({"default": True}, {"type": "boolean"}),
        ({"items": TEXT}, {"type": "array"}),
        ({"additionalProperties": TEXT}, {"type": "object"}),
    ],
)
def test_a_demanded_type_agrees_with_the_other_keywords(given, added):
    typed = portable_schema({"properties": {"a": given}}, typed=True)
    assert typed["properties"]["a"] == given | added


def test_a_reference_at_the_top_or_to_a_sibling_keeps_its_properties():
    arguments = {"properties": {"a": TEXT, "b": {"$ref": "#/$defs/args/properties/a"}}}
    schema = {"properties": {}, "$ref": "#/$defs/args", "$defs": {"args": arguments}}
    assert portable_schema(schema) == {"properties": {"a": TEXT, "b": TEXT}}


def test_the_portable_form_accepts_all_that_the_original_does():
    chance = random.Random(1)
    kinds = [TEXT, {"type": "integer", "exclusiveMinimum": 0}, {"enum": [1, "x"]}, {}]

    def branch():
        return {
            "properties": {name: chance.choice(kinds) for name in "ab"},
            "required": chance.sample("ab", chance.randrange(3)),
        }

    for _ in range(100):
        schema = {chance.choice(["oneOf", "anyOf", "allOf"]): [branch(), branch()]}
        schema |= chance.choice([{}, {"not": branch()}, {"if": branch(), "then": branch()}])
        portable = portable_schema(schema)
        assert portable.keys() == {"type", "properties", "required"}
        for _ in range(10):
            value = {name: chance.choice([0, 1, "x", None]) for name in chance.sample("ab", 2)}
            if Draft202012Validator(schema).is_valid(value):
                assert Draft202012Validator(portable).is_valid(value)


OPEN = ToolSpec("mcp_s_open", "T.", {"type": "object", "properties": {"a": {"title": "Any"}}})
ODD = ToolSpec("mcp_s_odd", "T.", {"type": "object", "properties": {"a": TEXT | {"format": "x"}}})


def refusal(message):
    return Failure(400, {"error": {"message": message}})


@pytest.mark.parametrize(("name", "is_typed"), [("m", False), ("kimi-k2", True)])
def test_only_a_model_that_demands_a_type_gets_one(project, model, api, name, is_typed):
    project.use_api(api, name)
    assert ("type" in _schema_of(sent(project, tools=[OPEN]))["properties"]["a"]) == is_typed


@pytest.mark.parametrize(
    "message",
    [
        "not a valid moonshot flavored json schema: <At path 'properties.a': type is not defined>",
        "Invalid schema for function 'mcp_s_open': schema must have a 'type' key.",
        "`parameters.a` schema didn't specify the schema type field",
    ],
)
def test_a_server_that_asks_for_a_type_gets_one(project, model, message):
    model.script(refusal(message), "ok")
    ask(project, tools=[OPEN])
    assert _schema_of(model.last.body)["properties"]["a"]["type"] == "string"


@pytest.mark.parametrize(
    ("message", "refusals"),
    [
        ("tools.1.custom.input_schema: JSON schema is invalid", 1),
        ("Invalid schema for function 'mcp_s_odd': 'x' is not a valid format.", 1),
        ("Unknown name at 'tools[0].function_declarations[1].parameters.properties[0]'", 1),
        ("The json schema at toolConfig.tools.1.toolSpec.inputSchema is invalid.", 1),
        ("The schema has an unknown format", 1),
        ("The schema has a title or something else that is unknown", 2),
    ],
)
def test_a_refused_tool_is_named_and_stays_out(project, model, api, message, refusals):
    model.script(*[refusal(message)] * refusals, "ok", "again")
    events = []

    async def twice(client):
        for _ in range(2):
            await client.reply(request(tools=[OPEN, ODD]), events.append)

    with_client(project, twice)
    assert [received.tools for received in model.requests[-2:]] == [["mcp_s_open"]] * 2
    (notice,) = of(Notice, events)
    assert "the tool mcp_s_odd, left out" in notice.text


def test_no_tool_is_blamed_if_leaving_it_out_does_not_help(project, model):
    model.script(*[refusal("bad schema")] * 4)
    events = []
    with pytest.raises(ModelError, match="bad schema"):
        ask(project, tools=[OPEN, ODD], events=events)
    assert [len(received.tools) for received in model.requests] == [2, 1, 1, 0]
    assert not of(Notice, events)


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
