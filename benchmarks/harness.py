"""Runs the installed command against a model that takes no time, and times it from outside."""

import json
import os
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import trustme

PROGRAM = Path(sys.executable).with_name("hookline")
_ECHO = "echo step {}"


@dataclass(frozen=True)
class Run:
    start_ms: float
    """From starting the process until its first request has arrived."""
    steps_ms: list[float]
    """From each reply until the next request has arrived."""
    peak_mib: float
    first_request_bytes: int


class InstantModel(HTTPServer):
    def __init__(self, steps: int, answer: Sequence[str] = ("Done.",), search: str = "") -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.steps = steps
        self.answer = answer
        self.search = search
        self.command = _ECHO
        self.arrivals: list[float] = []
        self.departures: list[float] = []
        self.first_request_bytes = 0
        self.results_seen = 0
        self.before_the_answer: Callable[[], None] = lambda: None

    def serve_over_tls(self, bundle: Path) -> None:
        """Speak TLS, and write a `bundle` of the system's certificates and the one to trust.

        The system's are included because reading them is most of what TLS adds to a start.
        """
        authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        system = ssl.create_default_context().get_ca_certs(binary_form=True)
        certificates = "".join(map(ssl.DER_cert_to_PEM_cert, system))
        bundle.write_bytes(certificates.encode() + authority.cert_pem.bytes())

    def reply_to(self, request: bytes) -> bytes:
        number = len(self.arrivals)
        self.first_request_bytes = self.first_request_bytes or len(request)
        self.results_seen += b"step %d\\n" % (number - 1) in request[-200:]
        name, arguments = "execute_bash", {"command": self.command.format(number)}
        if self.search:  # Each call differs, or the agent would stop them as a rut.
            name, arguments = "grep_search", {"query": self.search, "excludePattern": str(number)}
            self.results_seen += b":1:" + self.search.encode() in request[-200:]
        call = {"id": f"c{number}", "function": {"name": name, "arguments": json.dumps(arguments)}}
        if is_last := number > self.steps:
            self.before_the_answer()
        deltas = (
            [{"content": text} for text in self.answer] if is_last else [{"tool_calls": [call]}]
        )
        events: list[dict[str, Any]] = [{"choices": [{"delta": delta}]} for delta in deltas]
        events[-1]["choices"][0]["finish_reason"] = "stop"
        events[-1]["usage"] = {"prompt_tokens": len(request) // 4, "completion_tokens": 10}
        return "".join(
            f"data: {data}\n\n" for data in (*map(json.dumps, events), "[DONE]")
        ).encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: InstantModel

    def log_message(self, format: str, *args: Any) -> None:
        """Say nothing of the requests that ask whether this is Ollama or llama.cpp."""

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"]))
        self.server.arrivals.append(time.perf_counter())
        body = self.server.reply_to(request)
        head = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: %d\r\n\r\n"
        self.server.departures.append(time.perf_counter())
        self.wfile.write(head % len(body) + body)


def run(
    steps: int,
    files: Mapping[str, str] | None = None,
    flags: Sequence[str] = (),
    environ: Mapping[str, str] | None = None,
    search: tuple[Path, str] | None = None,
    command: str = _ECHO,
    tls: bool = False,
) -> Run:
    """One headless run of `steps` shell commands, in a new workspace that holds `files`.

    With `search`, a folder and a word, each step searches for that there instead.
    A `command` of the caller's own must end by printing what the usual one prints.
    With `tls` the model is a hosted one, reached over HTTPS.
    """
    with (
        tempfile.TemporaryDirectory() as home,
        InstantModel(steps, search=search[1] if search else "") as model,
    ):
        model.command = command
        root = Path(home, "project")
        for name, text in {"README.md": "", **(files or {})}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        address = f"127.0.0.1:{model.server_port}/v1"
        model_name, provider = "openai:instant", {"OPENAI_BASE_URL": f"http://{address}"}
        if tls:
            model.serve_over_tls(bundle := Path(home, "certificates.pem"))
            model_name = "openrouter:instant"
            provider = {
                "OPENROUTER_BASE_URL": f"https://{address}",
                "OPENROUTER_API_KEY": "not-a-real-key",
                "SSL_CERT_FILE": str(bundle),
            }
        threading.Thread(target=model.serve_forever, args=(0.01,), daemon=True).start()
        started = time.perf_counter()
        process = subprocess.Popen(
            [PROGRAM, "chat", "--no-interactive", *flags, "-a", "--model", model_name, "go"],
            cwd=search[0] if search else root,
            env={
                "HOME": home,
                "PATH": os.environ["PATH"],
                **provider,
                **(environ or {}),
            },
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        peaks: list[float] = []
        model.before_the_answer = lambda: peaks.append(_peak_mib(process.pid))
        status = process.wait()
        model.shutdown()
    if status or model.results_seen != steps:
        sys.exit(f"The run failed: status {status}, {model.results_seen} of {steps} results.")
    pairs = zip(model.departures, model.arrivals[1:], strict=False)
    return Run(
        1000 * (model.arrivals[0] - started),
        [1000 * (arrival - departure) for departure, arrival in pairs],
        peaks[0],
        model.first_request_bytes,
    )


def _peak_mib(pid: int) -> float:
    """Linux only. `getrusage` would count what this larger process held when it forked."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 2**10
