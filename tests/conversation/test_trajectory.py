"""`--trajectory`. scripts/harbor-proof has Harbor's own model validate such files."""

import json
import signal
from pathlib import Path

import pytest

from hookline.core.errors import HooklineError
from tests.support.project import KEY, PATIENCE, wait_until
from tests.support.script import Call, Failure, Say, bash, call
from tests.support.window import Windowed

FILE = Path("run.json")


def checked(trajectory):
    """Check the rules of ATIF that tie one field to another."""
    steps, inner = trajectory["steps"], trajectory.get("subagent_trajectories", [])
    assert trajectory["schema_version"] == "ATIF-v1.8"
    assert [step["step_id"] for step in steps] == list(range(1, len(steps) + 1)) != []
    referred = []
    for step in steps:
        assert step["source"] == "agent" or not step.keys() & {"metrics", "tool_calls"}
        calls = [each["tool_call_id"] for each in step.get("tool_calls", [])]
        for result in results(step):
            assert result.get("source_call_id") in [*calls, None]
            referred += [ref["trajectory_id"] for ref in result.get("subagent_trajectory_ref", [])]
    assert sorted(referred) == sorted(checked(each)["trajectory_id"] for each in inner)
    return trajectory


def results(step):
    return step.get("observation", {}).get("results", [])


def saved(project):
    return checked(json.loads(project.read("run.json")))


def run(project, *prompts, **options):
    project.converse(*prompts, trajectory=FILE, trust_all_tools=True, **options)
    return saved(project)


def messages(trajectory):
    return [step["message"] for step in trajectory["steps"]]


def test_a_run_has_its_steps_calls_reasoning_tokens_and_cost(project, model, api):
    project.use_api(api, price={"input": 1000, "output": 2000})
    model.extensions.add("reasoning_content")
    first = Say("Looking.", [bash("echo hi")], reasoning="Hm.", input_tokens=100)
    model.script(first, Say("Done.", input_tokens=200))
    trajectory = run(project, "greet")
    user, work, answer = trajectory["steps"]
    assert (user["source"], messages(trajectory)) == ("user", ["greet", "Looking.", "Done."])
    assert (work["reasoning_content"], answer["model_name"]) == ("Hm.", "mock:m")
    assert work["tool_calls"][0]["arguments"] == {"command": "echo hi"}
    assert "hi" in results(work)[0]["content"]
    assert (work["metrics"]["prompt_tokens"], work["metrics"]["cost_usd"]) == (100, 0.12)
    totals = trajectory["final_metrics"]
    assert (totals["total_completion_tokens"], totals["total_cost_usd"]) == (20, 0.34)
    assert trajectory["extra"] == {"stop_reason": "end_turn"}


@pytest.mark.parametrize("arguments", ['{"command": "ec', "[1]"])
def test_arguments_that_are_no_object_are_kept_as_text(project, model, arguments):
    model.script(Call("execute_bash", arguments), "Done.")
    trajectory = run(project)
    [made] = trajectory["steps"][1]["tool_calls"]
    assert (made["arguments"], made["extra"]) == ({}, {"raw_arguments": arguments})
    assert "total_cost_usd" not in trajectory["final_metrics"]  # The price is unknown.


def test_keys_are_masked_even_if_the_model_escapes_them(project, model):
    escaped = f"\\u{ord(KEY[0]):04x}{KEY[1:]}"
    model.script(Call("execute_bash", f'{{"command": "echo {escaped}"}}'), KEY)
    assert KEY not in json.dumps(run(project, f"use {KEY}"))


def test_each_subagent_is_embedded_under_its_own_call(project, model):
    project.agent("helper")
    project.agent()
    calls = [call("invoke_sub_agent", name="helper", prompt="look") for _ in range(2)]
    model.script(calls, "one", "two", "Done.")
    trajectory = run(project)
    inner = {each["trajectory_id"]: each for each in trajectory["subagent_trajectories"]}
    assert len(inner) == 2
    for result in results(trajectory["steps"][1]):
        [ref] = result["subagent_trajectory_ref"]
        assert messages(inner[ref["trajectory_id"]]) == ["look", result["content"]]
    assert trajectory["final_metrics"]["total_completion_tokens"] == 40


@pytest.mark.parametrize("mode", ["checkpoint", "fork"])
def test_a_compaction_is_a_step_and_loses_none_before_it(project, model, mode):
    project.configure({"compaction.mode": mode})
    Windowed(model, 10**6, [f"answer {number}" for number in range(5)])
    trajectory = run(project, *(["word " * 300] * 4), "/compact", "next")
    steps = trajectory["steps"]
    assert [step["source"] for step in steps] == [*["user", "agent"] * 4, "system", "user", "agent"]
    assert steps[8]["extra"]["context_management"] == {"type": "compaction", "boundary": "replace"}
    assert "SUMMARY" in results(steps[8])[0]["content"]
    assert trajectory["final_metrics"]["total_completion_tokens"] == 10 * len(model.requests)


def test_a_resumed_run_counts_only_its_own_tokens(project, model):
    model.script("one", "two")
    project.converse("first")
    trajectory = run(project, "second", resume=True)
    assert messages(trajectory) == ["first", "one", "second", "two"]
    assert [step.get("is_copied_context") for step in trajectory["steps"]][1:3] == [True, None]
    assert trajectory["final_metrics"]["total_completion_tokens"] == 10


def test_a_limit_is_recorded(project, model):
    model.script(bash("true"))
    assert run(project, max_turns=1)["extra"] == {"stop_reason": "max_turn_requests"}


@pytest.mark.parametrize("options", [{}, {"agent": "missing"}])
def test_a_failed_run_is_written_with_its_error(project, model, options):
    model.script(Failure(401, {"error": {"message": "bad key"}}))
    with pytest.raises(HooklineError) as raised:
        run(project, **options)
    assert saved(project)["extra"] == {"stop_reason": "error"}
    assert str(raised.value) in messages(saved(project))[-1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_is_written(project, model, number):
    model.script(bash("touch started; sleep 60"))
    process = project.start("chat", "-a", "--trajectory", "run.json", "go")
    wait_until(project.path("started").exists)
    process.send_signal(number)
    process.communicate(timeout=PATIENCE)
    trajectory = saved(project)
    assert (process.returncode, trajectory["extra"]["stop_reason"]) == (128 + number, "cancelled")
    assert results(trajectory["steps"][1])[0]["extra"] == {"status": "interrupted"}


@pytest.mark.parametrize("name", [".", "missing/run.json", "file/run.json", "x" * 300, "loop"])
def test_a_path_that_cannot_be_written_is_refused_before_the_run(project, model, name):
    project.write("file")
    project.path("loop").symlink_to("loop")
    with pytest.raises(HooklineError, match="Cannot write the trajectory"):
        project.converse(trajectory=Path(name))
    assert not model.requests
