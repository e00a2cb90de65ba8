"""Signs in to a remote MCP server with OAuth, through the SDK and the user's browser."""

import asyncio
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from mcp.client.oauth import BrowserAuth, FileOAuthStore, RegisteredClient, ServerSettings

from hookline.core.files import make_private_folder
from hookline.kiro.mcp.files import OAuth
from hookline.tools.mcp.launch import Launch


async def browser_auth(
    launch: Launch, tokens: Path, on_sign_in: Callable[[str], None]
) -> BrowserAuth:
    """Return the server's OAuth handler, which keeps its tokens in the folder `tokens`.

    `on_sign_in` is given the address that the user has to open.
    """

    async def open_url(address: str) -> None:
        on_sign_in(address)
        has_a_screen = (
            sys.platform == "darwin"
            or launch.environ.get("DISPLAY")
            or launch.environ.get("WAYLAND_DISPLAY")
        )
        usual = "open" if sys.platform == "darwin" else "xdg-open"
        program = launch.environ.get("BROWSER") or (usual if has_a_screen else "")
        if browser := shutil.which(program):
            quiet = subprocess.DEVNULL
            await asyncio.create_subprocess_exec(
                browser, address, stdin=quiet, stdout=quiet, stderr=quiet, env=launch.environ
            )

    url, given = launch.filled(launch.server.url or ""), launch.server.oauth or OAuth()
    client = None
    if given.client_id:
        found = await BrowserAuth("Hookline").for_server(url).discover()
        secret = given.client_secret and launch.filled(given.client_secret)
        client = RegisteredClient(
            issuer=found.authorization_server.issuer,
            client_id=launch.filled(given.client_id),
            client_secret=secret,
        )
    redirect = given.redirect_uri
    if redirect and "://" not in redirect:
        redirect = f"http://{'127.0.0.1' if redirect.startswith(':') else ''}{redirect}"
    settings = ServerSettings(
        client=client,
        scopes=given.oauth_scopes or launch.server.oauth_scopes or None,
        redirect_uri=redirect,
        # A metadata document lists the same redirect URI for every authorization server.
        allow_fixed_redirect_uri=bool(redirect or given.client_metadata_url),
    )
    make_private_folder(tokens)
    return BrowserAuth(
        "Hookline",
        store=FileOAuthStore(tokens, encryption_key=None),
        client_metadata_url=given.client_metadata_url,
        server_settings={url: settings},
        open_url=open_url,
    )
