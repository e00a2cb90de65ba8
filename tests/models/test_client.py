import asyncio

import pytest

from hookline.core.events import Notice, ReasoningDelta, Retrying, TextDelta
from hookline.core.messages import Author, Image, Usage
from hookline.models.failures import ModelError
from tests.models.asking import (
    BUSY,
    PICTURE,
    ask,
    error_from,
    of,
    prompt,
    request,
    sent,
    use_preset,
    with_client,
)
from tests.support.apis.chat import END, chunk
from tests.support.project import PATIENCE
from tests.support.script import Call, Failure, Say, Stream, call


def test_a_reply_streams_and_records_its_author(project, model, api):
    model.script(Say("hello", [Call("look", '{"at": "x"}', "c1")], "hmm.", input_tokens=50))
    events = []
    reply = ask(project, events=events)
    assert events == [ReasoningDelta("hm"), ReasoningDelta("m."), TextDelta("he"), TextDelta("llo")]
    assert [(c.id, c.name, c.arguments) for c in reply.calls] == [("c1", "look", '{"at": "x"}')]
    assert (reply.author, reply.usage) == (Author("mock", api, "m"), Usage(50, 10))


def test_the_effort_flag_reaches_the_server(project, model, api):
    project.use_api(api, "claude-sonnet-5")
    model.script("ok")
    assert project.chat("--effort", "medium", "hi").returncode == 0
    assert 'effort":"medium"' in model.last.text


def test_bad_json_goes_back_to_the_model_as_an_error(project, api):
    (result,) = project.results_of(Call("read_file", '{"path": '))
    assert result.status == "invalid"
    assert "JSON" in result.text


def test_a_call_that_was_cut_off_does_not_run(project, api):
    (result,) = project.results_of(Say(calls=[call("fs_write", path="a", text="x")], cut_off=True))
    assert result.status == "not_run"
    assert not project.path("a").exists()


def test_a_retry_sends_the_same_bytes(project, model, api):
    model.script(BUSY, BUSY, "ok")
    events = []
    assert ask(project, events=events).text == "ok"
    assert of(Retrying, events) == [Retrying("HTTP 503: busy", n, 3, 0) for n in (1, 2)]
    assert len({received.raw for received in model.requests}) == 1


@pytest.mark.parametrize("retries", [0, 2])
def test_retries_are_bounded(project, model, retries):
    project.configure({"api.maxRetries": retries})
    model.script(*[BUSY] * 5)
    with pytest.raises(ModelError, match="not available now"):
        ask(project)
    assert len(model.requests) == retries + 1


@pytest.mark.parametrize("status", [400, 401, 402, 404, 413])
def test_what_waiting_cannot_mend_is_not_retried(project, model, status):
    model.script(Failure(status, "no"), "ok")
    with pytest.raises(ModelError, match=f"HTTP {status}"):
        ask(project)
    assert len(model.requests) == 1


def test_a_partial_reply_is_discarded(project, model):
    error = {"error": {"code": "rate_limit_exceeded", "message": "try again in 0ms"}}
    model.script(Stream([chunk({"content": "half"}), error]), "ok")
    events = []
    assert ask(project, events=events).text == "ok"
    assert list(map(type, events)) == [TextDelta, Retrying, TextDelta, TextDelta]


@pytest.mark.parametrize("step", [Say(), Say(" \n"), Say(reasoning="only thought")])
def test_an_empty_reply_is_worth_another_try(project, api, step):
    error = error_from(project, step)
    assert (error.transient, error.cause) == (True, "the reply was empty")


async def cancelled_at(kind, client):
    """The first event of `kind`, at which the request is cancelled."""
    seen = asyncio.Queue()
    task = asyncio.create_task(client.reply(request(), seen.put_nowait))
    while not isinstance(event := await seen.get(), kind):
        pass
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    return event


@pytest.mark.parametrize(
    ("headers", "least", "most"), [({"retry-after": 9999}, 60, 60), ({}, 0.5, 1)]
)
def test_the_wait_is_capped_and_can_be_cancelled(project, model, headers, least, most):
    model.script(Failure(429, "wait", headers))
    assert least <= with_client(project, lambda c: cancelled_at(Retrying, c)).delay <= most
    assert len(model.requests) == 1


def test_a_cancelled_stream_frees_its_place_in_the_queue(project, model):
    project.use_api("chat", parallelRequests=1)
    model.script(Stream([chunk({"content": "a"}), 2 * PATIENCE]), "next")

    async def use(client):
        await cancelled_at(TextDelta, client)
        return await client.reply(request(), [].append)

    assert with_client(project, use).text == "next"


def test_requests_queue_for_a_server_that_takes_one_at_a_time(project, model):
    use_preset(project, "ollama", "m")
    model.script(Stream([chunk({"content": "a"}), 0.1, chunk({"content": "b"}), *END]), "c")
    events = []

    async def use(client):
        await asyncio.gather(*(client.reply(request(), events.append) for _ in range(2)))

    with_client(project, use)
    assert [event.text for event in events] == ["a", "b", "c"]


def test_a_server_that_goes_away_is_waited_for(project, model):
    model.script(Stream([chunk({"content": "a"}, "stop")], drop=True))

    async def use(client):
        await client.reply(request(), [].append)
        model.close()
        return await cancelled_at(Retrying, client)

    assert with_client(project, use).cause == "connection refused"


def test_a_rejected_image_is_left_out_from_then_on(project, model, api):
    bad = Image("image/png", "YmFk")
    model.script("ok", Failure(400, {"error": {"message": "Could not process image"}}), "ok", "ok")
    events = []

    async def use(client):
        for images in ([PICTURE], [PICTURE, bad], [PICTURE, bad]):
            await client.reply(request(prompt("see", *images)), events.append)

    with_client(project, use)
    assert [bad.base64 in received.text for received in model.requests] == [
        False,
        True,
        False,
        False,
    ]
    assert all(PICTURE.base64 in received.text for received in model.requests)
    (notice,) = of(Notice, events)
    assert "rejected an image" in notice.text


def test_a_model_without_vision_is_told_of_the_image(project, model, api):
    project.use_api(api, images=False)
    sent(project, prompt(PICTURE))
    assert model.last.prompts == ["[An image was left out: this model did not accept it.]"]


@pytest.mark.parametrize(
    ("counted", "advice"),
    [
        (4096, "Raise OLLAMA_CONTEXT_LENGTH on the server"),
        (40_000, "contextWindow"),
        (11_000, None),
    ],
)
def test_silent_truncation_is_warned_of_once(project, model, counted, advice):
    use_preset(project, "ollama", "m", contextWindow=32_768)
    project.configure({"chat.disableAutoCompaction": True})
    model.script(*[Say("ok", input_tokens=counted)] * 2)
    notices = project.converse("word " * 8000, "more").notices
    assert [advice in notice for notice in notices] == ([True] if advice else [])
