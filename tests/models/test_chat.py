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
    use_preset,
)
from tests.support.apis.chat import END, chunk
from tests.support.project import KEY
from tests.support.script import Say, Stream, call

CALL = ToolCall("a", "look", "{}")
HELLO = {"content": "hello"}
FUNCTION = {"name": "look", "description": "Looks.", "parameters": TOOL.schema}


def stream(*deltas, finish="stop", after=()):
    return Stream([*map(chunk, deltas), chunk({}, finish), *after, *END])


def piece(arguments=None, name=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


def test_the_request_holds_only_what_every_server_accepts(project, model):
    assert sent(project) == {
        "model": "m",
        "stream": True,
        "stream_options": {"include_usage": True},
        "tools": [{"type": "function", "function": FUNCTION}],
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "hi"}],
    }
    assert model.last.path == "/v1/chat/completions"
    assert model.last.headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("traits", "field", "value"),
    [
        ({"maxOutputTokens": 9}, "max_tokens", 9),
        (
            {"maxOutputTokens": 9, "maxTokensField": "max_completion_tokens"},
            "max_completion_tokens",
            9,
        ),
        ({"temperature": 0}, "temperature", 0),
        ({"sendStore": True}, "store", False),
        ({"sendStreamOptions": False}, "stream_options", None),
        (
            {"sendStrict": True},
            "tools",
            [{"type": "function", "function": FUNCTION | {"strict": False}}],
        ),
        ({"cacheKey": True}, "prompt_cache_key", "session-1"),
        ({}, "reasoning_effort", "high"),
        ({"efforts": ["low", "xhigh"]}, "reasoning_effort", "xhigh"),
        ({"reasoning": "none"}, "reasoning_effort", None),
        ({"reasoning": "template"}, "chat_template_kwargs", {"enable_thinking": True}),
    ],
)
def test_traits_of_the_request(project, model, traits, field, value):
    model.extensions = {"chat_template_kwargs"}
    project.use_api("chat", **traits)
    assert sent(project, effort="max").get(field) == value


@pytest.mark.parametrize(
    ("trait", "position", "field", "usual", "changed"),
    [
        ({"systemRole": "developer"}, 0, "role", "system", "developer"),
        ({"sendEmptyContent": True}, 2, "content", "absent", ""),
        ({"alwaysSendReasoning": True}, 2, "reasoning_content", "absent", ""),
        ({"nameResults": True}, 3, "name", "absent", "look"),
        ({"replyAfterResults": True}, 4, "role", "user", "assistant"),
    ],
)
def test_traits_of_the_messages(project, model, trait, position, field, usual, changed):
    model.extensions = {"reasoning_content", "name"}
    history = prompt("hi"), reply(Text(""), CALL), result(CALL), prompt("so?")
    assert sent(project, *history)["messages"][position].get(field, "absent") == usual
    project.use_api("chat", **trait)
    assert sent(project, *history)["messages"][position][field] == changed


def test_assistant_text_is_one_string(project):
    body = replayed(project, reply(Text("a"), Text("b")))
    assert body["messages"][2] == {"role": "assistant", "content": "a\n\nb"}


def test_images_follow_the_last_result_as_the_users(project):
    other = ToolCall("b", "look", "{}")
    history = prompt("hi"), reply(CALL, other), result(CALL, "seen", PICTURE), result(other)
    first, second, images = sent(project, *history)["messages"][3:]
    assert (first["content"], second["role"], images["role"]) == ("seen", "tool", "user")
    assert images["content"][1] == {"type": "image_url", "image_url": {"url": PICTURE.data_url}}


def test_the_tools_field_is_sent_whenever_history_holds_calls(project):
    assert "tools" not in sent(project, tools=[])
    assert replayed(project, reply(CALL), tools=[])["tools"] == []


X, Y = '{"at":"x"}', '{"at":"y"}'
WAYS_TO_SEND_TWO_CALLS = {
    "interleaved by index": [
        piece(None, "look", id="a", index=0),
        piece(Y[:3], "look", id="b", index=1),
        piece(X, index=0),
        piece(Y[3:], index=1),
    ],
    "no index": [piece(X[:3], "look", id="a"), piece(X[3:]), piece(Y, "look", id="b")],
    "one index": [piece(X, "look", id="a", index=0), piece(Y, "look", id="b", index=0)],
    "one id": [piece(X, "look", id="a", index=0), piece(Y, "look", id="a", index=1)],
    "no id": [piece(X, "look", index=0), piece(Y, "look", index=1)],
    "neither": [piece(X, "look", id=""), piece(Y, "look", id="")],
    "id and name repeated": [
        piece(X[:3], "look", id="a"),
        piece(X[3:], "look", id="a"),
        piece(Y, "look", id="b"),
    ],
    "name repeated": [
        piece(X[:3], "look", index=0),
        piece(X[3:], "look", index=0),
        piece(Y, "look", index=1),
    ],
    "objects": [piece({"at": "x"}, "look", id="a"), piece({"at": "y"}, "look", id="b")],
}


