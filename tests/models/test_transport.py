import asyncio
import json
import random
import socket
import ssl

import pytest
import trustme

from hookline.core.events import Waiting
from hookline.models.failures import ModelError
from tests.models.asking import answer_to, ask, error_from, of, prompt, request, sent, with_client
from tests.support.apis.chat import END, chunk
from tests.support.project import PATIENCE
from tests.support.script import Call, Say, Stream, bash
from tests.support.server import APIS
from tests.support.tunnel import Tunnel

TEXT = "é\u2028\x85😀\r\n"
SAY = Say(TEXT, [Call("look", '{"at": "é"}', "c1")], "hmm", input_tokens=9)
FOREVER = 2 * PATIENCE


def events_of(api, say=SAY):
    return list(APIS[api].events(say))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_stream_split_at_any_byte_gives_the_same_reply(project, model, api, newline):
    whole = answer_to(project, SAY)
    lines = (f"data: {json.dumps(event, ensure_ascii=False)}" for event in events_of(api))
    data = "".join(f": alive{newline}{line}{newline * 2}" for line in lines).encode()
    model.script(Stream([bytes([byte]) for byte in data]))
    assert ask(project) == whole
    assert whole.text == TEXT


def test_a_surrogate_pair_may_straddle_two_deltas(project):
    step = Stream([chunk({"content": "\ud83d"}), chunk({"content": "\ude00 \ud83d"}), *END])
    assert answer_to(project, step).text == "😀 \ufffd"


def test_unknown_events_and_fields_are_ignored(project, api):
    events = [{"type": "something_new"}, *(event | {"new": 1} for event in events_of(api))]
    assert answer_to(project, Stream(events)) == answer_to(project, SAY)


@pytest.mark.parametrize("drop", [False, True])
def test_a_stream_that_ends_early_has_failed(project, api, drop):
    assert error_from(project, Stream(events_of(api)[:-2], drop)).kind == "broken"


@pytest.mark.parametrize("data", [b"{oops", b"[]", b"7", b"[" * 100_000], ids=range(4))
def test_a_garbled_event(project, api, data):
    assert "garbled" in error_from(project, Stream([b"data: %s\n\n" % data])).cause


def damaged(value, pick):
    if pick.random() < 0.03:
        return pick.choice([None, 7, "x", [], [7], {}, {"a": 1}, True])
    if isinstance(value, dict):
        return {key: damaged(member, pick) for key, member in value.items()}
    return [damaged(item, pick) for item in value] if isinstance(value, list) else value


def test_any_damaged_stream_gives_a_reply_or_a_typed_error(project, model, api):
    project.configure({"api.maxRetries": 0})

    async def outcome(client, seed):
        events = damaged(events_of(api), random.Random(seed))
        events = events if isinstance(events, list) else [events]
        model.script(Stream([f"data: {json.dumps(event)}\n\n".encode() for event in events]))
        try:
            return type((await client.reply(request(), [].append)).text)
        except ModelError:
            return ModelError

    async def use(client):
        return {await outcome(client, seed) for seed in range(80)}

    assert with_client(project, use) == {str, ModelError}


@pytest.mark.parametrize("setting", ["api.streamIdleHardTimeout", "api.timeout"])
def test_a_timeout_names_its_setting(project, api, setting):
    project.configure({setting: 0.2})
    error = error_from(project, Stream([events_of(api)[0], FOREVER]))
    assert error.transient
    assert f"0.2 s; see {setting}" in error.cause


def test_a_slow_first_token_gives_one_status_line(project, model):
    project.configure({"api.streamIdleSoftTimeout": 0.01})
    model.script(
        Stream([0.3, b"data: %s\n\n" % json.dumps(chunk({"content": "a"}, "stop")).encode()])
    )
    events = []
    assert ask(project, events=events).text == "a"
    assert of(Waiting, events[:2]) == [Waiting("Still waiting for mock:m")]


def test_a_finished_reply_does_not_wait_for_the_connection_to_close(project):
    pings = [0.1, {"type": "ping"}] * (10 * FOREVER)
    assert answer_to(project, Stream([*events_of("chat"), *pings])).text == TEXT


def test_a_finished_reply_survives_a_dropped_connection(project, api):
    assert answer_to(project, Stream(events_of(api), drop=True)).text == TEXT


def test_a_query_in_the_address_follows_the_path(project, model, api):
    # The scripted server routes by how the whole target ends, so the query repeats the path.
    path = APIS[api].PATH
    project.use_api(api, baseUrl=f"{model.url}?route={path}")
    sent(project)
    assert model.last.path == f"/v1{path}?route={path}"


def test_loopback_traffic_avoids_the_proxy(project, model):
    project.environ["http_proxy"] = model.url.removesuffix("/v1")
    model.script("hello")
    assert project.chat("hi").stdout == "hello\n"
    assert model.last.path == "/v1/chat/completions"  # A proxy is sent the whole URL.


@pytest.fixture
def over_tls(project, model):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "model.test").configure_cert(context)
    authority.cert_pem.write_to_path(certificate := project.write("~/ca.pem"))
    model.socket = context.wrap_socket(model.socket, server_side=True)
    return {"SSL_CERT_FILE": str(certificate)}


