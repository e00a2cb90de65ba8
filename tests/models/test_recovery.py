"""Checks that nothing which a vendor rejects can end a session."""

import json
from contextlib import suppress

import pytest
from msgspec.structs import replace

from hookline.core.events import Notice
from hookline.core.messages import Reasoning, Text, ToolCall, ToolSpec
from hookline.models.failures import ModelError
from hookline.workspace.workspace import Workspace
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
    request,
    result,
    sent,
    use_preset,
    with_client,
)
from tests.models.test_failures import failure
from tests.support.apis import anthropic, responses
from tests.support.project import KEY
from tests.support.script import Failure, Say, Stream, call

THOUGHT = Say("One.", reasoning="Hm.", input_tokens=9)


def last_event(project, *arguments):
    run = project.chat("--output-format", "stream-json", *arguments)
    return json.loads(run.stdout.splitlines()[-1])["data"]


def test_bound_thinking_survives_a_changed_prefix(project, model):
    project.use_api("anthropic", "claude-sonnet-5-5")
    body = replayed(project, answer_to(project, THOUGHT), system="It is another day.")
    assert body["messages"][1]["content"][0]["thinking"] == "Hm."
    assert body["max_tokens"] == 128_000


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "`redacted_thinking` blocks in the latest assistant message cannot be modified."),
        (400, "messages.1.content.0: Invalid `data` in `redacted_thinking` block"),
        (404, "Item with id 'rs_1' not found. Items are not persisted when `store` is false."),
        (400, "'messages.2' : property 'reasoning_content' is unsupported"),
    ],
)
def test_other_words_for_rejected_thinking(project, model, status, message):
    project.use_api("responses")
    first = answer_to(project, THOUGHT)
    model.script(Failure(status, {"error": {"message": message}}))
    assert "Hm." not in str(replayed(project, first))


@pytest.mark.parametrize(
    ("status", "message"),
    [(500, "JSON schema conversion failed"), (400, "Failed to parse grammar")],
)
def test_a_schema_that_a_local_server_cannot_compile_costs_its_tool(
    project, model, status, message
):
    model.script(Failure(status, {"error": {"message": message}}))
    assert "tools" not in sent(project)


def test_rejected_thinking_is_left_out_and_later_thinking_is_kept(project, model):
    project.use_api("anthropic", "claude-sonnet-5-5", boundThinking=False)
    history = [prompt("hi"), answer_to(project, THOUGHT), prompt("more")]
    model.script(Say("Two.", reasoning="Aha."), "Three.")
    events = []

    async def use(client):
        second = await client.reply(request(*history, system="New."), events.append)
        await client.reply(request(*history, second, prompt("on"), system="New."), events.append)

    with_client(project, use)
    assert "signature" in model.rejections.pop()
    assert ("Hm." in model.last.text, "Aha." in model.last.text) == (False, True)
    (notice,) = of(Notice, events)
    assert "earlier thinking" in notice.text


@pytest.mark.parametrize(
    ("api", "name", "message", "field"),
    [
        (
            "anthropic",
            "claude-opus-5-5",
            "thinking.block_binding: Extra inputs are not permitted",
            "block_binding",
        ),
        ("responses", "gpt-5", "You must be verified to generate reasoning summaries", "summary"),
        ("chat", "m", 'Unknown name "stream_options"', "stream_options"),
        ("chat", "claude-sonnet-5", "Unknown field cache_control", "cache_control"),
        ("chat", "m", "Function tools with reasoning_effort are not supported", '"high"'),
        ("anthropic", "m", "tools.0.custom.input_schema: JSON schema is invalid", "look"),
    ],
)
def test_a_repair_is_announced_and_tried_once(project, model, api, name, message, field):
    project.use_api(api, name)
    model.script(*[failure(400, message)] * 3)
    events = []
    with pytest.raises(ModelError, match="rejected the request"):
        ask(project, events=events, effort="high")
    assert [field in received.text for received in model.requests] == [True, False]
    assert len(of(Notice, events)) == 1


def test_a_small_balance_limits_the_reply(project, model):
    model.script(failure(402, "You requested up to 65536 tokens, but can only afford 9000"), "ok")
    assert ask(project).text == "ok"
    assert model.last.body["max_tokens"] == 4500


@pytest.mark.parametrize("kiro_id", ["claude-sonnet-4", "claude-sonnet-4.5"])
def test_a_retired_id_moves_to_the_nearest_model(project, model, kiro_id):
    use_preset(project, "anthropic", "")
    project.agent(model=kiro_id)
    model.script("ok")
    assert "is retired, so anthropic:claude-sonnet-4-6" in project.chat("go").stderr
    assert [received.body["model"] for received in model.requests] == ["claude-sonnet-4-6"]


