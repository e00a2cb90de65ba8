"""Files that were pasted from a web page or a chat, or that a program wrote carelessly."""

import pytest

from hookline.core.diagnostics import Findings
from hookline.kiro.powers import read_power
from hookline.kiro.tasks import read_tasks
from hookline.workspace.check import check
from hookline.workspace.workspace import Workspace


def report(project):
    return "\n".join(map(str, check(Workspace(project.root, project.environ))))


@pytest.mark.parametrize("space", ["\xa0", "\t", "\u3000"])
def test_a_task_is_found_with_any_kind_of_space(project, space):
    text = "- [x] 1. One\n- [ ] 2. Two\n- [ ]* 3. Three\n".replace(" ", space)
    findings = Findings()
    tasks = read_tasks(project.write("tasks.md", text), findings).tasks
    found = [(task.number, task.status, task.optional) for task in tasks]
    assert found == [("1", "done", False), ("2", "open", False), ("3", "open", True)]
    assert not findings


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".kiro/agents/a.json", '{"tools": []}'),
        ("~/.kiro/settings/permissions.yaml", "rules: []"),
        (".kiro/steering/a.md", "---\ninclusion: manual\n---\nBe brief."),
        (".kiro/skills/a/SKILL.md", "---\nname: a\ndescription: b\n---\nDo it."),
    ],
)
def test_a_code_fence_around_a_file_is_named(project, name, text):
    project.write(name, f"```{name.rpartition('.')[2]}\n{text}\n```\n")
    assert "Remove the ``` lines" in report(project)


def test_a_document_may_start_with_a_code_block(project):
    project.write(".kiro/steering/a.md", "```sh\nmake test\n```\nRun that first.")
    assert report(project) == ""


@pytest.mark.parametrize(
    ("name", "text"),
    [("plugin.json", '{"description": null}'), ("POWER.md", "---\ndescription:\n---\nUse it.")],
)
def test_a_power_with_a_null_description_has_none(project, name, text):
    folder = project.write(f"power/{name}", text).parent
    assert read_power(folder, Findings()).description == ""


@pytest.mark.parametrize("number", ["NaN", "Infinity", "-Infinity"])
def test_a_number_must_be_finite(project, number):
    settings = f'{{"models": {{"openai:m": {{"temperature": {number}}}}}}}'
    project.write("~/.hookline/settings.json", settings)
    assert "Use a finite number." in report(project)
