import json

import pytest

from tests.support.hooks import RECORD, hook, install, printing, recorded
from tests.support.project import KEY
from tests.support.script import bash


def test_start_output_comes_once_and_prompt_output_each_time(project, model):
    start = hook("SessionStart", "echo branch: fig")
    broken = hook("sessionStart", f"{RECORD}; exit 1")
    install(project, start, broken, hook("promptSubmit", 'echo "heard $USER_PROMPT$MOCK_KEY"'))
    model.script("ok", "ok")
    project.converse("one $(x)", "two")
    first, second = model.last.prompts
    assert first.index("branch: fig") < first.index("one") < first.index("heard one $(x)\n")
    assert "heard two" in second
    assert "fig" not in second
    assert len(recorded(project)) == 1
    assert KEY not in model.last.text


@pytest.mark.parametrize(("engine", "is_told"), [("v3", True), ("v2", False), ("v1", False)])
def test_a_failing_prompt_hook_never_rejects_the_prompt(project, engine, is_told):
    install(project, hook("UserPromptSubmit", "echo stale; exit 2"))
    [prompt] = project.first_request("hello", engine=engine).prompts
    assert (prompt[:5], "code 2" in prompt and "stale" in prompt) == ("hello", is_told)


@pytest.mark.parametrize(
    ("command", "continues_in"),
    [
        ("echo Tests fail >&2; exit 1", "v3"),
        (printing(decision="block", reason="Tests fail"), "v1 v2 v3"),
        ("echo Tests fail >&2; exit 2", ""),
        ("echo Tests fail", ""),
    ],
)
@pytest.mark.parametrize("engine", ["v1", "v2", "v3"])
def test_what_makes_a_stop_hook_continue_the_turn(project, model, engine, command, continues_in):
    install(project, hook("Stop", f"[ -e once ] && exit; touch once; {command}"))
    model.script("first", "second")
    answer = project.converse(engine=engine).outcome.answer
    assert (answer == "second") == ("Tests fail" in model.last.text) == (engine in continues_in)


def test_the_cap_ends_a_stop_hook_that_is_never_satisfied(project, model):
    project.configure({"hooks.maxStopContinuations": 2})
    install(project, hook("Stop", f"{RECORD}; {printing(decision='block')}"))
    model.script("a", bash("echo 1"), "b", bash("echo 2"), "c")
    run = project.chat("-a", "go")
    assert (run.returncode, run.stdout) == (0, "c\n")
    assert "maxStopContinuations is 2" in run.stderr
    assert [event["continuation_count"] for event in recorded(project)] == [0, 1, 2]


def test_confirm_asks_and_passes_the_answer_on(project, model):
    options = [
        {"id": "yes", "label": "Ship", "run": True},
        {"id": "more", "label": "Not yet", "run": False, "continueReason": "Add a test."},
    ]
    confirm = {
        "question": "Old?",
        "options": options,
        "confirmCommand": printing(question="Ship?", options=[]),
    }
    install(project, hook("Stop", RECORD, confirm=confirm))
    model.script("headless", "one", "two")
    project.converse()
    seen = project.converse(answers=[1, 0])
    assert [question.text for question in seen.asked] == ["Ship?"] * 2
    assert "Add a test." in model.last.prompts[-1]
    assert [event["user_decision"] for event in recorded(project)] == ["yes"]


def test_session_end_fires_and_runs_are_in_stream_json(project, model):
    install(project, hook("SessionEnd", RECORD))
    model.script("ok")
    lines = [
        json.loads(line)
        for line in project.chat("--output-format", "stream-json", "go").stdout.splitlines()
    ]
    assert [line["type"] for line in lines[-3:]] == ["hookRun", "metadata", "runFinished"]
    [event] = recorded(project)
    assert (event["reason"], event["session_id"]) == ("shutdown", lines[-1]["data"]["sessionId"])


def test_hooks_shows_source_dialect_tools_and_runs_and_a_manual_one_runs_on_request(project, model):
    install(
        project,
        hook("Manual", "echo by hand", name="my task"),
        hook("PreToolUse", "echo hm", matcher="shell"),
    )
    model.script(bash("true"), "ok")
    shown = project.converse("go", "/hooks").outcome
    assert "PreToolUse: mine (V3, ~/.kiro/hooks/hooks.json:12)" in shown
    assert "matches: execute_bash\n    exited with code 0 after" in shown
    assert "by hand" not in model.last.text
    assert project.chat("/hooks run my task").stdout == "by hand\n"
    listed = json.loads(project.run("hooks", "list", "--format", "json").stdout)
    assert [(entry["matches"], entry["line"]) for entry in listed] == [
        (None, 4),
        (["execute_bash"], 12),
    ]


def test_json_that_is_not_addressed_to_hookline_is_context(project):
    install(project, hook("SessionStart", """echo notes; echo '{"decision": "use postgres"}'"""))
    assert "use postgres" in project.first_request().prompts[0]
