import json

import pytest

from hookline.core.messages import Reasoning, Text, ToolCall, Usage
from tests.models.asking import (
    PICTURE,
    TOOL,
    answer_to,
    error_from,
    prompt,
    replayed,
    reply,
    result,
    sent,
)
from tests.support.project import KEY
from tests.support.script import Say, Stream, call

MARKER = {"type": "ephemeral"}
HELLO = {"type": "text", "text": "hello"}


@pytest.fixture(autouse=True)
def _anthropic(project):
    project.use_api("anthropic")


def stream(*blocks, stop="end_turn", first=None, last=None):
    events = [{"type": "message_start", "message": {"usage": first}}, {"type": "ping"}]
    for index, block in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": last})
    return Stream([*events, {"type": "message_stop"}])


def test_the_request(project, model):
    assert sent(project) == {
        "model": "m",
        "max_tokens": 8192,
        "stream": True,
        "system": [{"type": "text", "text": "Be brief.", "cache_control": MARKER}],
        "tools": [{"name": "look", "description": "Looks.", "input_schema": TOOL.schema}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "hi", "cache_control": MARKER}]}
        ],
    }
    assert model.last.headers["anthropic-version"] == "2023-06-01"


@pytest.mark.parametrize("suffix", ["", "/", "/v1"])
@pytest.mark.parametrize(
    ("variable", "header"),
    [
        ("ANTHROPIC_API_KEY", {"x-api-key": KEY}),
        ("ANTHROPIC_AUTH_TOKEN", {"authorization": f"Bearer {KEY}"}),
    ],
)
def test_the_vendors_variables(project, model, suffix, variable, header):
    project.configure({"chat.defaultModel": "anthropic"})
    project.environ |= {variable: KEY, "ANTHROPIC_BASE_URL": model.url.removesuffix("/v1") + suffix}
    sent(project)
    assert model.last.path == "/v1/messages"
    assert {name: value for name, value in model.last.headers.items() if KEY in value} == header


def test_all_results_share_one_message_and_hold_their_images(project):
    one, two = ToolCall("a", "look", '{"at": "x"}'), ToolCall("b", "look", "")
    results = result(one, "seen", PICTURE), result(two, "no", status="failed")
    _, calls, answers = sent(project, prompt("hi"), reply(one, two), *results, prompt("so?"))[
        "messages"
    ]
    assert [block["input"] for block in calls["content"]] == [{"at": "x"}, {}]
    first, second, text = answers["content"]
    assert (first["is_error"], second["is_error"], text["text"]) == (False, True, "so?")
    source = {"type": "base64", "media_type": "image/png", "data": PICTURE.base64}
    assert first["content"][1] == {"type": "image", "source": source}


@pytest.mark.parametrize(
    "block",
    [
        {"type": "thinking", "thinking": "hmm", "signature": "s"},
        {"type": "thinking", "thinking": "", "signature": "s"},
        {"type": "redacted_thinking", "data": "opaque"},
    ],
)
def test_signed_thinking_is_replayed_unchanged(project, block):
    first = answer_to(project, stream(block, HELLO))
    assert replayed(project, first)["messages"][1]["content"] == [block, HELLO]


def test_unsigned_thinking_is_replayed_as_text(project):
    first = answer_to(project, stream({"type": "thinking", "thinking": "hmm"}, HELLO))
    content = replayed(project, first)["messages"][1]["content"]
    assert content == [{"type": "text", "text": "hmm"}, HELLO]


def test_a_message_never_ends_on_thinking(project):
    first = answer_to(project, stream(HELLO, {"type": "thinking", "signature": "s"}))
    assert first.parts == (Text("hello"), Reasoning("", {"signature": "s"}))
    assert replayed(project, first)["messages"][1]["content"] == [HELLO]


SUMMARIZED = {"type": "adaptive", "display": "summarized"}


