import json
import random
from pathlib import Path

import pytest

from hookline.core.diagnostics import ConfigError, Findings
from hookline.kiro.syntax.yaml_reader import parse_yaml
from tests.kiro.syntax.test_json import random_value


def parse(text):
    return parse_yaml(text, Path("a.yaml"), Findings())


def test_json_is_yaml():
    rng = random.Random(3)
    for _ in range(200):
        value = {"key": random_value(rng)}
        assert parse(json.dumps(value, indent=2)).plain() == value


def test_the_core_schema_and_aliases():
    text = "a: &x {p: yes, q: True}\nb: {<<: *x, q: ~}\nc: [file://x/y, 1.5, '7', 2026-01-01]"
    assert parse(text).plain() == {
        "a": {"p": "yes", "q": True},
        "b": {"p": "yes", "q": None},
        "c": ["file://x/y", 1.5, "7", "2026-01-01"],
    }


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("b: Use when: testing", "quotes"),
        ("b: **/*.ts", "quotes"),
        ("b: !important", "quotes"),
        ("b: x\xa0y: 1", "no-break space"),
        ("\tb: 1", "not tabs"),
        ('b: "\\d"', "single quotes"),
        ("--- {}", "second YAML document"),
    ],
)
def test_bad_syntax_names_the_line_and_the_fix(line, advice):
    with pytest.raises(ConfigError, match=f"a.yaml:2: .*{advice}"):
        parse(f"a: 1\n{line}\n")