@pytest.mark.parametrize("way", WAYS_TO_SEND_TWO_CALLS)
def test_calls_are_told_apart_whatever_the_finish_reason(project, way):
    calls = answer_to(project, stream(*WAYS_TO_SEND_TWO_CALLS[way])).calls
    assert [(c.name, c.arguments.replace(" ", "")) for c in calls] == [("look", X), ("look", Y)]
    assert len({c.id for c in calls} - {""}) == 2


def test_the_older_function_call_field(project):
    step = stream({"function_call": {"name": "look", "arguments": X}}, finish="function_call")
    assert [(c.name, c.arguments) for c in answer_to(project, step).calls] == [("look", X)]


@pytest.mark.parametrize(
    ("delta", "field"),
    [
        ({"reasoning_content": "hmm"}, "reasoning_content"),
        ({"reasoning_content": "", "reasoning": "hmm"}, "reasoning"),
        ({"reasoning_text": "hmm"}, "reasoning_text"),
        ({"reasoning_content": "hmm", "reasoning": "hmm"}, "reasoning_content"),
    ],
)
def test_reasoning_is_replayed_once_under_its_own_name(project, model, delta, field):
    model.extensions = {field}
    body = replayed(project, answer_to(project, stream(delta, HELLO)))
    assert body["messages"][2] == {"role": "assistant", "content": "hello", field: "hmm"}


def test_reasoning_that_came_with_a_call_is_logged_and_sent_back(project, model):
    model.extensions = {"reasoning_content"}
    model.script(Say("", [call("list_directory", path=".")], "let me see"), "Empty.", "Yes.")
    project.converse("look", "sure?")
    replays = [request.body["messages"][2]["reasoning_content"] for request in model.requests[1:]]
    assert replays == ["let me see"] * 2
    assert "let me see" in str(project.log())


COUNTS = {"prompt_tokens": 100, "completion_tokens": 7}
REASONED = {"completion_tokens_details": {"reasoning_tokens": 5}}


@pytest.mark.parametrize(
    ("last", "cached"),
    [
        (chunk(choices=[], usage=COUNTS | REASONED), 0),
        (chunk(choices=None, usage=COUNTS | {"prompt_tokens_details": {"cached_tokens": 60}}), 60),
        (chunk(choices=[{"usage": COUNTS | {"cached_tokens": 60}}]), 60),
    ],
)
def test_usage(project, last, cached):
    assert answer_to(project, stream(HELLO, after=[last])).usage == Usage(100, 7, cached)


def test_usage_that_never_comes_is_estimated(project):
    usage = answer_to(project, stream({"content": "x" * 40})).usage
    assert (usage.estimated, usage.output_tokens) == (True, 10)
    assert usage.input_tokens > 0


@pytest.mark.parametrize(
    ("finish", "stop"),
    [
        ("stop", "end"),
        ("end", "end"),
        ("something_new", "end"),
        (None, "end"),
        ("length", "cut_off"),
        ("model_length", "cut_off"),
        ("model_context_window_exceeded", "cut_off"),
        ("content_filter", "refused"),
        ("sensitive", "refused"),
    ],
)
def test_stop_reasons(project, finish, stop):
    assert answer_to(project, stream(HELLO, finish=finish)).stop == stop


def test_a_refusal_is_shown_as_text(project):
    refusal = answer_to(project, stream({"refusal": "No."}))
    assert (refusal.stop, refusal.text) == ("refused", "No.")


