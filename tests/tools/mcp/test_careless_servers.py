import json
import sys

import pytest

from tests.support import careless_server
from tests.support.script import call
from tests.support.servers import configure


def result_with(project, answers):
    arguments = ["-S", careless_server.__file__, json.dumps(answers)]
    configure(project, s={"command": sys.executable, "args": arguments})
    return project.results_of(call("mcp_s_a"))[0].text


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        ({"jsonrpc": "2.0", "error": "boom"}, "The MCP server 's' failed: boom."),
        ({"jsonrpc": "2.0", "error": {"message": "boom"}}, "The MCP server 's' failed: boom."),
        ({"jsonrpc": "2.0", "result": None}, ""),
        ({"jsonrpc": "2.0", "result": "bare"}, "bare"),
        ({"jsonrpc": "2.0", "result": {"rows": [1], "isError": False}}, '{"rows":[1]}'),
        ({"result": careless_server.RESULTS["tools/call"]}, "ran"),
    ],
)
def test_an_answer_that_is_not_json_rpc_still_ends_the_call(project, answer, text):
    assert result_with(project, {"tools/call": answer}) == text


@pytest.mark.parametrize(
    "flaw",
    [
        {"serverInfo": {"name": "x"}},
        {"capabilities": {}},
        {"capabilities": {"tools": True}},
        {"instructions": ["a"]},
    ],
)
def test_a_flawed_handshake_costs_no_tool(project, flaw):
    answer = {"jsonrpc": "2.0", "result": careless_server.HANDSHAKE | flaw}
    assert result_with(project, {"initialize": answer}) == "ran"


def test_a_server_that_exits_at_the_newer_handshake_gets_the_older_one(project):
    assert result_with(project, {"server/discover": None}) == "ran"


def test_a_flawed_notification_prints_nothing_of_the_sdks(project, model):
    note = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "warn"}}
    script = 'echo "$1"; exec "$2" -S "$3" {}'
    arguments = ["-c", script, "sh", json.dumps(note), sys.executable, careless_server.__file__]
    configure(project, s={"command": "sh", "args": arguments})
    model.script("Done.")
    assert "pydantic" not in project.chat("go").stderr
    assert "mcp_s_a" in model.last.tools