def test_an_id_that_is_not_found_moves_on_also_after_a_resume(project, model):
    use_preset(project, "anthropic", "")
    project.agent(model="claude-opus-4.5")
    gone = failure(404, "model: claude-opus-4-5", type="not_found_error")
    model.script(gone, "ok", gone, "again")
    for flags in ((), ("--resume",)):
        assert last_event(project, *flags, "go")["model"] == "anthropic:claude-opus-4-6"
    assert model.last.body["thinking"] == {"type": "adaptive"}


def test_a_model_named_in_full_is_not_replaced(project, model):
    use_preset(project, "anthropic", "claude-sonnet-4-5")
    assert last_event(project, "go")["kind"] == "not_found"
    assert model.rejections.pop() == "model: claude-sonnet-4-5"


@pytest.mark.parametrize(("closing", "answer"), [("Done.", "Done."), (Say(), "")])
def test_an_empty_reply_after_work_is_a_finish(project, model, api, closing, answer):
    model.script(call("read_file", path="absent"), Say(), closing)
    finished = last_event(project, "go")
    assert (finished["stopReason"], finished["finalText"]) == ("end_turn", answer)
    assert len(model.requests) == 3


def test_the_image_of_a_failed_result_follows_the_results(project):
    project.use_api("anthropic")
    first, second = ToolCall("a", "look", "{}"), ToolCall("b", "look", "{}")
    results = result(first, "no", PICTURE, status="failed"), result(second)
    blocks = sent(project, prompt("hi"), reply(first, second), *results)["messages"][-1]["content"]
    assert [block["type"] for block in blocks] == ["tool_result", "tool_result", "text", "image"]
    assert blocks[0]["is_error"]


def test_a_schema_loses_its_top_combinator_and_exclusive_bounds(project, model, api):
    number = {"type": "integer", "exclusiveMinimum": 0}
    by_id = {"properties": {"kind": {"const": "id"}, "id": number}, "required": ["kind", "id"]}
    by_name = {"properties": {"kind": {"const": "name"}}, "required": ["kind"]}
    sent(project, tools=[ToolSpec("t", "T.", {"oneOf": [by_id, by_name]})])
    assert '"id":{"type":"integer","minimum":1}},"required":["kind"]' in model.last.text
    assert '"const":"name"' in model.last.text


@pytest.mark.parametrize(
    ("host", "name", "api"),
    [
        ("gateway.test", "", "responses"),
        ("gateway.test", "llama-3", "chat"),
        ("team.openai.azure.com", "deployment", "responses"),
    ],
)
def test_the_api_at_openai_base_url(project, host, name, api):
    environ = project.environ | {"OPENAI_BASE_URL": f"https://{host}/v1"}
    assert Workspace(project.root, environ).models.choose(f"openai:{name}")[0].api == api


