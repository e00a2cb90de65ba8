"""The only fake: a model server on loopback that follows a script, as strict as a real one."""

import json
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from http.server import BaseHTTPRequestHandler
from pkgutil import resolve_name
from types import ModuleType

from pydantic import TypeAdapter

from tests.support.apis import anthropic, chat, responses
from tests.support.loopback import LoopbackServer
from tests.support.script import Call, Failure, RejectedError, Say, Stream, require
from tests.support.sdk_types import mismatch

APIS = {"anthropic": anthropic, "chat": chat, "responses": responses}


@dataclass
class Received:
    """One request. `system`, `tools`, `prompts` and `results` read the same for every API."""

    api: ModuleType
    path: str
    headers: dict
    raw: bytes
    body: dict

    system = property(lambda self: self.api.system(self.body))
    tools = property(lambda self: self.api.tools(self.body))
    prompts = property(lambda self: self.api.prompts(self.body))
    results = property(lambda self: self.api.results(self.body))
    text = property(lambda self: self.raw.decode())


class ScriptedModel(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.rejections = []
        self.extensions = set()
        """Fields beyond the vendor's own that this server accepts."""
        self.pages = {}
        """The answers outside the model's API, by path: JSON, a `Failure`, or a function."""
        self.visits = []
        """The paths outside the model's API that were requested."""
        self.standing_step = None
        """The step that answers every request once the script has ended."""
        self.keeps_connections = True
        self._steps = deque()
        # The SDKs take seconds to import, which a process that starts no server is spared.
        self._request_types = {api: resolve_name(api.REQUEST) for api in APIS.values()}

    def script(self, *steps):
        """Each step answers one request. A function makes its step from the request."""
        self._steps.extend(steps)

    @property
    def last(self):
        return self.requests[-1]

    def answer(self, request):
        self.requests.append(request)
        try:
            extensions = self.extensions | request.api.extensions(request.body, request.headers)
            problem = mismatch(request.body, self._request_types[request.api], extensions)
            require(not problem, problem)
            request.api.check(request.body, request.headers)
            require(self._steps or self.standing_step, "the script has ended")
            step = self._steps.popleft() if self._steps else self.standing_step
            step = step(request) if callable(step) else step
        except (RejectedError, ValueError) as error:
            self.rejections.append(str(error))
            return (
                error if isinstance(error, RejectedError) else RejectedError(str(error))
            ).failure
        return step if isinstance(step, Stream | Failure) else _streamed(step, request)


def _streamed(step, request):
    if isinstance(step, str):
        step = Say(step)
    elif isinstance(step, Call | list):
        step = Say(calls=step if isinstance(step, list) else [step])
    step = replace(step, input_tokens=step.input_tokens or len(request.raw) // 4)
    if request.api is anthropic:
        step = replace(step, signature=anthropic.signature(request.body, request.body["messages"]))
    events = list(request.api.events(step))
    for event in events:
        _event_type(request.api).validate_python(event)
    return Stream(events + request.api.END)


@cache
def _event_type(api):
    return TypeAdapter(resolve_name(api.EVENT))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # The client may hang up; some tests make it.
            super().handle()

    def do_GET(self):
        self.server.visits.append(self.path)
        page = self.server.pages.get(
            self.path, Failure(404, {"error": {"message": "no such path"}})
        )
        page = page() if callable(page) else page
        self._fail(page if isinstance(page, Failure) else Failure(200, page))

    def do_POST(self):
        length = int(self.headers["content-length"])
        if len(raw := self.rfile.read(length)) < length:
            raise ConnectionAbortedError
        api = next((api for api in APIS.values() if self.path.endswith(api.PATH)), None)
        if api is None:
            self.do_GET()
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        step = self.server.answer(Received(api, self.path, headers, raw, json.loads(raw.decode())))
        (self._fail if isinstance(step, Failure) else self._stream)(step)

    def _fail(self, failure):
        body = failure.body if isinstance(failure.body, str) else json.dumps(failure.body)
        self._start(failure.status, {"content-length": len(body.encode()), **failure.headers})
        self.wfile.write(body.encode())

    def _stream(self, stream):
        self._start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in stream.events:
            if isinstance(event, int | float):
                self.server.closing.wait(event)
                continue
            if isinstance(event, dict):
                name = f"event: {event['type']}\n" if "type" in event else ""
                event = f"{name}data: {json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))
        self.close_connection = stream.drop or not self.server.keeps_connections
        if not stream.drop:
            self.wfile.write(b"0\r\n\r\n")

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass
