import random

import pytest

from hookline.core.diagnostics import ConfigError, Findings
from hookline.kiro.agents.shapes import AgentFile
from hookline.kiro.powers import read_power
from hookline.kiro.syntax.markdown import read_markdown


def read(tmp_path, text, *shape):
    path, findings = tmp_path / "file.md", Findings()
    path.write_bytes(text.encode())
    markdown = read_markdown(path, findings, *shape)
    fields = markdown.front_matter and markdown.front_matter.plain()
    return fields, markdown.body, [(f.severity, f.place.line) for f in findings]


TEXTS = [
    *("Tides. Use for: harbours.", "潮汐: 港で使う。", "Use when:", "[a] [b]", "[Draft]"),
    *("*Always* check", "@team review", "`make` first", "%d items", "!important", "{{name}} x"),
    *('"Quoted" and more', "- a dash", "Fix: issue #12", "[unclosed", "**Bold**: text"),
]


@pytest.mark.parametrize("shape", [(), (AgentFile,)])
@pytest.mark.parametrize("text", TEXTS)
def test_a_loose_value_is_its_text(tmp_path, text, shape):
    source = f"\ufeff---\r\nname: a\r\ndescription: {text}\r\ntools: [read]\r\n---\r\nBody\r\n"
    fields = {"name": "a", "description": text, "tools": ["read"]}
    assert read(tmp_path, source, *shape) == (fields, "Body", [("note", 3)])


@pytest.mark.parametrize(
    ("written", "fields"),
    [
        ("description: 'It's here'", {"description": "It's here"}),
        ('description: "C:\\dir\\x"', {"description": "C:\\dir\\x"}),
        ("description: One\n  Use for: two\nthree", {"description": "One Use for: two three"}),
        ("description:\n  Use for: two", {"description": "Use for: two"}),
        ("description: A\n\nB\nname: c", {"description": "A B", "name": "c"}),
        ("name:a\ndescription\uff1ab", {"name": "a", "description": "b"}),
        ("name: a\n\tinclusion: manual", {"name": "a", "inclusion": "manual"}),
        ("fileMatchPattern: **/*.ts # typed", {"fileMatchPattern": "**/*.ts"}),
        ("globs: [*.{a,b}, src/**, '*.c']", {"globs": ["*.{a,b}", "src/**", "*.c"]}),
        ('globs: "*.a", "*.b"', {"globs": ["*.a", "*.b"]}),
        ("globs:\n\t- *.a\n\t- b", {"globs": ["*.a", "b"]}),
        ("x:\n  a: |\n    b: *c\n  d: @e", {"x": {"a": "b: *c\n", "d": "@e"}}),
    ],
)
def test_other_loose_forms(tmp_path, written, fields):
    assert read(tmp_path, f"---\n{written}\n---\nBody")[:2] == (fields, "Body")


@pytest.mark.parametrize("closing", ["", "\n", "--\n", "----\n", " ---\n", "...\n"])
@pytest.mark.parametrize("body", ["# Title\nDo it.", "Do it.", "# Title\n\nOne.\n\n---\n\nTwo."])
def test_front_matter_that_is_not_closed_ends_with_its_keys(tmp_path, closing, body):
    found = read(tmp_path, f"---\nname: a\n{closing}{body}")
    assert found == ({"name": "a"}, body, [("note", 1)])


def test_a_rule_above_prose_is_no_front_matter(tmp_path):
    assert read(tmp_path, "---\nNote: be brief.\n") == (None, "---\nNote: be brief.", [])


@pytest.mark.parametrize(
    "restriction",
    [
        "\trules:\n\t\t- capability: fs_read\n\t\t\teffect: deny\n\t\t\tmatch: [*.env]",
        "  rules:\n  - capability: fs_read\n    effect: deny\n    match:\n    - *.env # 'keys'",
        "  rules:\n  - capability: fs_read\n    effect: deny\n    match: [\n    *.env #keys\n    ]",
    ],
)
def test_a_plain_restriction_binds_in_a_loose_agent(project, restriction):
    text = (
        f"---\ndescription: Use for: x\ntools: [read, @git]\npermissions:\n{restriction}\n---\nHi"
    )
    project.write(".kiro/agents/a.md", text)
    assert list(map(project.judge("fs_read", agent="a"), ["a.env", "b"])) == ["deny", "allow"]


@pytest.mark.parametrize(
    "rest",
    [
        "excludedTools: [shell\n---",
        "excludedTools: [shell] [write]\n---",
        "excludedTools: shell: always\n---",
        "excludedTools: `shell`\n---",
        "excludedTools: *guards\n---",
        "excluded_tools: [shell\n---",
        "  excludedTools: [shell]\n---",
        "\x1b[32mexcludedTools: [shell]\n---",
        "\u200bexcludedTools: [shell]\n---",
        "excludedTools = [shell]\n---",
        "permissions:\n  rules:\n\t- capability: shell\n    effect: deny\n---",
        "You review.\nexcludedTools: [shell]",
        "excludedTools:\n- write\n\n- shell",
    ],
)
def test_a_restriction_in_doubt_is_an_error(tmp_path, rest):
    with pytest.raises(ConfigError):
        read(tmp_path, f"---\ndescription: Use for: x\n{rest}\nBody", AgentFile)


def test_no_mix_of_loose_values_costs_an_agent_its_restriction(tmp_path):
    chance = random.Random(1)
    for _ in range(200):
        lines = [f"{key}: {chance.choice(TEXTS)}" for key in ("description", "welcomeMessage")]
        lines.append("excludedTools: [shell, @git]")
        chance.shuffle(lines)
        text = "\n".join(["---", *lines, chance.choice(["---", ""]), "Body"])
        fields, body, _ = read(tmp_path, text, AgentFile)
        assert (fields["excludedTools"], body) == (["shell", "@git"], "Body")


def test_a_loose_prompt_expands(project, model):
    project.write(
        ".kiro/prompts/tide.md", "---\ndescription: a: b\nargument-hint: [a] [b]\n---\nEbb"
    )
    model.script("ok")
    assert project.chat("/tide").returncode == 0
    assert project.findings() == [("note", "loose-front-matter", line) for line in (2, 3)]


def test_a_loose_power_loads(tmp_path):
    (tmp_path / "POWER.md").write_text("---\ndescription: Use for: x\nkeywords: a, b\n---\nHi")
    power = read_power(tmp_path, Findings())
    assert (power.description, power.keywords) == ("Use for: x", ["a", "b"])
