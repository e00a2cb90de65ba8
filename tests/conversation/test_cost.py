"""What a run costs, where that is shown, and `--max-cost`."""

import asyncio
import json
import re

import pytest

import hookline
from hookline.core.errors import HooklineError
from hookline.frontends.terminal.status import status_line
from tests.support.script import Say, Stream, bash, call

PRICE = {"input": 1000, "output": 10_000, "cacheRead": 100, "cacheWrite": 2000}
"""A reply with 900 tokens in and 10 out costs a dollar."""


def a_dollar(text="", *calls):
    return Say(text, list(calls), input_tokens=900)


def with_usage(**usage):
    choice = {"index": 0, "delta": {"content": "Hi."}, "finish_reason": "stop"}
    counts = {"prompt_tokens": 1000, "completion_tokens": 10}
    return Stream([{"choices": [choice], "usage": counts | usage}])


@pytest.fixture
def priced(project):
    project.configure({"models": {"mock:m": {"price": PRICE}}})


def test_the_output_and_the_log_have_the_cost(project, model, api, priced):
    model.script(a_dollar("Hi."))
    run = project.chat("--output-format", "stream-json", "go")
    result = json.loads(run.stdout.splitlines()[-1])["data"]
    assert result["usage"]["costUsd"] == result["sessionUsage"]["costUsd"] == 1
    assert [record["usage"]["costUsd"] for record in project.log() if "usage" in record] == [1]


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300}}, 0.86),
        ({"prompt_cache_hit_tokens": 1000}, 0.2),
        ({"total_tokens": 1100}, 2),  # Gemini counts thinking only in the total.
        ({"cost": 0.25}, 0.25),
        ({"cost": 0}, 0),
    ],
)
def test_the_cost_of_a_chat_reply(project, model, priced, usage, cost):
    model.script(with_usage(**usage))
    assert project.converse().outcome.usage.cost_usd == cost


def test_the_status_line_and_usage_show_cost_and_caching(project, model, priced):
    model.script(with_usage(prompt_tokens_details={"cached_tokens": 500}), "Hi.")
    lines = []

    def look(conversation):
        lines.append(status_line(conversation, 100))

    assert re.search(r"500 \(50%\) +10 +\$0.6500", project.converse("go", look, "/usage").outcome)
    table = project.converse("/model mock:other", "go", look, "/usage", resume=True).outcome
    assert lines[0].endswith("50% cached · $0.6500")
    assert lines[1].endswith("cost unknown")
    assert re.search(r"This session.*unknown\n.*\"mock:other\": \{\"price\"", table)
    assert "$" not in table


def test_a_session_that_was_stored_without_costs_has_an_unknown_one(project, model, priced):
    model.script(a_dollar("One."), a_dollar("Two."))
    project.converse()
    log = project.latest_log()
    log.write_text(log.read_text().replace(',"costUsd":1.0', ""))
    table = project.converse("go", "/usage", resume=True).outcome
    assert re.search(r"This run.*\$1.00\nThis session.*unknown", table)


def test_the_limit_stops_a_subagent_and_its_parent(project, model, priced):
    delegate = call("invoke_sub_agent", name="kiro_default", prompt="work")
    model.script(a_dollar("", delegate), a_dollar("", bash("echo 1")), a_dollar("", bash("echo 2")))
    run = project.chat("-a", "--max-cost", "2.5", "go")
    assert run.returncode == 1
    assert "Stopped after $3.00, at --max-cost 2.5." in run.stderr
    assert len(model.requests) == 3


def test_a_compaction_counts_towards_the_limit(project, model, priced):
    model.script(*(a_dollar("word " * 300) for _ in range(4)), a_dollar("A summary."))
    seen = project.converse("a", "b", "c", "d", "/compact", "e", max_cost=5)
    assert (seen.outcome.reason, len(model.requests)) == ("max_tokens", 5)


def test_the_limit_refuses_to_start_without_a_price(project, model):
    run = project.chat("--max-cost", "1", "go")
    assert (run.returncode, model.requests) == (1, [])
    assert '"models": {"mock:m": {"price":' in run.stderr


def test_the_limit_refuses_a_later_model_without_a_price(project, model, priced):
    with pytest.raises(HooklineError, match="the price of mock:other is unknown"):
        project.converse("/model mock:other", max_cost=100)
    project.write("~/.kiro/agents/helper.json", {"name": "helper", "model": "mock:other"})
    [result] = project.results_of(call("invoke_sub_agent", name="helper", prompt="x"), max_cost=100)
    assert "the price of mock:other is unknown" in result.text


@pytest.mark.parametrize("amount", ["0", "nan", "lots"])
def test_the_limit_must_be_an_amount(project, amount):
    run = project.chat("--max-cost", amount, "go")
    assert run.returncode == 1
    assert "dollars above 0" in run.stderr


def test_the_refusal_points_to_a_mistyped_price(project):
    project.configure({"models": {"mock:m": {"price": {"input": 3}}}})
    assert re.search(r"settings.json:\d+.*output", project.chat("--max-cost", "1", "go").stderr)


def test_a_program_can_set_the_limit(project, model, priced, monkeypatch):
    monkeypatch.setenv("MOCK_KEY", project.environ["MOCK_KEY"])
    model.script(a_dollar("Hi."))

    async def talk():
        async with hookline.open_session(project.root, max_cost=1) as session:
            return await session.run("one"), await session.run("two")

    first, second = asyncio.run(talk())
    assert (first.usage.cost_usd, second.reason) == (1, "max_tokens")
