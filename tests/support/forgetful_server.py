"""An MCP server on loopback that keeps sessions, and can forget them or go away."""

import json
import queue
import socket
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import LoopbackServer


class ForgetfulServer:
    """It speaks only `transport`, at any path. Its tool `drop` runs, and then gives no answer."""

    def __init__(self, transport, status=404):
        self.transport, self.status = transport, status
        self.sessions, self.calls, self.sockets, self.port = {}, [], [], 0
        self.refusals = {}
        """The status and body with which it answers a method, once."""
        self.start()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        self.http = LoopbackServer(_Handler, port=self.port)
        self.http.mcp, self.port = self, self.http.server_port

    def forget(self):
        self.sessions.clear()

    def hang_up(self):
        for each in self.sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def stop(self):
        self.http.close()
        self.forget()
        self.hang_up()

    def answer(self, request):
        match request["method"]:
            case "initialize":
                result = {
                    "protocolVersion": "2025-06-18",
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "forgetful", "version": "1"},
                }
            case "tools/list":
                schema = {"type": "object"}
                result = {"tools": [{"name": n, "inputSchema": schema} for n in ("count", "drop")]}
            case "tools/call":
                self.calls.append(request["params"]["name"])
                if self.calls[-1] == "drop":
                    self.hang_up()
                result = {"content": [{"type": "text", "text": f"call {len(self.calls)}"}]}
            case _:
                error = {"code": -32601, "message": "No"}
                return json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error})
        return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        self.server.mcp.sockets.append(self.connection)
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass

    def reply(self, status, body="", kind="application/json", session=None):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        if session:
            self.send_header("Mcp-Session-Id", session)
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        if self.server.mcp.transport != "sse":
            return self.reply(405)
        session = uuid.uuid4().hex
        answers = self.server.mcp.sessions[session] = queue.Queue()
        self.reply(200, f"event: endpoint\ndata: /post?{session}\n\n", "text/event-stream")
        while True:
            try:
                self.wfile.write(f"event: message\ndata: {answers.get(timeout=1)}\n\n".encode())
            except queue.Empty:
                self.wfile.write(b": still here\n\n")

    def do_POST(self):
        mcp = self.server.mcp
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        session = self.headers["Mcp-Session-Id"]
        if mcp.transport == "sse":
            if not self.path.startswith("/post?"):
                return self.reply(405)
            session = self.path.partition("?")[2]
        elif request["method"] == "initialize":
            mcp.sessions[session := uuid.uuid4().hex] = None
        if refusal := mcp.refusals.pop(request["method"], None):
            return self.reply(*refusal)
        if session not in mcp.sessions:
            return self.reply(mcp.status, "No valid session ID", "text/plain")
        if "id" not in request:
            return self.reply(202)
        if mcp.transport == "sse":
            mcp.sessions[session].put(mcp.answer(request))
            return self.reply(202)
        return self.reply(200, mcp.answer(request), session=session)
