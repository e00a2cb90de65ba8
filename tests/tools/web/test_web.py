import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

import pytest

from hookline.tools.web import download
from tests.support.hooks import RECORD, hook, install, recorded
from tests.support.loopback import LoopbackServer
from tests.support.script import call

PAGE = "<script>x()</script><h1>Café</h1><p>See <a href='/b'>this</a>.</p>"
RESULT = {"title": "<b>Plums</b>", "url": "https://plums.test"}


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        self.server.seen.append((self.path, dict(self.headers)))
        kind, body = {
            "/page": ("text/html; charset=latin-1", PAGE.encode("latin-1")),
            "/broken": ("text/html", b"<p>a</p><![foo bar]><![ x"),
            "/endless": ("text/html", b"<ol>" + b"<li>a</li>" * 100_000),
            "/hex": ("text/plain; charset=hex", b"zz"),
            "/image": ("image/png", b"x"),
            "/huge": ("text/plain", b"x" * (download.MAX_BYTES + 1)),
            "/search": (
                "application/json",
                json.dumps({"results": [RESULT | {"content": "Ripe"}]}).encode(),
            ),
            "/brave": (
                "application/json",
                json.dumps({"web": {"results": [RESULT | {"description": "Ripe"}]}}).encode(),
            ),
        }.get(path, ("text/plain", b""))
        self.send_response(200 if body else 302)
        self.send_header("content-type", kind)
        self.send_header("location", query or path)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(project):
    with LoopbackServer(Site) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        project.rules(("allow", "web_fetch", "127.0.0.1"), ("deny", "web_fetch", "evil.test"))
        yield server


def test_a_page_comes_as_markdown_within_limits(project, model, site):
    model.script(
        [call("web_fetch", url=site.url + p) for p in ("/page", "/image", "/huge", "/loop")],
        "Done.",
    )
    project.chat("go")
    page, image, huge, loop = model.last.results
    assert page == f"# Café\n\nSee [this]({site.url}/b)."
    assert "not text" in image
    assert "over 10 MiB" in huge
    assert "more than 10 redirects" in loop


def test_a_hostile_page_costs_one_call(project, site, monkeypatch):
    monkeypatch.setattr(download, "SECONDS", 1)
    [endless] = project.results_of(call("web_fetch", url=f"{site.url}/endless"))
    assert "took over" in endless.text
    monkeypatch.setattr(download, "SECONDS", 30)
    paths = ("/hex", "/go?http://[bad", "/broken")
    results = project.results_of([call("web_fetch", url=site.url + path) for path in paths])
    assert [result.status for result in results[:2]] == ["failed"] * 2
    assert results[2].text.startswith(("a", "The page's HTML"))  # Python's parser has changed.


def test_escapes_do_not_hide_a_blocked_address(project, site):
    project.agent(toolsSettings={"web_fetch": {"blocked": [".*/page.*"]}})
    [result] = project.results_of(call("web_fetch", url=f"{site.url}/%70age"))
    assert (result.status, site.seen) == ("refused", [])


def test_a_call_whose_redirect_is_refused_counts_as_refused(project, model, site):
    model.script(call("web_fetch", url=f"{site.url}/go?http://evil.test/"), "Done.")
    assert project.converse().outcome.ended_on_a_refusal


def test_each_redirect_is_judged_again_by_rules_and_hooks(project, model, site):
    install(project, hook("PreToolUse", RECORD, matcher="web"))
    targets = ("/page", "http://evil.test/", "file:///etc/passwd")
    model.script([call("web_fetch", url=f"{site.url}/go?{target}") for target in targets], "Done.")
    project.chat("-a", "go")
    followed, denied, local = model.last.results
    assert "# Café" in followed
    assert "is denied" in denied
    assert "http or https" in local
    assert "http://evil.test/" in [event["tool_input"]["url"] for event in recorded(project)]


@pytest.mark.parametrize(
    "address",
    ["10.0.0.1", "169.254.0.9", "127.0.0.2", "fe80::1", "::ffff:192.168.0.1", "64:ff9b::a00:1"],
)
@pytest.mark.parametrize(
    ("pattern", "connects"), [("*", False), ("*.test", False), ("wiki.test", True)]
)
def test_a_private_address_needs_a_rule_that_names_the_host(
    project, monkeypatch, address, pattern, connects
):
    tried = []

    async def resolved(host):
        return [address]

    async def no_connection(url, address):
        tried.append(address)
        raise TimeoutError

    monkeypatch.setattr(download, "resolved", resolved)
    monkeypatch.setattr(download, "_get", no_connection)
    project.rules(("allow", "web_fetch", pattern))
    [result] = project.results_of(call("web_fetch", url="http://wiki.test/"))
    assert tried == [address] * connects
    assert ("private or local" in result.text) == (not connects)


@pytest.mark.parametrize("service", ["searxng", "brave"])
def test_search_is_hidden_until_the_user_names_a_service(project, model, site, service):
    project.write(".kiro/settings/cli.json", {"webSearch.searxngUrl": site.url})
    assert "web_search" not in project.first_request().tools
    project.environ["BRAVE"] = "a-key-of-brave"
    brave = {"webSearch.braveApiKeyEnv": "BRAVE", "webSearch.braveUrl": f"{site.url}/brave"}
    project.configure(brave if service == "brave" else {"webSearch.searxngUrl": site.url})
    model.script(call("web_search", query="a&b"), "Done.")
    project.chat("--trust-tools", "web", "go")
    [(path, headers)] = site.seen
    assert model.last.results == ["Plums\nhttps://plums.test\nRipe"]
    assert "q=a%26b" in path
    assert ("a-key-of-brave" in headers.values()) == (service == "brave")
