import json
import os
import signal
import sys
from pathlib import Path

import pytest

from hookline.core.events import ToolProgress
from hookline.core.secrets import MASK
from tests import support
from tests.support.forgetful_server import ForgetfulServer
from tests.support.project import is_running, wait_until
from tests.support.script import call
from tests.support.servers import configure, stub

COUNT = call("mcp_s_count")
TRANSPORTS = pytest.mark.parametrize("transport", ["http", "sse"])


@pytest.fixture
def serve(project):
    servers = []

    def start(transport, status=404, path=None, **fields):
        servers.append(server := ForgetfulServer(transport, status))
        configure(project, s={"url": server.url + (path or f"/{transport}"), **fields})
        return server

    yield start
    for server in servers:
        server.stop()


def changing(*flags, **fields):
    script = str(Path(support.__path__[0], "changing_server.py"))
    return {"command": sys.executable, "args": [script, *flags], **fields}


def texts(seen):
    return [result.text for result in seen.results]


def pid(project, label):
    return int(project.read(f"~/{label}.pid"))


def state(conversation):
    return conversation.active.toolbox.connections["s"].state


@TRANSPORTS
@pytest.mark.parametrize("status", [404, 400])
def test_a_forgotten_session_is_opened_again(project, model, serve, transport, status):
    server = serve(transport, status)
    model.script(COUNT, "Done.", COUNT, "Done.")
    seen = project.converse("go", lambda _: server.forget(), "go", trust_all_tools=True)
    assert texts(seen) == ["call 1", "call 2"]


@TRANSPORTS
@pytest.mark.parametrize(
    "refusal",
    [
        (400, "Bad Request: Server not initialized"),
        (401, "Unauthorized: Session not found"),
        (410,),
    ],
)
def test_other_ways_to_refuse_a_forgotten_session(project, serve, transport, refusal):
    server = serve(transport)
    server.refusals["tools/call"] = refusal
    assert [result.text for result in project.results_of(COUNT)] == ["call 1"]
    assert len(server.sessions) == 2


@TRANSPORTS
def test_a_call_that_may_have_run_is_not_repeated(project, serve, transport):
    server = serve(transport)
    dropped, counted = project.results_of(call("mcp_s_drop"), COUNT)
    assert "may have run" in dropped.text
    assert counted.text == "call 2"
    assert server.calls == ["drop", "count"]


@TRANSPORTS
def test_mcp_tells_that_a_server_is_down_and_that_it_is_back(project, model, serve, transport):
    server, states = serve(transport), []
    check = ("/mcp", lambda conversation: states.append(state(conversation)))
    model.script(COUNT, "Done.", COUNT, "Done.")
    down, up = (lambda _: server.stop()), (lambda _: server.start())
    seen = project.converse(*check, down, *check, "go", up, *check, "go", trust_all_tools=True)
    assert states == ["ready", "disconnected", "ready"]
    assert "is not running" in texts(seen)[0]
    assert texts(seen)[1] == "call 1"


@TRANSPORTS
@pytest.mark.parametrize(
    ("refusal", "said"),
    [
        ((401, '{"error": "expired"}'), "401 Unauthorized (expired); check its Authorization"),
        ((403, "read only", "text/plain"), "403 Forbidden (read only)"),
        ((500, "<html>", "text/html"), "500 Internal Server Error; the call may have run"),
    ],
)
def test_an_http_error_is_named_and_costs_one_call(project, serve, transport, refusal, said):
    server = serve(transport, headers={"Authorization": "Bearer a-long-token"})
    server.refusals["tools/call"] = refusal
    refused, counted = project.results_of(COUNT, COUNT)
    assert said in refused.text
    assert counted.text == "call 1"


@TRANSPORTS
def test_an_http_error_at_the_start_is_named(project, model, serve, transport):
    serve(transport).refusals.update({"server/discover": (403,), "initialize": (403,)})
    model.script("Done.")
    assert "failed: it answered HTTP 403 Forbidden" in project.converse().notices[0]


