import sys

import pytest

from tests.support.servers import configure, stub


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
