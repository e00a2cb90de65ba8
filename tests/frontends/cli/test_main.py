import json

import pytest

from hookline import __version__
from tests.support.script import bash


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["chat", "--bogus"], "--bogus"),
        (["chat", "--max-turns", "0", "hi"], "--max-turns"),
        (["chat", "--v2", "--v3", "hi"], "only one"),
        (["chat", "--no-interactive"], "no prompt"),
        (["chat", "--model", "antropic:x", "hi"], "Did you mean 'anthropic'?"),
        (["chat", "--cloud", "hi"], "Kiro's own service"),
        (["login", "--license", "pro"], "Kiro's own service"),
    ],
)
def test_bad_arguments_get_one_line_and_exit_code_1(project, arguments, cause):
    run = project.run(*arguments)
    assert (run.returncode, run.stdout) == (1, "")
    [line] = run.stderr.splitlines()
    assert cause in line


def test_a_flag_may_come_before_the_command(project, model):
    model.script(bash("touch a"), "Done.")
    project.run("--trust-tools", "shell", "chat", "--trust-tools", "write", "go")
    assert project.path("a").exists()


def test_with_no_model_the_error_lists_the_choices(project):
    project.path("~/.hookline/settings.json").unlink()
    run = project.chat("hi")
    assert run.returncode == 1
    for choice in ("--model local ", "2.5 GB", "local:tiny", "270 MB", "ANTHROPIC_API_KEY"):
        assert choice in run.stderr


def test_list_models_says_which_are_ready(project):
    listed = json.loads(project.run("chat", "--list-models", "--format", "json").stdout)
    ready = {entry["model"].partition(":")[0]: entry["ready"] for entry in listed}
    assert (ready["mock"], ready["anthropic"]) == (True, False)


def test_version(project):
    assert project.run("--version").stdout == f"hookline {__version__}\n"
