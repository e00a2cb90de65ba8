import json

import pytest


def test_layers_win_key_by_key(project):
    project.write("~/.kiro/settings/cli.json", {"api.timeout": 1, "chat.enableThinking": True})
    project.run("settings", "api.timeout", "2")
    assert project.run("settings", "api.timeout").stdout == "2 (global)\n"
    project.run("settings", "--workspace", "api.timeout", "40")
    assert project.run("settings", "api.timeout").stdout == "40 (workspace)\n"
    listed = json.loads(project.run("settings", "list", "-f", "json").stdout)
    assert (listed["api.timeout"], listed["chat.enableThinking"]) == (40, True)
    assert "api.maxRetries = 3 (default)" in project.run("settings", "list", "--all").stdout


def test_setting_and_deleting_leave_the_rest_of_the_file_alone(project):
    before = '\ufeff{\r\n\t// mine\r\n\t"api.timeout": 9\r\n}\r\n'
    project.write(".kiro/settings/cli.json", before)
    project.run("settings", "--workspace", "chat.defaultAgent", "123")
    assert '9,\r\n\t"chat.defaultAgent": "123"\r\n' in project.read(".kiro/settings/cli.json")
    project.run("settings", "--workspace", "-d", "chat.defaultAgent")
    assert project.read(".kiro/settings/cli.json") == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["chat.defaultModle", "x"], "Did you mean 'chat.defaultModel'?"),
        (["api.timeout", "soon"], "must be a number"),
        (["api.timeout", "-1"], "at least"),
        (["--workspace", "providers", "{}"], "cannot set"),
        (["chat.defaultAgent"], "not set"),
    ],
)
def test_a_bad_request_changes_nothing(project, arguments, cause):
    before = project.read("~/.hookline/settings.json")
    run = project.run("settings", *arguments)
    assert (run.returncode, project.read("~/.hookline/settings.json")) == (1, before)
    assert cause in run.stderr
