import pytest

from hookline.core.errors import HooklineError
from hookline.core.steering import Steering
from tests.support.hooks import RECORD, hook, install, printing, recorded
from tests.support.script import call
from tests.support.team import ask

COMPLETE = call("goal", command="complete", summary="pytest passes")


def test_the_agent_is_sent_back_until_it_reports_success(project, model, api):
    model.script("Tried.", "Tried again.", COMPLETE, "Done.")
    seen = project.converse("/goal make the tests pass")
    assert (seen.outcome.reason, seen.outcome.answer) == ("end_turn", "Done.")
    assert model.last.text.count("make the tests pass") == 3
    assert seen.notices[-1] == "The agent reports the goal as met, after 3 rounds: pytest passes"


@pytest.mark.parametrize(
    ("typed", "rounds"), [("win", 5), ("--max 2 win", 2), ("--max=1 win", 1), ("win --max 3", 3)]
)
def test_the_rounds_run_out(project, model, typed, rounds):
    model.script(*["Not yet."] * 6)
    outcome = project.converse(f"/goal {typed}").outcome
    assert (len(model.requests), outcome.reason) == (rounds, "max_turn_requests")
    assert "--max" not in model.last.text


@pytest.mark.parametrize("typed", ["--max", "--max 0 a", "--max 51 a", "--max a b", "--max 3"])
def test_a_bad_limit_sends_nothing(project, model, typed):
    with pytest.raises(HooklineError, match="--max"):
        project.converse(f"/goal {typed}")
    assert not model.requests


def test_only_the_main_agent_has_the_tool_and_only_during_the_goal(project, model):
    project.agent("helper", tools=["*", "goal"])
    model.script("Hello.", ask("helper", "help"), "Helped.", COMPLETE, "Done.", "Bye.")
    project.converse("hello", "/goal win", "bye", trust_all_tools=True)
    offered = ["goal" in request.tools for request in model.requests]
    assert offered == [False, True, False, True, True, False]


def test_an_agent_without_tools_can_report_but_not_with_an_empty_summary(project, model):
    project.agent(tools=[])
    model.script(call("goal", summary=" "), "Done?", COMPLETE, "Done.")
    seen = project.converse("/goal win", agent="dev", trust_workspace=True)
    assert [result.status for result in seen.results] == ["failed", "ok"]
    assert "after 2 rounds" in seen.notices[-1]


def test_stop_hooks_may_object_in_every_round(project, model):
    project.configure({"hooks.maxStopContinuations": 1})
    install(project, hook("Stop", f"{RECORD}; {printing(decision='block', reason='lint')}"))
    model.script(*["Not yet."] * 4)
    project.converse("/goal --max 2 win")
    assert [event["continuation_count"] for event in recorded(project)] == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("then", "reason"), [(["I cannot."], "max_turn_requests"), ([COMPLETE, "Fixed."], "end_turn")]
)
def test_a_stop_hook_that_objects_withdraws_the_report(project, model, then, reason):
    objection = printing(decision="block", reason="lint")
    install(project, hook("Stop", f"[ -e once ] && exit; touch once; {objection}"))
    model.script(COMPLETE, "Done.", *then)
    assert project.converse("/goal --max 1 win").outcome.reason == reason
    assert "Call the goal tool again" in model.last.text


def test_a_headless_run_fails_if_the_goal_is_not_met_and_keeps_to_its_limits(project, model):
    model.script(*["Not yet."] * 9)
    run = project.chat("/goal --max 2 win")
    assert (run.returncode, "not met after 2 rounds" in run.stderr) == (1, True)
    assert "--max-turns 3" in project.chat("--max-turns", "3", "/goal --max 50 win").stderr


def test_the_names_of_kiros_thinking_and_goal_tools_are_accepted(project):
    project.agent(tools=["read", "thinking", "goal"])
    assert not project.findings()


@pytest.mark.parametrize("engine", ["v1", "v2", "v3"])
def test_tool_hooks_see_the_report(project, model, engine):
    project.agent(tools=["*"], hooks={"preToolUse": [{"matcher": "*", "command": RECORD}]})
    model.script(COMPLETE, "Done.")
    project.converse("/goal win", agent="dev", engine=engine, trust_workspace=True)
    (event,) = recorded(project)
    assert (event["tool_name"], event["tool_input"]["summary"]) == ("goal", "pytest passes")


def test_a_message_joins_between_rounds_that_have_no_call(project, model):
    typed = ["be careful"]

    def steer(conversation):
        conversation.steering = Steering(typed.copy, lambda: [typed.pop()] if typed else [])

    model.script("Not yet.", "Not yet.")
    project.converse(steer, "/goal --max 2 win")
    assert ["be careful" in request.text for request in model.requests] == [False, True]
