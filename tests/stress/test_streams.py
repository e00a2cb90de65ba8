"""A model's reply can break at any byte, and its server can refuse for a long time."""

import json
from contextlib import suppress

import pytest

from hookline.models.failures import ModelError
from hookline.sessions.reader import all_lines
from tests.models.asking import request, with_client
from tests.stress.mutations import spoilt_bytes, spoilt_value
from tests.support.script import Failure, Say, Stream, bash, call
from tests.support.server import APIS

REPLY = Say("Café 😀 au lait.", [call("look", at="a"), call("look", at="é")], "Hm.", input_tokens=9)


def wire(api, events):
    data = "".join(f"data: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events)
    return data.encode(errors="replace") + b"".join(APIS[api].END)


def replies_to(project, streams):
    """None for each that failed."""
    project.configure({"api.maxRetries": 0})
    project.model.extensions = {"reasoning_content"}

    async def use(client):
        replies = []
        for stream in streams:
            project.model.script(stream)
            try:
                replies.append(await client.reply(request(), [].append))
            except ModelError:
                replies.append(None)
        return replies

    return with_client(project, use)


@pytest.mark.parametrize("how", ["dropped", "ended", "stalled"])
def test_half_a_reply_never_passes_for_a_whole_one(project, api, rng, how):
    project.configure({"api.streamIdleHardTimeout": 1})
    data = wire(api, APIS[api].events(REPLY))
    cuts = [data[: rng.randrange(1, len(data))] for _ in range(1 if how == "stalled" else 60)]
    pause = [600] if how == "stalled" else []
    streams = [Stream([cut, *pause], drop=how == "dropped") for cut in cuts]
    for reply in filter(None, replies_to(project, streams)):
        assert reply.text == REPLY.text
        assert [json.loads(made.arguments) for made in reply.calls] == [{"at": "a"}, {"at": "é"}]


def test_a_reply_may_come_in_pieces_of_any_size(project, api, rng):
    data, size = wire(api, APIS[api].events(REPLY)), rng.randrange(1, 8)
    pieces = [data[at : at + size] for at in range(0, len(data), size)]
    [reply] = replies_to(project, [Stream(pieces)])
    assert reply.text == REPLY.text


def test_a_garbled_reply_is_an_error_or_can_be_stored(project, model, api, rng):
    events = list(APIS[api].events(REPLY))
    project.configure({"api.maxRetries": 0})
    model.extensions = {"reasoning_content"}
    for _ in range(20):
        garbled = [spoilt_bytes(wire(api, events), rng), wire(api, spoilt_value(events, rng))]
        for data in garbled:
            model.script(Stream([data]))
            with suppress(ModelError):
                project.converse("go", max_turns=1)
            assert all_lines(project.latest_log())[1] == 0


def test_a_storm_of_refusals_costs_no_step_and_repeats_none(project, model, api, rng):
    project.configure({"api.maxRetries": 8})
    for step in (*(bash(f"echo {n} >>ran") for n in range(5)), "Done."):
        for _ in range(rng.randrange(9)):
            body = rng.choice(["", "<html>", {"error": {"message": "busy"}}, {"error": None}, []])
            model.script(Failure(rng.choice([429, 500, 502, 503, 529]), body, {"retry-after": 0}))
        model.script(step)
    assert project.chat("-a", "go").stdout == "Done.\n"
    assert project.read("ran") == "0\n1\n2\n3\n4\n"
