"""Keys and forms that real folders use, beyond Kiro's own examples."""

import sys

import pytest

from tests.support.servers import configure, stub
from tests.support.team import Team, ask


def server_that_notes_its_folder(**fields):
    entry = stub("notes", "probe")
    script = 'echo "$PWD $DATA" >"$HOME/where"; exec "$@"'
    return {"command": "sh", "args": ["-c", script, "sh", sys.executable, *entry["args"]], **fields}


@pytest.mark.parametrize("cwd", ["tools", "${workspaceFolder}/tools"])
def test_a_server_starts_in_its_cwd(project, cwd):
    project.write("tools/server.txt")
    env = {"DATA": "${workspaceRoot}/data"}
    configure(project, notes=server_that_notes_its_folder(cwd=cwd, env=env))
    assert "mcp_notes_probe" in project.first_request().tools
    assert project.read("~/where") == f"{project.root}/tools {project.root}/data\n"


def test_a_missing_cwd_is_named(project, model):
    configure(project, notes=stub("notes", "probe", cwd="gone"))
    model.script("ok")
    assert f"its cwd, {project.root}/gone, is not a folder" in project.converse().notices[0]


def test_a_command_may_hold_a_bare_variable(project):
    project.environ["PYTHON"] = sys.executable
    configure(project, notes=stub("notes", "probe", command="$PYTHON"))
    assert "mcp_notes_probe" in project.first_request().tools


@pytest.mark.parametrize("uri", ["team", "team/", "team/*", "team/tidy", "team/*/SKILL.md"])
def test_a_skill_resource_may_name_folders(project, uri):
    project.write("team/README.md", "About our skills.")
    project.write("team/tidy/SKILL.md", "---\nname: tidy\ndescription: Sweeps up\n---\nSweep.")
    project.agent(resources=[f"skill://{uri}"])
    assert "Sweeps up" in project.first_request().text


@pytest.mark.parametrize(
    ("name", "entry", "expected"),
    [
        ("big-4.5", {"output_config": {"effort": "low"}, "thinking": {"type": "adaptive"}}, "low"),
        ("vendor/big-4.5", {"reasoning": {"effort": "high"}}, "high"),
        ("us.vendor.big-4-5-20250101-v1:0", {"effort": "low"}, "low"),
        ("big-4.5-mini", {"effort": "low"}, None),
    ],
)
def test_model_defaults_give_the_effort(project, name, entry, expected):
    project.use_api("chat", name)
    project.write(".kiro/settings/cli.json", {"chat.modelDefaults": {"big-4.5": entry}})
    assert project.first_request().body.get("reasoning_effort") == expected
    assert project.first_request(effort="medium").body["reasoning_effort"] == "medium"
    assert not project.findings()


def test_model_defaults_reach_a_subagent(project, model):
    project.configure({"chat.modelDefaults": {"mock:m": {"effort": "low"}}})
    team = Team(model, lead=[ask("kiro_planner", "part")], part=[])
    project.converse("lead", trust_all_tools=True)
    assert team.requests["part"][0].body["reasoning_effort"] == "low"
