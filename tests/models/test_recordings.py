"""Replays real responses of the vendors, and compares the result with what their SDKs read."""

import base64
import json
from http.server import BaseHTTPRequestHandler

import pytest

from hookline.core.errors import HooklineError
from hookline.core.messages import Text
from tests.models.asking import ask
from tests.support.loopback import LoopbackServer

APIS = {"chat": "chat", "responses": "responses", "messages": "anthropic", "converse": "bedrock"}


class Player(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        recording = self.server.recording
        encoded = recording.get("body_base64")
        self.send_response(recording["status"])
        for header in recording["headers"].items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(base64.b64decode(encoded) if encoded else recording["body"].encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def player():
    with LoopbackServer(Player) as server:
        yield server


def outcome(project):
    try:
        reply = ask(project)
    except HooklineError as error:
        return {"error_kind": error.category}
    return {
        "text": "".join(part.text for part in reply.parts if isinstance(part, Text)),
        "calls": [
            {"name": c.name, "arguments": json.loads(c.arguments or "{}")} for c in reply.calls
        ],
        "input_tokens": reply.usage.input_tokens,
        "output_tokens": reply.usage.output_tokens,
    }


@pytest.mark.parametrize("recorded_api", APIS)
def test_every_recording_holds(project, player, corpus, monkeypatch, recorded_api):
    paths = sorted((corpus.parent / "recordings").glob(f"{recorded_api}-*.json"))
    if not paths:
        pytest.skip("there are no recordings beside HOOKLINE_CORPUS")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "dummy")
    provider = {"api": APIS[recorded_api], "baseUrl": f"http://127.0.0.1:{player.server_port}"}
    providers = {"mock": provider | {"region": "us-east-1"}}
    project.configure({"api.maxRetries": 0, "providers": providers})
    expected, found = {}, {}
    for path in paths:
        player.recording = json.loads(path.read_text())
        known = {k: value for k, value in player.recording["expect"].items() if value is not None}
        got = outcome(project)
        expected[path.name], found[path.name] = known, {key: got.get(key) for key in known}
    assert found == expected