def test_a_local_server_that_died_starts_again_at_its_next_call(project, model):
    configure(project, s=stub("s", "count", "crash"))

    def kill(_):
        os.kill(pid(project, "s"), signal.SIGKILL)
        wait_until(lambda: not is_running(pid(project, "s")))

    model.script(call("mcp_s_crash"), COUNT, "Done.", "Yes.", COUNT, "Done.")
    seen = project.converse("go", kill, "there?", "go", trust_all_tools=True)
    assert "out of cheese" in texts(seen)[0]
    assert "may have run" in texts(seen)[0]
    assert texts(seen)[1:] == ["s ran count"] * 2
    assert sum("'s' stopped" in notice for notice in seen.notices) == 2


@pytest.mark.parametrize(
    ("transport", "path", "fields"),
    [("sse", "/mcp", {}), ("sse", "/mcp", {"type": "http"}), ("http", "/sse", {})],
)
def test_the_other_transport_is_tried(project, serve, transport, path, fields):
    serve(transport, path=path, **fields)
    assert project.results_of(COUNT)[0].text == "call 1"


@pytest.mark.parametrize("flags", [(), ("--legacy",)])
def test_progress_extends_the_wait_and_a_new_tool_is_offered_at_once(project, model, flags):
    configure(project, s=changing(*flags, timeout=1000, env={"API_KEY": "very-secret-value"}))
    model.script(call("mcp_s_slow", steps=7), call("mcp_s_grow"), call("mcp_s_grown"), "Done.")
    seen = project.converse(trust_all_tools=True)
    assert [text.split()[0] for text in texts(seen)] == ["finished", "grew", "here"]
    assert [e.text for e in seen.of(ToolProgress)] == [f"{n}/7 with {MASK}\n" for n in range(1, 8)]


@pytest.mark.parametrize("cwd", ["sub", "${workspaceFolder}/sub"])
def test_a_server_starts_in_its_cwd(project, cwd):
    project.write("sub/keep")
    configure(project, s=stub("s", "save", cwd=cwd))
    project.results_of(call("mcp_s_save", text="here"))
    assert project.read("sub/here") == "s"


def test_reload_starts_what_changed_ends_what_went_and_keeps_the_rest(project, model):
    configure(project, kept=stub("kept", "a"), gone=stub("gone", "a"), s=stub("s", "a"))
    before = {}

    def edit(_):
        before.update({label: pid(project, label) for label in ("kept", "gone", "s")})
        entry = stub("s", "a", timeout=9000, autoApprove=["a"])
        configure(project, new=stub("new", "a"), s=entry, kept=stub("kept", "a"))

    def look(_):
        assert [label for label, old in before.items() if is_running(old)] == ["kept"]
        assert pid(project, "kept") == before["kept"]

    model.script(call("mcp_s_a"), "Done.")
    seen = project.converse("/mcp", edit, "/mcp reload", look, "go")
    assert texts(seen) == ["s ran a"]
    offered = {name for name in model.last.tools if name.startswith("mcp_")}
    assert offered == {"mcp_new_a", "mcp_s_a", "mcp_kept_a"}


@pytest.mark.parametrize(("answers", "starts"), [([1], True), ([2], False), (None, False)])
def test_reload_needs_folder_trust(project, model, answers, starts):
    model.script("Done.")
    project.converse(
        lambda _: configure(project, ".kiro/settings/mcp.json", s=stub("s", "a")),
        "/mcp reload",
        "go",
        answers=answers,
        survives_errors=True,
    )
    assert project.path("~/s.pid").exists() == starts
    assert ("mcp_s_a" in model.last.tools) == starts


def test_reload_of_a_broken_file_keeps_the_servers(project, model):
    configure(project, s=stub("s", "a"))
    model.script("Done.")
    broken = json.dumps({"mcpServers": {}})[:-1]
    seen = project.converse(
        lambda _: project.write("~/.kiro/settings/mcp.json", broken),
        "/mcp reload",
        "go",
        survives_errors=True,
    )
    assert "mcp.json:1" in seen.errors[0]
    assert "goes on with the servers" in seen.errors[0]
    assert "mcp_s_a" in model.last.tools
