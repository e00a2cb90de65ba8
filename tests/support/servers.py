"""Real MCP servers for tests: entries for stdio, and the SDK's own server on loopback."""

import secrets
import socket
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.project import wait_until

TIME = {
    "command": str(Path(sys.executable).with_name("mcp-server-time")),
    "args": ["--local-timezone=UTC"],
}


def stub(label, *words, **fields):
    script = str(Path(__file__).with_name("stub_server.py"))
    return {"command": sys.executable, "args": ["-S", script, label, *words], **fields}


def asking(*words, **fields):
    script = str(Path(__file__).with_name("asking_server.py"))
    arguments = ["-S", script, *words]
    return {"command": sys.executable, "args": arguments, "autoApprove": ["*"], **fields}


def configure(project, name="~/.kiro/settings/mcp.json", **servers):
    project.write(name, {"mcpServers": servers})


@contextmanager
def on_loopback(transport):
    """Its address. `transport` is `http`, `sse` or `oauth`."""
    import uvicorn
    from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
    from mcp.server.mcpserver import Context, MCPServer

    listener = socket.create_server(("127.0.0.1", 0))
    base, options = f"http://127.0.0.1:{listener.getsockname()[1]}", {}
    if transport == "oauth":
        registration = ClientRegistrationOptions(enabled=True)
        settings = AuthSettings(
            issuer_url=base,
            resource_server_url=f"{base}/mcp",
            client_registration_options=registration,
            validate_token_resource=False,
        )
        options = {"auth": settings, "auth_server_provider": _Consenting()}
    server = MCPServer("remote", log_level="ERROR", **options)

    @server.tool()
    def add(a: int, b: int, context: Context) -> str:
        return f"{a + b} for {context.request_context.request.headers.get('x-team')}"

    @server.prompt(description="Reviews a file")
    def review(path: str) -> str:
        return f"Review {path} closely."

    app = server.sse_app() if transport == "sse" else server.streamable_http_app()
    runner = uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1))
    thread = threading.Thread(target=runner.run, args=([listener],), daemon=True)
    thread.start()
    wait_until(lambda: runner.started)
    try:
        yield base + ("/sse" if transport == "sse" else "/mcp")
    finally:
        runner.should_exit = True
        thread.join()


class _Consenting:
    """An authorization server whose user always agrees."""

    def __init__(self):
        self.issued = {}

    async def get_client(self, client_id):
        return self.issued.get(client_id)

    async def register_client(self, client):
        self.issued[client.client_id] = client

    async def authorize(self, client, params):
        from mcp.server.auth.provider import AuthorizationCode, construct_redirect_uri

        fields = params.model_dump(exclude={"state", "scopes"})
        code = secrets.token_hex()
        self.issued[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 600, client_id=client.client_id, **fields
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.issued.get(code)

    async def exchange_authorization_code(self, client, code):
        from mcp.server.auth.provider import AccessToken
        from mcp.shared.auth import OAuthToken

        token = secrets.token_hex()
        self.issued[token] = AccessToken(token=token, client_id=client.client_id, scopes=[])
        return OAuthToken(access_token=token, expires_in=3600)

    async def load_access_token(self, token):
        return self.issued.get(token)
