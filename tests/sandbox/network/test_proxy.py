"""The proxy alone, on the machine's loopback, with real clients and servers."""

import asyncio
import random
from base64 import b64encode
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import pytest

from hookline.policy.hosts import HostJudge
from hookline.policy.session import SessionTrust
from hookline.sandbox.network import outside
from hookline.sandbox.network.network import Network
from hookline.sandbox.network.outside import Target, UpstreamProxy
from hookline.sandbox.network.questions import HostQuestions
from hookline.workspace.permissions import policy_for
from hookline.workspace.workspace import Workspace
from tests.support.project import PATIENCE, Recorder

NET = "sandbox_network"


@pytest.fixture(autouse=True)
def looked_up(monkeypatch):
    """No name server is asked. Names under `.lan.test` lead to loopback, and others nowhere."""
    names = []

    async def resolve(host):
        names.append(host)
        if host.startswith("127."):
            return [host]
        return ["127.0.0.1"] if host.endswith((".lan.test", "localhost")) else []

    monkeypatch.setattr(outside, "resolve", resolve)
    return names


class Client:
    def __init__(self, network, command):
        self.network, self.command = network, command
        url = urlsplit(command.proxy_url)
        self.credentials = b64encode(f"{url.username}:{url.password}".encode()).decode()

    def head(self, line, *headers, host="unused"):
        fields = [f"Host: {host}", f"Proxy-Authorization: Basic {self.credentials}", *headers]
        return "\r\n".join([f"{line} HTTP/1.1", *fields, "\r\n"]).encode()

    async def send(self, data):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.network.port)
        writer.write(data)
        try:
            return await reader.read()
        finally:
            writer.close()

    async def get(self, address, path="/"):
        return await self.send(self.head(f"GET http://{address}{path}"))

    async def tunnel(self, address):
        inner = b"GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n"
        return await self.send(self.head(f"CONNECT {address}") + inner)


@asynccontextmanager
async def client_of(project, mode="DEFAULT_BLOCKED", frontend=None):
    workspace = Workspace(project.root, project.environ)
    policy = policy_for(workspace, workspace.agent(None), SessionTrust(), trusted=True)
    frontend = frontend or Recorder(None)
    questions = HostQuestions(frontend, lambda: True)
    network = Network(workspace.homes, project.environ, frontend.show, questions)
    await network.start(None)
    try:
        async with asyncio.timeout(PATIENCE):
            yield Client(network, await network.for_command(mode, HostJudge(policy)))
    finally:
        await network.close()


def through_proxy(project, work, **options):
    async def run():
        async with client_of(project, **options) as client:
            return await work(client)

    return asyncio.run(run())


def status(response):
    return int(response[9:12])


@pytest.mark.parametrize("way", [Client.get, Client.tunnel])
def test_only_an_allowed_host_is_reached(project, site, way, looked_up):
    server = site()
    project.rules(("allow", NET, "open.lan.test", "*.wild.lan.test"), ("deny", NET, "no.lan.test"))

    async def work(client):
        hosts = ["OPEN.lan.test.", "no.lan.test", "new.lan.test", "a.wild.lan.test", "0x7f.1"]
        return [await way(client, f"{h}:{server.port}") for h in hosts], client.command.take_note()

    (allowed, *closed), note = through_proxy(project, work)
    assert allowed.endswith(b"hello")
    assert list(map(status, closed)) == [403] * 4
    assert len(server.requests) == 1
    assert looked_up == ["open.lan.test", "a.wild.lan.test"]
    for text in ("denied by the user rule", "new.lan.test", "private address", "127.0.0.1"):
        assert text in note


@pytest.mark.parametrize("is_upstream", [False, True])
def test_keep_alive_carries_no_second_request(project, site, is_upstream):
    server = site()
    project.rules(("allow", NET, "open.lan.test"))
    if is_upstream:
        project.environ["http_proxy"] = server.url

    def work(client):
        first = client.head(f"GET http://open.lan.test:{server.port}/", host="closed.lan.test")
        return client.send(first + client.head(f"GET http://closed.lan.test:{server.port}/"))

    response = through_proxy(project, work)
    assert response.count(b"HTTP/1.1") == 1
    assert b"Connection: close" in response
    [(_, headers)] = server.requests
    assert headers["host"] == f"open.lan.test:{server.port}"
    assert "proxy-authorization" not in headers


def test_a_large_body_passes_whole_both_ways(project, site):
    server, body = site(), random.Random(0).randbytes(3_000_000)
    project.rules(("allow", NET, "127.0.0.1"))

    def work(client):
        head = client.head(f"POST {server.url}/", f"Content-Length: {len(body)}")
        return client.send(head + body)

    assert through_proxy(project, work).endswith(b"\r\n\r\n" + body)


