import shutil
from pathlib import Path

import pytest

from tests.support.script import call


@pytest.fixture(autouse=True)
def _example(project):
    shutil.copytree(Path(__file__).parents[1] / "examples", project.root, dirs_exist_ok=True)


def test_its_cases_pass_once_the_folder_is_trusted_and_no_tool_runs(project, model):
    assert "not trusted" in project.run("test").stderr
    run = project.run("test", "--trust-workspace")
    assert (run.returncode, run.stdout.splitlines()[-1]) == (0, "5 cases passed, 0 failed.")
    assert project.read("prices.py")
    assert model.requests == []
    assert not project.path("~/.hookline/sessions").exists()


@pytest.mark.parametrize(
    ("case", "told"),
    [
        (
            "{tool: shell, input: {command: git push}, expect: allowed}",
            "Expected allowed, but it was denied",
        ),
        (
            "{tool: shell, input: {command: git push}, expect: denied, message: fig}",
            "'fig' is not in",
        ),
        ("{tool: shell, input: {cmd: ls}, expect: allowed}", "The call is not valid"),
        ("{tool: shell, expect: denied, mesage: fig}", "Did you mean 'message'?"),
    ],
)
def test_a_difference_fails(project, case, told):
    project.write("more.yaml", f"cases:\n  - {case}\n")
    run = project.run("test", "--trust-workspace", "more.yaml")
    assert run.returncode == 1
    assert all(words in run.stdout + run.stderr for words in (told, "more.yaml:2"))


def test_the_guard_the_formatter_and_the_stop_hook_work_together(project, model):
    model.script(
        call("str_replace", path="prices.py", oldStr="sum(prices)", newStr="0  "),
        "Done.",
        call("str_replace", path="test_prices.py", oldStr="6", newStr="0"),
        call("str_replace", path="prices.py", oldStr="return 0", newStr="return sum(prices)"),
        "Fixed.",
    )
    assert project.chat("--trust-workspace", "go").stdout == "Fixed.\n"
    assert "AssertionError" in model.last.prompts[-1]
    assert "Fix the code instead" in model.last.results[1]
    assert project.read("prices.py").endswith("sum(prices)\n")
