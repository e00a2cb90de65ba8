import pytest

from hookline.core.events import TextDelta
from hookline.core.messages import Reasoning, ToolCall, Usage
from tests.models.asking import (
    PICTURE,
    TOOL,
    answer_to,
    ask,
    error_from,
    of,
    prompt,
    replayed,
    reply,
    result,
    sent,
)
from tests.support.script import Stream

SUMMARY = [{"type": "summary_text", "text": "hmm"}]
THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": SUMMARY, "encrypted_content": "opaque"}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "look", "arguments": "{}"}
HELLO = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
HELLO["content"] = [{"type": "output_text", "text": "hello", "annotations": []}]


@pytest.fixture(autouse=True)
def _responses(project):
    project.use_api("responses")


def stream(*items, ending="completed", **response):
    done = [{"type": "response.output_item.done", "item": item} for item in items]
    return Stream([*done, {"type": f"response.{ending}", "response": response}])


def test_the_request_is_stateless(project, model):
    tool = {"name": "look", "description": "Looks.", "parameters": TOOL.schema, "strict": False}
    content = [{"type": "input_text", "text": "hi"}]
    assert sent(project) == {
        "model": "m",
        "stream": True,
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": "session-1",
        "tools": [{"type": "function", **tool}],
        "instructions": "Be brief.",
        "input": [{"type": "message", "role": "user", "content": content}],
    }
    assert model.last.path == "/v1/responses"


@pytest.mark.parametrize(
    ("name", "traits", "field", "value"),
    [
        ("gpt-5", {}, "reasoning", {"effort": "high", "summary": "auto"}),
        ("gpt-5.2", {}, "reasoning", {"effort": "xhigh", "summary": "auto"}),
        ("gpt-4.1", {}, "reasoning", None),
        ("gpt-4.1", {}, "include", None),
        ("m", {"maxOutputTokens": 99}, "max_output_tokens", 99),
        ("m", {"cacheRetention": "24h"}, "prompt_cache_retention", "24h"),
    ],
)
def test_traits_of_the_request(project, name, traits, field, value):
    project.use_api("responses", name, **traits)
    assert sent(project, effort="max").get(field) == value


def test_a_result_holds_its_images(project):
    call = ToolCall("a", "look", "{}")
    body = sent(project, prompt("hi"), reply(call), result(call, "seen", PICTURE))
    text, image = body["input"][-1]["output"]
    assert (text["text"], image["image_url"]) == ("seen", PICTURE.data_url)


def test_items_are_replayed_whole_and_in_order(project):
    items = [THOUGHT, HELLO | {"phase": "commentary"}, CALL]
    assert replayed(project, answer_to(project, stream(*items)))["input"][1:-1] == items


def test_reasoning_that_led_to_nothing_is_left_out(project):
    assert replayed(project, answer_to(project, stream(HELLO, THOUGHT)))["input"][1:-1] == [HELLO]


def test_item_ids_are_left_out_after_a_switch(project):
    first = answer_to(project, stream(THOUGHT, HELLO, CALL))
    project.use_api("responses", "another")
    assert [item.get("id") for item in replayed(project, first)["input"]] == [None] * 4


def test_reasoning_that_is_only_an_id_is_not_asked_for_again(project):
    first = answer_to(project, stream(THOUGHT | {"encrypted_content": None}, CALL))
    _, call, _ = replayed(project, first)["input"]
    assert "id" not in call


def test_reasoning_in_plain_text_is_kept_for_replay(project):
    item = {
        "type": "reasoning",
        "summary": [],
        "content": [{"type": "reasoning_text", "text": "a"}],
    }
    assert answer_to(project, stream(item, CALL)).parts[0] == Reasoning("a", item)


def test_a_gateways_long_ids_are_shortened(project):
    long = "a+/=" * 110
    step = stream(THOUGHT | {"id": long}, CALL | {"id": long, "call_id": long})
    _, thought, call, output = replayed(project, answer_to(project, step))["input"]
    assert thought["type"] == "reasoning"
    assert call["id"][:3] == "fc_"
    assert call["call_id"] == output["call_id"]


def test_calls_come_from_finished_items_alone(project):
    step = stream({"type": "web_search_call"}, CALL)
    step.events.insert(0, {"type": "response.function_call_arguments.delta", "delta": "junk"})
    assert [call.arguments for call in answer_to(project, step).calls] == ["{}"]


@pytest.mark.parametrize(
    "step", [stream(HELLO), stream(output=[HELLO]), stream(THOUGHT, output=[THOUGHT, HELLO])]
)
def test_text_that_had_no_deltas_is_shown_once(project, model, step):
    model.script(step)
    events = []
    assert ask(project, events=events).text == "hello"
    assert of(TextDelta, events) == [TextDelta("hello")]


def test_usage(project):
    details = {"cached_tokens": 60, "cache_write_tokens": 20}
    usage = {"input_tokens": 100, "output_tokens": 7, "input_tokens_details": details}
    assert answer_to(project, stream(HELLO, usage=usage)).usage == Usage(100, 7, 60, 20)


@pytest.mark.parametrize(
    ("step", "stop"),
    [
        (stream(HELLO, ending="incomplete"), "cut_off"),
        (stream(HELLO, status="incomplete"), "cut_off"),
        (stream(ending="incomplete", incomplete_details={"reason": "content_filter"}), "refused"),
        (stream(HELLO | {"content": [{"type": "refusal", "refusal": "No."}]}), "refused"),
    ],
)
def test_stop_reasons(project, step, stop):
    assert answer_to(project, step).stop == stop


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        (stream(ending="failed", error={"code": "server_error", "message": "x"}), "busy"),
        (stream(ending="failed", error={"code": "context_length_exceeded"}), "overflow"),
        (stream(ending="failed", error=None), "busy"),
        (stream(HELLO, ending="cancelled"), "broken"),
        (Stream([{"type": "error", "code": "slow_down", "message": "x"}]), "busy"),
        (Stream([{"type": "error", "error": {"code": "insufficient_quota"}}]), "quota"),
    ],
)
def test_errors_inside_the_stream(project, step, kind):
    assert error_from(project, step).kind == kind