def test_a_certificate_is_checked(project, model, over_tls):
    project.use_api("chat", baseUrl=model.url.replace("http", "https"))
    assert "SSL_CERT_FILE can name" in project.chat("hi").stderr
    project.environ |= over_tls
    model.script("hello")
    assert project.chat("hi").stdout == "hello\n"


def test_a_proxy_sees_only_the_host_and_one_connection_serves_every_step(project, model, over_tls):
    project.use_api("chat", baseUrl="https://model.test/v1")
    model.script(bash("pwd"), bash("id"), "hello")
    with Tunnel(model.server_address) as proxy:
        project.environ |= over_tls | {"HTTPS_PROXY": f"http://me:p%40ss@{proxy.address}"}
        assert project.chat("hi").stdout == "hello\n"
    assert proxy.asked == [("model.test:443", "Basic bWU6cEBzcw==")]
    assert "proxy-authorization" not in model.last.headers


def test_plain_http_through_a_proxy_and_a_password_in_the_address(project, model):
    project.use_api("anthropic", baseUrl="http://me:pw@model.test/v1")
    project.environ["all_proxy"] = model.url.removesuffix("/v1")
    model.script("hello")
    assert project.chat("hi").stdout == "hello\n"
    assert model.last.path == "http://model.test/v1/messages"
    assert model.last.headers["authorization"] == "Basic bWU6cHc="


def test_a_connection_that_the_server_has_closed_is_replaced_unseen(project, model):
    project.configure({"api.maxRetries": 0})
    model.keeps_connections = False
    assert [result.status for result in project.results_of(bash("pwd"), bash("id"))] == ["ok"] * 2


def test_a_cancelled_request_hangs_up_so_that_the_server_can_stop(project):
    async def use(client):
        reply = asyncio.create_task(client.reply(request(), [].append))
        connection, _ = await asyncio.to_thread(listener.accept)
        with connection:
            await asyncio.to_thread(connection.recv, 1)
            reply.cancel()
            return await asyncio.to_thread(connection.makefile("rb").read)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        project.use_api("chat", baseUrl=f"http://127.0.0.1:{listener.getsockname()[1]}")
        assert with_client(project, use).startswith(b"OST /chat/completions")


@pytest.mark.parametrize(
    ("response", "outcome"),
    [
        (b"103 Hints\r\n\r\nHTTP/1.0 200 OK\r\nContent-Type: Text/Event-Stream\r\n\r\n%s", "plum"),
        (b"200 OK\r\ncontent-encoding: gzip\r\n\r\n%s", "compressed with gzip"),
        (b"401 No\r\ntransfer-encoding: chunked\r\n\r\n%s", "refused the key"),
        (b"429 No\r\nretry-after: Mon, 1 Jan 99999999999999999999 00:00:00 GMT\r\n\r\n%s", "429"),
    ],
    ids=["hints", "gzip", "cut", "date"],
)
def test_unusual_responses(project, response, outcome):
    async def use(client):
        reply = asyncio.create_task(client.reply(request(), [].append))
        connection, _ = await asyncio.to_thread(listener.accept)
        with connection:
            event = json.dumps(chunk({"content": "plum"}, "stop")).encode()
            connection.sendall(b"HTTP/1.1 " + response % b"data: %s\n\n" % event)
            connection.shutdown(socket.SHUT_WR)
            return await asyncio.gather(reply, return_exceptions=True)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        project.use_api("chat", baseUrl=f"http://127.0.0.1:{listener.getsockname()[1]}")
        project.configure({"api.maxRetries": 0, "api.streamIdleHardTimeout": 9_999_999_999})
        assert outcome in str(with_client(project, use))


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_refusal_is_heard_while_the_request_is_being_sent(project, over_tls, monkeypatch, scheme):
    def refuse():
        connection, _ = listener.accept()
        if scheme == "https":
            connection = project.model.socket.context.wrap_socket(connection, server_side=True)
        with connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.recv(1)
            connection.sendall(b"HTTP/1.1 401 No\r\ncontent-length: 0\r\n\r\n")

    async def use(client):
        beyond_any_buffer = request(prompt("word " * 4_000_000))
        reply = client.reply(beyond_any_buffer, [].append)
        return await asyncio.gather(reply, asyncio.to_thread(refuse), return_exceptions=True)

    monkeypatch.setenv("SSL_CERT_FILE", over_tls["SSL_CERT_FILE"])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        project.use_api("chat", baseUrl=f"{scheme}://127.0.0.1:{listener.getsockname()[1]}")
        project.configure({"api.maxRetries": 0})
        assert "refused the key" in str(with_client(project, use))


def test_a_malformed_proxy_is_named_without_its_password(project):
    project.use_api("chat", baseUrl="https://model.test/v1")
    project.environ["HTTPS_PROXY"] = "http://me:plum#pear@127.0.0.1:1"
    said = project.chat("hi").stderr
    assert "a proxy must be" in said
    assert "plum" not in said
