"""Lets a test talk to language servers as an agent does, inside a real conversation."""

import asyncio
import sys
from pathlib import Path

from hookline.conversation.conversation import start_conversation
from hookline.kiro.settings.lsp import LanguageServer
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace
from tests.support.project import PATIENCE, Recorder

TY = LanguageServer(
    language="python",
    name="ty",
    command=str(Path(sys.executable).with_name("ty")),
    args=("server",),
    file_extensions=("py",),
    project_patterns=("pyproject.toml",),
)


def quirky(*quirks, **fields):
    """The server in `quirky_language_server.py`, which takes `.txt` files."""
    script = Path(__file__).with_name("quirky_language_server.py")
    command = {"command": sys.executable, "args": ("-IS", str(script), *quirks)}
    return LanguageServer(
        language="text", name="quirky", file_extensions=("txt",), **command | fields
    )


def with_servers(project, definitions, scenario, **options):
    """Await `scenario(servers)`, end the conversation, and return what the user was shown."""
    seen = Recorder(None)

    async def run():
        workspace = Workspace(project.root, project.environ)
        async with start_conversation(workspace, Options(**options), seen) as conversation:
            servers = conversation.services.language_servers(
                definitions, conversation.active.policy
            )
            await asyncio.wait_for(scenario(servers), 4 * PATIENCE)

    asyncio.run(run())
    return seen


async def error_rows(servers, path, **more):
    """The rows of a file that have errors, counted from 1."""
    found = await servers.for_file(path).diagnostics([path], **more)
    return sorted({each.range.start.line + 1 for each in found[path] if each.is_error})
