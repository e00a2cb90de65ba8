import shutil

import pytest

from hookline.agent.specs.outcome import failure_of
from hookline.agent.specs.schedule import waves_of
from hookline.core.diagnostics import Findings
from hookline.core.events import Outcome
from hookline.core.file_writer import FileWriter
from hookline.core.messages import Usage
from hookline.kiro.tasks import mark_task, read_tasks
from tests.support.hooks import RECORD, hook, install, recorded
from tests.support.project import wait_until
from tests.support.script import Say, bash, call
from tests.support.team import Team, ask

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
            mark_task(
                path, task, "open" if task.status == "done" else "done", FileWriter(project.home)
            )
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


def report(status, **arguments):
    return call("report_task_outcome", status=status, **arguments)


def run_review(project, model, *steps, flags=()):
    """Run one task that takes `steps`. Return the finished process and whether it was ticked."""
    project.write(FILE, "- [ ] 1. Review\n")
    Team(model, Review=steps)
    run = project.chat(*flags, "/spec run cart")
    assert run.returncode == (0 if boxes(project) == "x" else 1)
    return run, boxes(project) == "x"


def test_a_report_that_ends_in_a_count_of_failures_is_done(project, model):
    assert run_review(project, model, "Tests:\n- Passed: 12\n- Failed: 0")[1]


@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        ("**Failed:** 0", ""),
        ("| Passed | 3 |\n| Failed | 0 |", ""),
        ("Done.\nFailed logins now lock the account.", ""),
        ("FAILED tests/test_a.py was fixed", ""),
        ("No task failed.", ""),
        ("The queue retries when a task failed.\nAll green.", ""),
        ("- Task failed: 0", ""),
        ("* task failed events are logged", ""),
        ("The log no longer says SUBTASK FAILED.", ""),
        ("", ""),
        ("No.\r\nTASK FAILED: no database\r\n", "no database"),
        ("Sorry. **TASK FAILED**: no database", "no database"),
        ("__TASK FAILED__", "The agent gave up."),
        ("## Task failed\n\nno database", "no database"),
        ("Tried.\n**Task failed:** no database", "no database"),
    ],
)
def test_without_a_call_only_the_marker_fails_a_task(answer, failure):
    assert failure_of(Outcome("end_turn", answer, Usage())) == failure


@pytest.mark.parametrize(
    ("steps", "failure"),
    [
        ([report("failed", reason="no database"), "All is well."], "no database"),
        ([report("failed"), "The disk is full."], "The disk is full."),
        ([report("done"), "The worker now logs TASK FAILED."], ""),
        ([report("failed"), report("done"), "Mended."], ""),
        ([report("maybe"), "I am unsure."], "the status 'maybe'"),
        ([report("done"), bash("touch a"), "Done."], "last call was refused"),
        ([report("done"), Say("Do", cut_off=True)], "limit"),
    ],
)
def test_a_task_reports_its_outcome_through_a_call(project, model, steps, failure):
    run, is_ticked = run_review(project, model, *steps)
    assert is_ticked == (not failure)
    assert failure in run.stderr


def test_no_configuration_keeps_a_task_from_reporting(project, model):
    project.agent(tools=[], excludedTools=["*"], toolsSettings={"denyByDefault": True})
    project.rules({"effect": "deny", "capability": "all"})
    install(project, hook("PreToolUse", "exit 2"), hook("PostTaskExec", RECORD))
    steps = report("failed", reason="no tools"), "Done."
    run, is_ticked = run_review(project, model, *steps, flags=["--trust-workspace"])
    assert list(model.last.tools) == ["report_task_outcome"]
    assert (is_ticked, recorded(project)[0]["task_success"]) == (False, False)
    assert "no tools" in run.stderr


def test_a_report_belongs_to_its_own_task_and_nothing_else_has_the_tool(project, model):
    project.write(FILE, TASKS)
    project.agent()
    install(project, hook("PostTaskExec", prompt="Tidy up"))
    team = Team(
        model,
        Tidy=[],
        Table=[report("failed")],
        Screen=[ask("dev", "Helper"), report("done")],
        Helper=[],
        Hello=[],
    )
    assert (project.chat("-a", "/spec run cart").returncode, boxes(project)) == (1, "  ~ x ")
    project.chat("-a", "Hello")
    for word in ("Helper", "Tidy", "Hello"):
        assert "report_task_outcome" not in team.requests[word][0].text


@pytest.mark.parametrize(
    ("status", "is_done"), [("FAILED", False), ("blocked", False), ("Done", True)]
)
def test_a_status_is_read_in_any_case_and_an_unknown_one_is_no_success(
    project, model, status, is_done
):
    assert run_review(project, model, report(status), "That is all.")[1] == is_done