@pytest.fixture
def gateway(project, model):
    project.environ |= {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": KEY}
    project.configure({"chat.defaultModel": "openai", "api.maxRetries": 0})


@pytest.mark.parametrize("message", ["The model `gpt-5` does not exist", "No model gpt-5 here"])
def test_a_missing_model_is_not_a_missing_api(project, model, gateway, message):
    assert error_from(project, failure(404, message)).kind == "not_found"
    assert len(model.requests) == 1


def test_responses_is_kept_if_chat_fails_too_and_once_it_has_worked(project, model, gateway):
    model.script(failure(500), failure(500), "ok", failure(500))

    async def use(client):
        for _ in range(3):
            with suppress(ModelError):
                await client.reply(request(), [].append)

    with_client(project, use)
    assert ["responses" in sent.path for sent in model.requests] == [True, False, True, True]


@pytest.mark.parametrize(
    "step",
    [failure(400, "messages[3].content must be a string"), failure(422), failure(500)],
)
@pytest.mark.parametrize(
    ("name", "parts", "refusals"),
    [("m", [PICTURE], 1), ("claude-sonnet-5", [], 1), ("claude-sonnet-5", [PICTURE], 2)],
)
def test_a_server_that_takes_only_strings(project, model, step, name, parts, refusals):
    project.use_api("chat", name)
    project.configure({"api.maxRetries": 0})
    model.script(*[step] * refusals, "ok")
    events = []
    assert ask(project, prompt("see", *parts), events=events).text == "ok"
    assert {type(message["content"]) for message in model.last.body["messages"]} == {str}
    assert len(of(Notice, events)) == refusals


def test_an_image_that_was_not_to_blame_is_sent_again(project, model):
    model.script(failure(400), failure(400), "ok")

    async def use(client):
        with pytest.raises(ModelError):
            await client.reply(request(prompt("see", PICTURE)), [].append)
        await client.reply(request(prompt("see", PICTURE)), [].append)

    with_client(project, use)
    assert [PICTURE.base64 in sent.text for sent in model.requests] == [True, False, True]


def test_an_empty_reply_to_thanks_is_a_finish(project, model):
    model.script("Done.", Say(), Say())
    project.chat("go")
    assert last_event(project, "--resume", "thanks")["stopReason"] == "end_turn"
    assert len(model.requests) == 3


@pytest.mark.parametrize(
    ("budget", "reason", "cost"), [("9", "end_turn", 2), ("0.5", "max_tokens", 1)]
)
def test_a_discarded_reply_is_paid_for(project, model, budget, reason, cost):
    project.use_api("chat", price={"input": 1000, "output": 0})
    model.script(Say(input_tokens=1000), Say("ok", input_tokens=1000))
    finished = last_event(project, "--max-cost", budget, "go")
    assert (finished["stopReason"], finished["usage"]["costUsd"]) == (reason, cost)


def test_unlisted_words_in_a_stream_near_the_window_are_an_overflow(project, model):
    project.use_api("chat", contextWindow=20_000)
    model.script(Stream([{"error": {"type": "invalid_request_error", "message": "nope"}}]))
    with pytest.raises(ModelError) as caught:
        ask(project, tokens=19_000)
    assert caught.value.kind == "overflow"


@pytest.mark.parametrize(
    "step",
    [
        Failure(404, {"detail": "Not Found"}),
        failure(400, "Unsupported endpoint"),
        failure(403),
        failure(500),
        Failure(200, "<html>a home page</html>"),
    ],
)
def test_a_gateway_without_responses_gets_chat_completions(project, model, gateway, step):
    model.script(step, "ok")
    events = []
    assert ask(project, effort="high", events=events).text == "ok"
    assert "providers.openai.api" in of(Notice, events)[0].text
    assert [received.path for received in model.requests] == [
        "/v1/responses",
        "/v1/chat/completions",
    ]


@pytest.mark.parametrize(("name", "with_tools"), [("gpt-5.6-sol", "none"), ("gpt-5.4", None)])
def test_effort_beside_tools_on_chat_completions(project, name, with_tools):
    project.use_api("chat", name)
    assert sent(project, tools=[TOOL], effort="high").get("reasoning_effort") == with_tools
    assert sent(project, tools=[], effort="high")["reasoning_effort"] == "high"


def test_the_fields_of_a_recent_openai_model(project):
    project.use_api("responses", "gpt-5.6-sol", cacheRetention="24h")
    body = sent(project, effort="max")
    assert (body["reasoning"]["effort"], body["prompt_cache_options"]) == ("max", {"ttl": "12h"})


def test_encrypted_reasoning_that_comes_only_at_the_end(project):
    project.use_api("responses")
    events = json.loads(json.dumps(list(responses.events(THOUGHT))))
    for event in events:
        event.get("item", {}).pop("encrypted_content", None)
    first = answer_to(project, Stream(events))
    assert replayed(project, first)["input"][1]["encrypted_content"] == "x"


def test_a_summary_is_never_replayed_as_text(project, model):
    project.use_api("responses")
    first = replace(answer_to(project, "ok"), parts=(Reasoning("Hm."), Text("ok")))
    replayed(project, first)
    assert "Hm." not in model.last.text


def test_a_refusal_is_explained(project, model):
    project.use_api("anthropic")
    events, seen = list(anthropic.events(Say(input_tokens=9))), []
    events[-2]["delta"] = {"stop_reason": "refusal", "stop_details": {"explanation": "Too risky."}}
    model.script(Stream(events))
    assert ask(project, events=seen).stop == "refused"
    assert of(Notice, seen) == [Notice("mock:m refused: Too risky.")]


def test_unlisted_words_near_the_window_are_an_overflow(project, model):
    project.use_api("chat", contextWindow=20_000)
    project.configure({"chat.disableAutoCompaction": True})
    assert error_from(project, failure(400, "nope")).kind == "invalid"
    model.script(Say("ok", input_tokens=19_000), failure(400, "nope"))
    project.chat("one")
    assert last_event(project, "--resume", "two")["kind"] == "overflow"


@pytest.mark.parametrize(
    ("step", "kind", "fix"),
    [
        (failure(401), "auth", "Check MOCK_KEY"),
        (failure(400, "anthropic-workspace-id is required"), "auth", "ANTHROPIC_CUSTOM_HEADERS"),
        (failure(402), "quota", "billing"),
        (failure(429), "transient", "rate limit"),
        (failure(400, "no effort level 'xhigh'"), "invalid", "--effort"),
    ],
)
def test_the_kind_and_the_fix_of_a_run_error(project, model, step, kind, fix):
    project.configure({"api.maxRetries": 0})
    model.script(step)
    error = last_event(project, "go")
    assert error["kind"] == kind
    assert fix in error["message"]
