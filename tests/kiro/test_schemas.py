import json
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from hookline.kiro.schemas import SHAPES, json_schema


@pytest.mark.parametrize("name", SHAPES)
def test_the_published_schema_is_valid_and_current(name):
    Draft7Validator.check_schema(json_schema(name))
    published = Path(__file__).parents[2] / "schemas" / f"{name}.json"
    assert json.loads(published.read_text()) == json_schema(name), f"Run: hookline schema {name}"


def test_the_agent_schema_takes_both_generations_and_no_typo():
    is_valid = Draft7Validator(json_schema("agent")).is_valid
    hook = {"name": "h", "trigger": "Stop", "action": {"type": "command", "command": "true"}}
    assert is_valid({"$schema": "x", "tools": "*", "hooks": [hook], "permissions": {"rules": []}})
    assert is_valid({"hooks": {"stop": [{"command": "true", "timeout_ms": 5}]}, "model": None})
    assert not is_valid({"toolsSettings": {"shell": {"denied_commands": []}}})
