import json
import random
from pathlib import Path

import pytest

from hookline.core.diagnostics import ConfigError, Findings
from hookline.kiro.syntax.json_editor import with_key, without_key
from hookline.kiro.syntax.json_reader import parse_json

FILE = Path("settings.json")


def parse(text):
    return parse_json(text, FILE, Findings())


def random_value(rng, depth=0):
    text = "".join(rng.choices('ab/*"\\\n,{}é😀', k=rng.randrange(6)))
    if depth > 2 or rng.random() < 0.4:
        return rng.choice([text, rng.randrange(-9, 9), 1.5, True, None])
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return rng.choice([items, {f"{text}{i}": item for i, item in enumerate(items)}])


def as_people_save_it(value, rng):
    lines = json.dumps(value, indent=2, ensure_ascii=rng.random() < 0.5).split("\n")
    for index, line in enumerate(lines[:-1]):
        comma = "," if line[-1] not in ",[{" and rng.random() < 0.5 else ""
        lines[index] = line + comma + rng.choice(["", ' // a, "b"', " /* } */"])
    return rng.choice(["\n", "\r\n"]).join(lines)


def test_comments_commas_and_line_ends_change_nothing():
    rng = random.Random(1)
    for _ in range(500):
        value = random_value(rng)
        assert parse(as_people_save_it(value, rng)).plain() == value


def test_setting_a_key_keeps_the_other_keys_and_every_comment():
    rng = random.Random(2)
    for _ in range(500):
        before = {key: random_value(rng, 3) for key in rng.sample("abc", rng.randrange(4))}
        text = as_people_save_it(before, rng)
        key = rng.choice("abc")
        value = random_value(rng)
        edited = with_key(text, FILE, key, value)
        assert parse(edited).plain() == before | {key: value}
        removed = without_key(edited, FILE, key)
        assert parse(removed).plain() == {k: v for k, v in before.items() if k != key}
        assert edited.count(" // a") == removed.count(" // a") == text.count(" // a")


def test_every_value_knows_its_line():
    document = parse('{\r\n  /* one\r\n two */\r\n  "a": [\r\n    1\r\n  ]\r\n}')
    assert (document.members["a"].place.line, document.members["a"].items[0].place.line) == (4, 5)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('{"a": 1\n "b": 2}', "missing comma"),
        ('{"a": 1,\n,}', "extra comma"),
        ('{"a":\n[1', "cut short"),
        ("{\n'a': 1}", "double quotes"),
        ('{\n"a": "\\d"}', "backslash twice"),
        ("\n" + "[" * 10_000, "nested more than 64 deep"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_syntax_names_the_line_and_the_fix(text, advice):
    with pytest.raises(ConfigError, match=f"settings.json:2: .*{advice}"):
        parse(text)