@pytest.mark.parametrize(
    ("name", "effort", "thinking", "level"),
    [
        ("claude-sonnet-4-6", None, {"type": "adaptive"}, None),
        ("claude-sonnet-4-6", "xhigh", {"type": "adaptive"}, "high"),
        ("claude-opus-4-6", "max", {"type": "adaptive"}, "max"),
        ("claude-opus-4-7", "xhigh", SUMMARIZED, "xhigh"),
        ("claude-sonnet-5", "low", SUMMARIZED, "low"),
        ("claude-haiku-4-5", None, None, None),
        ("claude-opus-4-20250514", "low", {"type": "enabled", "budget_tokens": 2048}, None),
        ("claude-haiku-4-5", "max", {"type": "enabled", "budget_tokens": 24_000}, None),
    ],
)
def test_effort(project, model, name, effort, thinking, level):
    model.extensions = {"temperature"}  # Older models take it, though the SDK no longer lists it.
    project.use_api("anthropic", name, temperature=0.5)
    body = sent(project, effort=effort)
    assert body.get("thinking") == thinking
    assert body.get("output_config") == (level and {"effort": level})
    assert body.get("temperature") == (None if thinking else 0.5)
    interleaved = model.last.headers.get("anthropic-beta") == "interleaved-thinking-2025-05-14"
    assert interleaved == ("budget_tokens" in (thinking or {}))


def test_no_thinking_when_the_smallest_budget_does_not_fit(project):
    project.use_api("anthropic", maxOutputTokens=1024)
    assert "thinking" not in sent(project, effort="high")


@pytest.mark.parametrize(
    ("traits", "marker"),
    [
        ({}, MARKER),
        ({"cacheRetention": "1h"}, MARKER | {"ttl": "1h"}),
        ({"cacheMarkers": False}, None),
    ],
)
def test_cache_markers_sit_on_the_system_prompt_and_the_last_user_block(project, traits, marker):
    project.use_api("anthropic", **traits)
    body = replayed(project, answer_to(project, Say("a", [call("look"), call("look")], "hmm")))
    assert body["system"][0].get("cache_control") == marker
    assert body["messages"][-1]["content"][-1].get("cache_control") == marker
    assert json.dumps(body).count("cache_control") == (2 if marker else 0)


def test_usage_adds_the_cache_and_survives_nulls(project):
    first = {"input_tokens": 5, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20}
    last = {"input_tokens": None, "cache_read_input_tokens": None, "output_tokens": 7}
    assert answer_to(project, stream(HELLO, first=first, last=last)).usage == Usage(125, 7, 100, 20)


@pytest.mark.parametrize(
    ("reason", "stop"),
    [
        ("end_turn", "end"),
        ("stop_sequence", "end"),
        ("something_new", "end"),
        (None, "end"),
        ("max_tokens", "cut_off"),
        ("model_context_window_exceeded", "cut_off"),
        ("refusal", "refused"),
        ("sensitive", "refused"),
        ("pause_turn", "paused"),
    ],
)
def test_stop_reasons(project, reason, stop):
    assert answer_to(project, stream(HELLO, stop=reason)).stop == stop


def test_a_paused_turn_is_sent_again(project, model):
    model.script(stream(HELLO, stop="pause_turn"), "Done.")
    assert project.converse().outcome.answer == "Done."
    assert model.last.body["messages"][-1] == {"role": "assistant", "content": [HELLO]}


def test_unknown_blocks_are_ignored_and_a_call_may_come_whole(project):
    whole = {"type": "tool_use", "id": "t", "name": "look", "input": {"at": "x"}}
    parts = answer_to(project, stream({"type": "something_new"}, whole)).parts
    assert parts == (ToolCall("t", "look", '{"at": "x"}'),)


def test_an_error_inside_the_stream(project):
    event = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    error = error_from(project, Stream([*stream(HELLO).events[:3], event]))
    assert (error.kind, error.cause) == ("busy", "Overloaded")
