import pytest

from tests.support.script import Call, Say, bash, call


def test_a_reply_without_calls_ends_the_turn(project, model, api):
    model.script(Say("Hello.", input_tokens=120, output_tokens=7))
    outcome = project.converse("hi").outcome
    assert (outcome.reason, outcome.answer) == ("end_turn", "Hello.")
    assert (outcome.usage.input_tokens, outcome.usage.output_tokens) == (120, 7)


def test_a_later_prompt_sees_the_earlier_turn(project, model, api):
    model.script("one", "two")
    project.converse("first", "second")
    assert model.last.prompts == ["first", "second"]


def test_no_call_of_a_cut_off_reply_runs(project, model, api):
    calls = [call("fs_write", path="a", text="whole"), Call("fs_write", '{"path": "b", "te')]
    results = project.results_of(Say(calls=calls, cut_off=True))
    assert [result.status for result in results] == ["not_run", "not_run"]
    assert "smaller pieces" in results[0].text
    assert not list(project.root.iterdir())


def test_max_turns_stops_with_every_call_answered(project, model):
    model.script(bash("echo 1"), bash("echo 2"))
    seen = project.converse(max_turns=2, trust_all_tools=True)
    assert seen.outcome.reason == "max_turn_requests"
    assert [result.text for result in seen.results] == ["1\n", "2\n"]


def test_max_tokens_counts_the_whole_conversation(project, model):
    model.script(Say("a", input_tokens=600), Say(calls=[bash("true")], input_tokens=600))
    seen = project.converse("one", "two", max_tokens=1000, trust_all_tools=True)
    assert seen.outcome.reason == "max_tokens"
    assert "1,220 tokens" in seen.outcome.explanation


@pytest.mark.parametrize("cycle", [["true"], ["echo a", "echo b"], ["echo a", "echo b", "echo c"]])
def test_a_model_that_repeats_itself_is_warned_and_then_stopped(project, model, cycle):
    model.script(*(bash(command) for command in cycle * 5))
    assert project.converse(trust_all_tools=True).outcome.reason == "repeating"
    assert "repeating the same calls" in model.last.prompts[-1]


def test_the_same_call_with_new_results_is_progress(project):
    results = project.results_of(*(bash("echo >>f; wc -l <f") for _ in range(7)))
    assert results[-1].text.strip() == "7"


def test_the_system_prompt_states_the_facts_of_the_workspace(project, model):
    project.write(".git/HEAD", "ref: refs/heads/fig\n")
    model.script("ok")
    project.converse()
    assert str(project.root) in model.last.system
    assert "on branch fig" in model.last.system


@pytest.mark.parametrize(("answers", "fact"), [(None, "Nobody can approve"), ([], "user is asked")])
def test_the_working_facts_stay_beside_an_agents_own_prompt(project, answers, fact):
    project.agent(prompt="Be a pirate.")
    system = project.first_request(answers=answers, trust_workspace=True).system
    assert "You are Hookline" not in system
    assert fact in system
    assert "does not carry over" in system