@pytest.mark.parametrize(
    ("event", "kind"),
    [
        ({"error": {"code": 502, "message": "upstream"}}, "busy"),
        ({"error": {"code": "rate_limit_exceeded", "message": "wait"}}, "busy"),
        ({"choices": [{"error": {"code": 400, "message": "no"}}]}, "invalid"),
        ({"object": "error", "message": "the engine died", "code": 500}, "busy"),
        (b'event: error\ndata: {"message": "overloaded", "code": 503}\n\n', "busy"),
        (b"event: error\ndata: try later\n\n", "busy"),
        (b'error: {"code": 400, "message": "prompt is too long"}\n\n', "overflow"),
        (chunk({}, "error"), "broken"),
        (chunk({}, "abort"), "broken"),
        (chunk({}, "network_error"), "broken"),
        (chunk({}, "insufficient_system_resource"), "broken"),
        (chunk({}, "function_call_filter: MALFORMED_FUNCTION_CALL"), "broken"),
    ],
)
def test_errors_inside_the_stream(project, event, kind):
    assert error_from(project, Stream([chunk(HELLO), event, *END])).kind == kind


@pytest.mark.parametrize(("name", "marked"), [("anthropic/claude-sonnet-5", 2), ("qwen/q", 0)])
def test_openrouter_request(project, model, name, marked):
    model.extensions = {"usage", "reasoning", "cache_control"}
    use_preset(project, "openrouter", name)
    body = replayed(project, reply(CALL), effort="low")
    assert (body["usage"], body["reasoning"]) == ({"include": True}, {"effort": "low"})
    assert model.last.text.count("cache_control") == marked
    if marked:
        for message in (body["messages"][0], body["messages"][-1]):
            assert message["content"][0]["cache_control"] == {"type": "ephemeral"}


def test_openrouter_reasoning_details_are_joined_and_replayed(project, model):
    model.extensions = {"usage", "reasoning", "reasoning_details"}
    use_preset(project, "openrouter", "x/y")
    text = {"type": "reasoning.text", "index": 0}
    encrypted = {"type": "reasoning.encrypted", "id": "a", "data": "opaque"}
    details = [text | {"text": "h"}, text | {"text": "mm"}, text | {"signature": "s"}, encrypted]
    step = stream(*({"reasoning_details": [d]} for d in details), piece("{}", "look", id="a"))
    step.events.insert(1, b": OPENROUTER PROCESSING\n\n")
    message = replayed(project, answer_to(project, step))["messages"][2]
    assert message["reasoning_details"] == [text | {"text": "hmm", "signature": "s"}, encrypted]


@pytest.mark.parametrize("vendor", ["google", "vertex"])
def test_gemini_signatures_are_echoed_on_their_call(project, model, vendor):
    model.extensions = {"extra_content"}
    use_preset(project, "gemini", "gemini-3-pro")
    extra = {vendor: {"thought_signature": "s"}}
    own_delta = {"tool_calls": [{"extra_content": extra}]}
    step = stream(piece(X, "look", id="a"), own_delta, piece(Y, "look", id="b"))
    body = replayed(project, answer_to(project, step))
    assert [c.get("extra_content") for c in body["messages"][2]["tool_calls"]] == [extra, None]
    assert "store" not in body
    assert body["stream_options"] == {"include_usage": True}  # Without it, no usage comes.


def test_gemini_gets_a_placeholder_for_another_models_call(project, model):
    model.extensions = {"extra_content"}
    use_preset(project, "gemini", "gemini-3-pro")
    foreign = reply(Reasoning("", {"data": "x"}), ToolCall("a", "look", "{}", {"id": "fc_1"}))
    (sent_call,) = replayed(project, foreign)["messages"][2]["tool_calls"]
    signature = {"thought_signature": "skip_thought_signature_validator"}
    assert sent_call["extra_content"] == {"google": signature}


def test_ollama_needs_no_key_and_gets_no_effort(project, model):
    project.environ["OLLAMA_HOST"] = f"127.0.0.1:{model.server_port}"
    project.configure({"chat.defaultModel": "ollama:qwen3:8b"})
    body = sent(project, effort="high")
    assert (body["model"], body["messages"][0]["role"]) == ("qwen3:8b", "system")
    assert "reasoning_effort" not in body
    assert "authorization" not in model.last.headers


def thinking(text):
    return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}


@pytest.mark.parametrize(
    "contents",
    [
        [[thinking("H")], [thinking("m."), {"type": "text", "text": "1"}], "44"],
        [[{"type": "thinking", "thinking": "Hm."}, {"type": "reference"}], "144"],
        ["\n<th", "ink>Hm.</", "think>\n", "\n144"],
    ],
)
def test_reasoning_inside_the_content_is_not_the_answer(project, contents):
    first = answer_to(project, stream(*({"content": content} for content in contents)))
    assert [(type(p), p.text) for p in first.parts] == [(Reasoning, "Hm."), (Text, "144")]
    assert replayed(project, first)["messages"][2] == {"role": "assistant", "content": "144"}