def test_allowed_traffic_goes_on_through_the_users_proxy(project, site):
    upstream = site()
    upstream.pages["http://a.test/x?y"] = "by proxy"
    project.environ["ALL_PROXY"] = f"http://me:p%40ss@{upstream.address}"
    project.rules(("allow", NET, "*.test"))

    async def work(client):
        assert (await client.get("a.test", "/x?y")).endswith(b"by proxy")
        assert (await client.tunnel("b.test:443")).endswith(b"hello")
        assert status(await client.tunnel("closed.example:443")) == 403
        assert status(await client.tunnel("private.lan.test:443")) == 403
        assert "p%40ss" not in str(client.command.variables)

    through_proxy(project, work)
    assert upstream.paths == ["http://a.test/x?y", "b.test:443", "/"]
    given = [headers["proxy-authorization"] for _, headers in upstream.requests[:2]]
    assert given == [f"Basic {b64encode(b'me:p@ss').decode()}"] * 2


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_direct"),
    [
        ("", "localhost", True),
        ("*", "a.test", True),
        ("x.test, .corp.test", "a.corp.test", True),
        ("corp.test:443", "corp.test", True),
        ("192.0.2.0/24", "192.0.2.7", True),
        ("corp.test", "notcorp.test", False),
        ("corp.test:80", "corp.test", False),
    ],
)
def test_the_users_no_proxy_holds(no_proxy, host, is_direct):
    environ = {"https_proxy": "proxy.test:3128", "NO_PROXY": no_proxy}
    assert (UpstreamProxy.for_target(Target(host, 443), "https", environ) is None) == is_direct


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(project):
    project.environ["https_proxy"] = "socks5://me:secret@127.0.0.1:1"
    project.rules(("allow", NET, "a.test"))
    response = through_proxy(project, lambda client: client.tunnel("a.test:443"))
    assert status(response) == 502
    assert b"the user's proxy" in response
    assert b"secret" not in response


@pytest.mark.parametrize(("answer", "expected"), [(0, 200), (3, 403), (None, 403)])
def test_a_new_host_asks_once(project, site, answer, expected):
    address, user = f"new.lan.test:{site().port}", Recorder([answer])

    async def work(client):
        together = await asyncio.gather(client.get(address), client.tunnel(address))
        return [*together, await client.get(address)]

    assert list(map(status, through_proxy(project, work, frontend=user))) == [expected] * 3
    assert [question.text for question in user.asked] == [
        "Let sandboxed commands reach new.lan.test?"
    ]
    assert project.judge(NET)("new.lan.test") == "ask"


def test_an_answer_can_be_kept(project, site):
    address = f"new.lan.test:{site().port}"
    through_proxy(project, lambda client: client.get(address), frontend=Recorder([1]))
    assert status(through_proxy(project, lambda client: client.get(address))) == 200


def test_a_withdrawn_question_refuses_and_is_not_an_answer(project, site):
    address = f"new.lan.test:{site().port}"

    class Absent(Recorder):
        shown = asyncio.Event()

        async def choose(self, question):
            self.shown.set()
            await asyncio.Event().wait()

    async def work(client):
        waiting = asyncio.create_task(client.get(address))
        await Absent.shown.wait()
        client.network.questions.withdraw()
        assert status(await waiting) == 403
        assert client.command.rules.ruling("new.lan.test") is None

    through_proxy(project, work, frontend=Absent([]))


def test_a_deny_holds_when_the_network_is_open(project, site):
    port = site().port
    project.rules(("deny", NET, "no.lan.test"))

    async def work(client):
        return [status(await client.get(f"{name}.lan.test:{port}")) for name in ("any", "no")]

    assert through_proxy(project, work, mode="DEFAULT_ALLOWED") == [200, 403]


def test_a_registry_is_open_at_its_own_port_unless_a_rule_denies_it(project, site):
    index, other = site(), site()
    index.pages["/simple/pip/"] = (
        '<a href="http://files.test/pip.whl"> <a href="http://x.lan.test">'
    )
    upstream = site()
    upstream.pages["http://files.test/"] = "a wheel"
    project.environ |= {
        "PATH": "",
        "PIP_INDEX_URL": f"{index.url}/simple",
        "PIP_EXTRA_INDEX_URL": "http://denied.test/simple http://unused.test/simple",
        "http_proxy": upstream.url,
    }
    project.rules(("deny", NET, "denied.test"))

    async def work(client):
        assert status(await client.get("files.test")) == 403
        assert not index.requests
        assert status(await client.get(index.address)) == 200
        assert await client.get(other.address) == b""
        hosts = ("files.test", "x.lan.test", "denied.test")
        return [status(await client.get(host)) for host in hosts]

    assert through_proxy(project, work, mode="COMMON_DEPENDENCIES") == [200, 403, 403]
    assert (other.paths, upstream.paths) == ([], ["http://files.test/"])


def test_malformed_requests_reach_nothing(project, site, caplog):
    server, chance = site(), random.Random(0)
    project.rules(("allow", NET, "open.lan.test"))

    async def work(client):
        stranger = f"GET http://open.lan.test:{server.port}/ HTTP/1.1\r\nHost: a\r\n\r\n"
        assert status(await client.send(stranger.encode())) == 407
        for line in ("GET /", "GET ftp://open.lan.test/", "CONNECT a", "CONNECT a:99999"):
            assert status(await client.send(client.head(line))) == 400
        for _ in range(100):
            target = "".join(chance.choices(["open.lan.test", *"@:[]/\\#%.9", "é"], k=4))
            await client.send(client.head(f"GET http://{target}x{server.address}/"))

    through_proxy(project, work)
    assert not server.requests
    assert not caplog.records
