"""Web servers on loopback that stand for registries, closed hosts and the user's own proxy."""

from http.server import BaseHTTPRequestHandler

from tests.support.loopback import LoopbackServer


class Site(LoopbackServer):
    """Serves `pages` by path with keep-alive, and records each request."""

    def __init__(self, host="127.0.0.1"):
        super().__init__(_Handler, host)
        self.host, self.port = self.server_address
        self.address = f"{self.host}:{self.port}"
        self.url = f"http://{self.address}"
        self.pages = {"/": "hello"}
        self.requests = []

    @property
    def paths(self):
        return [path for path, _ in self.requests]

    def handle_error(self, request, client_address):
        """A client may hang up."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self._answer(self.server.pages.get(self.path))

    def do_POST(self):
        self._answer(self.rfile.read(int(self.headers["content-length"])))

    def do_CONNECT(self):
        """Agree, and then stand in for the host at the tunnel's end."""
        self.server.requests.append((self.path, self.headers))
        self.send_response(200)
        self.end_headers()

    def _answer(self, page):
        self.server.requests.append((self.path, self.headers))
        body = page.encode() if isinstance(page, str) else page or b""
        self.send_response(404 if page is None else 200)
        self.send_header("content-type", "text/html" if body[:1] == b"<" else "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
