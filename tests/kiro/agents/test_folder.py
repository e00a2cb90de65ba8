"""A Markdown file beside a JSON agent: its prompt, its resource, or a second definition."""

import pytest

from tests.support.hooks import RECORD, recorded
from tests.support.script import bash

DENY_RM = {"shell": {"deniedCommands": ["rm .*"]}}
FRONT_MATTERS = [
    "",
    "---\nname: dev\ndescription: Works\n---\n",
    "---\nname: dev\ntools: [read]\n---\n",
    "---\npermissions: {rules: [{effect: nonsense\n---\n",
]


def codes(project, *paths):
    return [code for _, code, _ in project.findings(*paths)]


@pytest.mark.parametrize("front_matter", FRONT_MATTERS)
@pytest.mark.parametrize(
    "fields",
    [
        {"prompt": "file://dev.md"},
        {"prompt": "file://./dev.md"},
        {"prompt": "file://agents/dev.md"},
        {"prompt": "file://.kiro/agents/dev.md"},
        {"resources": ["file://.kiro/agents/dev.md"]},
    ],
)
def test_a_file_that_a_json_agent_names_is_no_agent(project, fields, front_matter):
    project.agent(tools=["shell"], toolsSettings=DENY_RM, **fields)
    project.write(".kiro/agents/dev.md", f"{front_matter}Mind the gap.")
    request = project.first_request()
    assert "execute_bash" in request.tools
    assert "Mind the gap." in request.system
    assert project.judge()("rm x") == "deny"
    assert set(codes(project)) <= {"v3-skips", "prompt-path"}
    assert codes(project, ".kiro/agents/dev.md") == []


@pytest.mark.parametrize(
    ("written", "place", "is_noted"),
    [
        ("p.md", ".kiro/agents/p.md", False),
        ("prompts/p.md", ".kiro/prompts/p.md", True),
        ("./docs/p.md", "docs/p.md", True),
    ],
)
def test_a_prompt_is_found_from_kiro_or_the_workspace(project, written, place, is_noted):
    project.agent(prompt=f"file://{written}")
    project.write(place, "Found me.")
    assert project.first_request().system.startswith("Found me.")
    assert project.findings() == ([("note", "prompt-path", 6)] if is_noted else [])


def test_the_documented_place_of_a_prompt_comes_first(project):
    project.agent(prompt="file://p.md")
    project.write(".kiro/agents/p.md", "Near.")
    project.write("p.md", "Far.")
    assert project.first_request().system.startswith("Near.")


def test_a_glob_over_the_folder_leaves_real_agents_alone(project):
    project.agent(resources=["file://.kiro/agents/*.md"])
    project.write(".kiro/agents/notes.md", "No front matter.")
    project.write(".kiro/agents/other.md", "---\ntools: [read]\n---\nI am another.")
    assert project.first_request(agent="other").system.startswith("I am another.")
    assert codes(project) == []


def test_a_workspace_cannot_take_away_a_global_agent_by_naming_its_file(project):
    project.write("~/.kiro/agents/mine.md", "---\ntools: [read]\n---\nMine.")
    project.agent(resources=[f"file://{project.path('~/.kiro/agents/mine.md')}"])
    assert project.first_request(agent="mine").system.startswith("Mine.")


@pytest.mark.parametrize("name", ["dev", "The Developer"])
def test_a_twin_without_tools_yields_but_its_denies_bind(project, name):
    project.agent(tools=["shell"], prompt="From JSON.")
    deny = "permissions: {rules: [{capability: shell, effect: deny, match: ['rm *']}]}"
    project.write(".kiro/agents/dev.md", f"---\nname: {name}\n{deny}\n---\nFrom Markdown.")
    request = project.first_request()
    assert request.system.startswith("From JSON.")
    assert "execute_bash" in request.tools
    assert project.judge()("rm x") == "deny"
    assert project.findings() == [("note", "shadowed", 1)]


@pytest.mark.parametrize(("engine", "winner"), [(None, "Markdown"), ("v2", "JSON"), ("v1", "JSON")])
def test_of_two_definitions_the_loser_still_restricts(project, model, engine, winner):
    project.agent(
        prompt="JSON",
        toolsSettings=DENY_RM,
        hooks={"preToolUse": [{"matcher": "shell", "command": RECORD}]},
    )
    deny = "permissions: {rules: [{capability: shell, effect: deny, match: ['mv *']}]}"
    project.write(".kiro/agents/dev.md", f"---\ntools: [shell]\n{deny}\n---\nMarkdown")
    results = project.results_of([bash("rm x"), bash("mv x y"), bash("true")], engine=engine)
    assert model.last.system.startswith(winner)
    assert [result.status for result in results] == ["refused", "refused", "ok"]
    assert len(recorded(project)) == 3
    assert "shadowed" in codes(project)


def test_the_loser_grants_nothing_and_starts_nothing(project):
    project.agent(allowedTools=["shell"], hooks={"agentSpawn": [{"command": RECORD}]})
    project.write(".kiro/agents/dev.md", "---\ntools: [shell]\n---\nMarkdown")
    project.first_request()
    assert (project.judge()("touch x"), recorded(project)) == ("ask", [])


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "dev", "toolsSettings": ',
        '{"name": "dev", "toolsSettings": {"shell": {"deniedCommands": ["rm (.*"]}}}',
    ],
)
def test_a_loser_whose_denies_cannot_be_read_stops_the_agent(project, text):
    project.write(".kiro/agents/dev.json", text)
    project.write(".kiro/agents/dev.md", "---\ntools: [shell]\n---\nMarkdown")
    result = project.chat("--agent", "dev", "go")
    assert (result.returncode, "dev.json:1" in result.stderr) == (4, True)
