"""The downloads that the tests keep, and a stand-in for Hugging Face on loopback."""

import os
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from tests.support.loopback import LoopbackServer

CACHE = Path(__file__).resolve().parents[2] / ".cache"


def download_environ(home):
    """An environment that can download into `CACHE`, and holds no key."""
    environ = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("SSL_CERT_", "HF_HUB_")) or name.lower().endswith("_proxy")
    }
    return environ | {"HOME": str(home), "HF_HOME": str(CACHE / "huggingface")}


@contextmanager
def hub_answering(answer):
    """Yields the hub's address. `answer` turns a URL's path into a status, or a file to send."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            found = answer(self.path)
            if isinstance(found, int):
                self.send_error(found)
                return
            self.send_response(200)
            self.send_header("Content-Length", str(found.stat().st_size))
            self.send_header("ETag", f'"{found.stem}"')
            self.send_header("X-Repo-Commit", "1" * 40)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(found.read_bytes())

        do_GET = do_HEAD  # noqa: N815

    with LoopbackServer(Handler) as hub:
        yield f"http://127.0.0.1:{hub.server_port}"
