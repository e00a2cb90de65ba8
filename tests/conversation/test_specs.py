import shutil

import pytest

from hookline.agent.specs.schedule import waves_of
from hookline.core.diagnostics import Findings
from hookline.kiro.tasks import mark_task, read_tasks
from tests.support.hooks import RECORD, hook, install, recorded
from tests.support.project import wait_until
from tests.support.script import bash, call
from tests.support.team import Team

FILE = ".kiro/specs/cart/tasks.md"
TASKS = """\
- [ ] 1. Storage
  - [ ] 1.1 Table
    - With an index
  - [~] 1.2 Query
  - [ ]* 1.3 Fuzz
- [ ] 2. Screen
- [ ] 3. Review

```json
{"waves": [{"id": 0, "tasks": ["1.1", "2"]}, {"id": 1, "tasks": ["1.2", "1.3"]}]}
```
"""


def boxes(project):
    return "".join(
        line.partition("[")[2][0] for line in project.read(FILE).splitlines() if "- [" in line
    )


def document(name, text="# Text"):
    return [call("fs_write", path=f".kiro/specs/cart/{name}.md", text=text), "Written."]


def test_a_spec_goes_from_new_to_a_finished_run(project, model):
    model.script(*document("requirements"), *document("design"), *document("tasks", TASKS))
    assert "Once you agree" in project.chat("/spec new cart A shopping cart").stdout
    assert model.last.prompts[0].endswith("A shopping cart")
    seen = project.converse("/spec cart", answers=[0])
    assert [question.details for question in seen.asked] == [("# Text",)]
    assert boxes(project) == "  ~   "
    assert "1.1 Table" in project.chat("/spec view cart tasks").stdout

    install(
        project, hook("PreTaskExec", f"{RECORD}; echo Mind the index"), hook("PostTaskExec", RECORD)
    )
    waits = "touch {}; until test -e {}; do sleep 0.02; done"
    team = Team(model, Table=[bash(waits.format("a", "b"))], Screen=[bash(waits.format("b", "a"))])
    run = project.chat("-a", "/spec run cart")
    assert (run.returncode, boxes(project)) == (0, "xxx xx")
    assert all(
        text in team.requests["Table"][0].text for text in ("With an index", "Mind the index")
    )
    events = recorded(project)
    assert [event["task_name"] for event in events[4:]] == ["1.2 Query"] * 2 + ["3. Review"] * 2
    assert (events[-1]["task_success"], events[-1]["spec_name"]) == (True, str(project.path(FILE)))


def test_a_blocked_task_a_failed_one_and_a_killed_run(project, model):
    project.write(FILE, original := "\ufeff" + TASKS.replace("\n", "\r\n"))
    guard = "test -e leave || ! grep -q Screen || { echo Frozen >&2; exit 2; }"
    install(project, hook("PreTaskExec", guard))
    team = Team(model, Query=["No.\nTASK FAILED: no database", bash("touch running; sleep 5")])

    run = project.chat("-a", "/spec run cart")
    assert run.returncode == 1
    assert "Frozen" in run.stderr
    assert boxes(project) == " x~   "
    project.write("leave")
    run = project.chat("-a", "/spec run cart")
    assert run.returncode == 1
    assert "no database" in run.stderr
    assert boxes(project) == " x  x "

    process = project.start("chat", "-a", "/spec run cart")
    wait_until(project.path("running").exists)
    assert "Another process" in project.chat("-a", "/spec run cart").stderr
    process.kill()
    process.communicate()
    assert boxes(project) == " x- x "
    assert project.chat("-a", "/spec run cart").returncode == 0
    assert "was interrupted" in team.requests["Query"][-1].text
    assert project.read(FILE) == original.replace("[ ] ", "[x] ").replace("[~]", "[x]")


def test_a_task_that_ends_on_a_refusal_is_not_ticked(project, model):
    project.write(FILE, TASKS)
    Team(model, Review=[bash("touch a"), "I could not."])
    assert (project.chat("/spec run cart 3").returncode, boxes(project)) == (1, "  ~   ")


@pytest.mark.parametrize(
    "command", ["new ../x", "new", "run nope", "view cart design", "run cart 9", "new cart"]
)
def test_bad_input_is_an_error_before_any_model_call(project, model, command):
    project.write(FILE, TASKS)
    assert (project.chat(f"/spec {command}").returncode, model.requests) == (1, [])


def test_every_real_task_list_parses_and_a_tick_changes_one_byte(project, corpus):
    paths = list(corpus.glob("tasks/*/*"))
    for source in paths:
        shutil.copy(source, path := project.write(FILE))
        listed = read_tasks(path, Findings())
        due = [
            task for wave in waves_of(listed, (), optional=True) for lane in wave for task in lane
        ]
        assert len(due) == len(set(due))
        for task in listed.tasks[::5]:
            before = path.read_bytes()
            mark_task(path, task, "open" if task.status == "done" else "done")
            assert sum(a != b for a, b in zip(before, path.read_bytes(), strict=True)) == 1
    assert len(paths) == 11


def test_a_task_that_a_hook_never_accepts_is_not_ticked(project, model):
    project.write(FILE, TASKS)
    Team(model)
    install(project, hook("SubagentStop", "exit 1"))
    assert (project.chat("/spec run cart 3").returncode, boxes(project)) == (1, "  ~   ")


def test_a_checkpoint_keeps_its_place_between_waves(project):
    lines = [
        "- [ ] 1. A",
        "  - [ ]* 1.1 B",
        "- [ ] 2. Check",
        "<!--",
        "- [ ] 9. Old",
        "-->",
        "- [ ] 3. C",
    ]
    path = project.write(FILE, "\n".join([*lines, "```", '{"waves": [["1"], ["3"]]}', "```"]))
    waves = waves_of(read_tasks(path, Findings()), (), optional=False)
    assert [task.number for [[task]] in waves] == ["1", "2", "3"]
