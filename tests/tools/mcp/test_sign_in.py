"""Signing in to an authorization server whose metadata each test writes."""

import socket
import sys
from http.server import BaseHTTPRequestHandler
from json import dumps
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.support.loopback import LoopbackServer
from tests.support.servers import configure

BROWSER = f"""#!{sys.executable} -S
import sys, urllib.request
urllib.request.build_opener(urllib.request.HTTPCookieProcessor).open(sys.argv[1])
"""
DOCUMENT = "https://client.example/hookline.json"


class Refusing(BaseHTTPRequestHandler):
    """An MCP server that is its own authorization server, and whose user always says no."""

    def do_GET(self):
        address = urlsplit(self.path)
        if address.path == "/authorize":
            asked = self.server.asked = dict(parse_qsl(address.query))
            answer = {"error": "access_denied", "error_description": "Not on the team"}
            query = urlencode({**answer, "state": asked["state"]})
            self.answer(302, {}, Location=f"{asked['redirect_uri']}?{query}")
        elif "oauth-protected-resource" in address.path:
            self.answer(200, self.server.resource)
        else:
            self.answer(200, self.server.metadata)

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.answer(401, {}, **{"WWW-Authenticate": "Bearer"})

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with LoopbackServer(Refusing) as server:
        base = f"http://127.0.0.1:{server.server_port}"
        server.url = f"{base}/mcp"
        server.resource = {"resource": server.url, "authorization_servers": [base]}
        server.metadata = {
            "issuer": base,
            "authorization_endpoint": f"{base}/authorize",
            "token_endpoint": f"{base}/token",
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
        }
        yield server


def failure(project, server, **oauth):
    project.write("browser", BROWSER).chmod(0o755)
    project.environ["BROWSER"] = str(project.path("browser"))
    configure(project, wiki={"url": server.url, "oauth": oauth})
    run = project.run("mcp", "status", "--name", "wiki")
    assert run.returncode == 3
    assert "ServerSettings" not in run.stdout + run.stderr
    return run.stdout + run.stderr


def test_a_metadata_document_is_the_client_id_also_without_iss(project, server):
    server.metadata["client_id_metadata_document_supported"] = True
    said = failure(project, server, clientMetadataUrl=DOCUMENT)
    assert server.asked["client_id"] == DOCUMENT
    assert "signing in failed: access was denied (Not on the team)" in said


def test_a_redirect_uri_may_be_a_port_alone(project, server):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    failure(project, server, clientId="c", redirectUri=f":{port}")
    assert server.asked["redirect_uri"] == f"http://127.0.0.1:{port}"


def test_a_server_without_registration_asks_for_a_client_id(project, server):
    assert "set 'oauth.clientId'" in failure(project, server)


def test_metadata_for_another_resource_is_refused(project, server):
    server.resource["resource"] = "https://other.example/mcp"
    assert "describes another server; check its url" in failure(project, server)


def test_a_server_without_pkce_is_refused(project, server):
    del server.metadata["code_challenge_methods_supported"]
    assert "does not offer PKCE" in failure(project, server, clientId="c")


def test_a_redirect_uri_without_a_port_is_named(project, server):
    said = failure(project, server, clientId="c", redirectUri="localhost")
    assert "'oauth.redirectUri' must be a loopback address with a port" in said
