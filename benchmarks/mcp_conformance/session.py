"""Runs one turn of the installed command, with a scripted model and an editor that agrees."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from benchmarks.harness import PROGRAM

Json = dict[str, Any]
Plan = Callable[[dict[str, Json]], list[tuple[str, Json]]]
"""Given the schema of each MCP tool that the model is offered, returns the calls to make."""

_BROWSER = f"""#!{sys.executable} -S
import sys, urllib.request
urllib.request.build_opener(urllib.request.HTTPCookieProcessor).open(sys.argv[1])
"""


class Model(HTTPServer):
    """Makes the calls of its plan one at a time, and keeps what it was sent."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.plan = plan
        self.tools: dict[str, Json] = {}
        self.messages: list[Json] = []
        self.shown: list[str] = []
        """What the editor showed the user during this model's turn."""

    @property
    def results(self) -> list[str]:
        return [str(message["content"]) for message in self.messages if message["role"] == "tool"]

    def reply_to(self, request: Json) -> Json:
        functions = [tool["function"] for tool in request.get("tools", ())]
        self.tools = {f["name"]: f["parameters"] for f in functions if "mcp" in f["name"]}
        self.messages = request["messages"]
        for name, arguments in self.plan(self.tools)[len(self.results) :]:
            function = {"name": name, "arguments": json.dumps(arguments)}
            return {"tool_calls": [{"id": f"c{len(self.results)}", "function": function}]}
        return {"content": "Done."}


class _Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        event = {"choices": [{"delta": self.server.reply_to(request), "finish_reason": "stop"}]}
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


class _Editor:
    """Speaks ACP. It accepts each form, and fills in only what is required and has no default."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdin
        assert process.stdout
        self._input, self._output = process.stdin, process.stdout
        self.shown: list[str] = []

    def request(self, method: str, **params: Any) -> Json:
        self._send(id=method, method=method, params=params)
        for message in map(json.loads, self._output):
            if "method" not in message:
                return message.get("result") or sys.exit(f"{method} failed: {message}")
            if "id" in message:
                self._send(id=message["id"], result=self._answer(message["params"]))
            elif "text" in (content := message["params"].get("update", {}).get("content", ())):
                self.shown.append(content["text"])
        sys.exit(f"Hookline ended during {method}.")

    def _answer(self, params: Json) -> Json:
        if "options" in params:
            first = params["options"][0]["optionId"]
            return {"outcome": {"outcome": "selected", "optionId": first}}
        return {"action": "accept", "content": required_values(params["requestedSchema"])}

    def _send(self, **message: Any) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._input, flush=True)


def required_values(schema: Json) -> Json:
    """Return a value for each property that `schema` requires and gives no default."""
    samples = {"number": 2, "integer": 2, "boolean": True, "object": {}, "array": []}
    return {
        name: samples.get(str(field.get("type")), "sample")
        for name, field in schema.get("properties", {}).items()
        if name in schema.get("required", ()) and "default" not in field
    }


def run_turn(home: Path, server: Json, plan: Plan, prompt: str = "go") -> Model:
    """Send `prompt` in `home`/project, with `server` as the MCP server `s`. Return the model."""
    model = Model(plan)
    threading.Thread(target=model.serve_forever, args=(0.01,), daemon=True).start()
    with _started(home, server, model.server_port) as editor:
        capabilities = {"elicitation": {"form": {}}}
        editor.request("initialize", protocolVersion=1, clientCapabilities=capabilities)
        session = editor.request("session/new", cwd=str(home / "project"), mcpServers=[])
        blocks = [{"type": "text", "text": prompt}]
        editor.request("session/prompt", sessionId=session["sessionId"], prompt=blocks)
    model.shown = editor.shown
    model.shutdown()
    model.server_close()
    return model


@contextmanager
def _started(home: Path, server: Json, model_port: int) -> Iterator[_Editor]:
    settings = {"toolSearch.enabled": False, "mcp.initTimeout": 60_000}
    for folder in (".kiro/settings", "project"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    (home / ".kiro/settings/cli.json").write_text(json.dumps(settings))
    (home / ".kiro/settings/mcp.json").write_text(json.dumps({"mcpServers": {"s": server}}))
    (home / "browser").write_text(_BROWSER)
    (home / "browser").chmod(0o755)
    environ = {
        "HOME": str(home),
        "PATH": os.environ["PATH"],
        "BROWSER": str(home / "browser"),
        "OPENAI_BASE_URL": f"http://127.0.0.1:{model_port}/v1",
    }
    command = [str(PROGRAM), "acp", "--trust-all-tools", "--model", "openai:scripted"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=home, env=environ, stdin=pipe, stdout=pipe, text=True
    ) as process:
        yield _Editor(process)
    if process.returncode:
        sys.exit(f"Hookline exited with {process.returncode}.")
