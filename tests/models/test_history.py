import random
import re

import pytest

from hookline.core.messages import Author, Reasoning, Text, ToolCall
from hookline.models.history import safe_name
from tests.models.asking import (
    PICTURE,
    STRANGER,
    answer_to,
    prompt,
    replayed,
    reply,
    request,
    result,
    sent,
    with_client,
)
from tests.support.script import Call, Say, call

CALL = ToolCall("a", "look", "{}")


def test_a_call_without_a_result_gets_one_and_a_stray_result_is_dropped(project, model, api):
    stray = result(ToolCall("z", "look", "{}"), "stray")
    sent(project, prompt("hi"), reply(CALL), stray, prompt("so?"))
    assert model.last.results == [
        "No result was recorded for this call. It may or may not have run."
    ]


def test_blank_parts_are_not_replayed(project, model, api):
    plain = sent(project, prompt("a", "b"))
    assert sent(project, prompt("a", " "), reply(Text("\n")), reply(), prompt("b")) == plain


def test_lone_surrogates_are_replaced(project, model, api):
    broken = ToolCall("a", "look", '{"at": "x\udcff"}')
    sent(project, prompt("hi"), reply(broken), result(broken, "caf\udce9"))
    assert model.last.results == ["caf\ufffd"]
    assert "x\ufffd" in model.last.text


@pytest.mark.parametrize("target", ["anthropic", "chat", "responses"])
def test_reasoning_is_left_out_for_another_model(project, model, api, target):
    first = answer_to(project, Say("", [call("look")], "a private thought"))
    project.use_api(target, "another")
    replayed(project, first)
    assert "a private thought" not in model.last.text
    assert not re.search(
        'signature|"encrypted_content|reasoning_content|thinking|<', model.last.text
    )


def test_mistral_ids_are_nine_alphanumerics(project):
    project.use_api("chat", callIds="mistral")
    own = ToolCall("abcDEF123", "look", "{}")
    *_, first, second = replayed(project, reply(CALL, own))["messages"]
    assert re.fullmatch("[a-zA-Z0-9]{9}", first["tool_call_id"])
    assert second["tool_call_id"] == own.id


@pytest.mark.parametrize("call_id", ["call_0", "functions.look:0"])
def test_an_id_that_the_server_uses_again_is_replaced(project, model, api, call_id):
    step = Call("list_directory", '{"path": "."}', call_id)
    assert len({found.call_id for found in project.results_of(step, step)}) == 2


def test_safe_names_are_distinct_and_short():
    names = ["", "a.b", "a/b", "a_b", "é", "x" * 64, "x" * 65, "x" * 66, "a\n"]
    safe = list(map(safe_name, names))
    assert len(set(safe)) == len(names)
    assert all(re.fullmatch("[a-zA-Z0-9_-]{1,64}", name) for name in safe)
    assert {"a_b", "x" * 64} <= set(safe)


TEXTS = ["", " \n", "word", "é\u2028😀", "half \ud83d"]
ARGUMENTS = [
    "",
    "{}",
    '{"a": [1]}',
    '{"a',
    "[]",
    "null",
    '{"a": NaN}',
    '{"a": "\\ud83d"}',
    '{"a": 1e999}',
]
NATIVES = {
    "anthropic": ({"signature": "s"}, None),
    "chat": ({"field": "reasoning_content"}, None),
    "responses": (
        {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "x"},
        {"id": "i+"},
    ),
}


def random_history(pick, api):
    for step in range(pick.randrange(7)):
        if pick.random() < 0.4:
            yield prompt(*pick.choices([*TEXTS, PICTURE], k=pick.randrange(3)))
            continue
        source = pick.choice([api, *NATIVES])
        thought, native = NATIVES[source]
        parts = []
        for number in range(pick.randrange(5)):
            call_id = pick.choice(["c", "a.b:", "x" * 70]) + f"{step}-{number}"
            name = pick.choice(["look", "", "a b", "n" * 80])
            choices = [
                Text(pick.choice(TEXTS), native),
                Reasoning(pick.choice(TEXTS), thought),
                ToolCall(call_id, name, pick.choice(ARGUMENTS), native),
            ]
            parts.append(pick.choice(choices))
        message = reply(*parts, author=pick.choice([STRANGER, Author("mock", source, "m")]))
        yield message
        for answered in pick.choices([CALL, *message.calls], k=pick.randrange(4)):
            yield result(answered, pick.choice(TEXTS), *[PICTURE] * pick.randrange(2))


def test_any_history_is_accepted_by_the_strict_server(project, model, api):
    model.extensions = {"reasoning_content"} if api == "chat" else set()

    async def use(client):
        for seed in range(120):
            history = list(random_history(random.Random(seed), api))
            model.script(str(seed))
            answer = await client.reply(request(messages=history), [].append)
            assert answer.text == str(seed)

    with_client(project, use)


def test_each_request_starts_with_the_one_before(project, model, api):
    """A provider's cache is of the prefix, markers aside."""
    model.extensions = {"reasoning_content"}
    project.write("a.txt", "é\n")
    model.script(Say("Looking.", [call("read_file", path="a.txt")], "hmm"), "One.", "Two.")
    project.converse("first", "second")
    texts = [re.sub(r',"cache_control":\{.*?\}', "", request.text) for request in model.requests]
    assert len(texts) == 3
    assert texts[1].startswith(texts[0].removesuffix("]}"))
    assert texts[2].startswith(texts[1].removesuffix("]}"))


def test_a_request_is_the_same_whether_or_not_earlier_ones_are_remembered(project, model, api):
    model.extensions = {"reasoning_content"} if api == "chat" else set()

    async def use(client):
        for seed in range(25):
            pick = random.Random(seed)
            history = [message for _ in range(3) for message in random_history(pick, api)]
            for end in (*range(1, len(history), 2), len(history) // 2):
                model.script("ok", "ok")
                await client.reply(request(messages=history[:end]), [].append)
                client._caches, remembered = {}, client._caches
                await client.reply(request(messages=history[:end]), [].append)
                client._caches = remembered
                assert model.requests[-2].body == model.last.body

    with_client(project, use)


def test_a_lone_surrogate_in_a_late_message_leaves_the_earlier_ones_whole(project, model, api):
    later = ToolCall("b", "look", "{}")
    steps = reply(CALL), result(CALL, "first"), reply(later), result(later, "caf\udce9")
    sent(project, prompt("hi"), *steps)
    assert "first" in model.last.text
    assert model.last.results[-1] == "caf\ufffd"
