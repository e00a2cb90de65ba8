"""Sets up the language servers of a conversation, and reports on them, for `/code`."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from hookline.conversation.conversation import Conversation
from hookline.core.diagnostics import Findings
from hookline.core.errors import HooklineError
from hookline.core.events import Notice
from hookline.core.files import real_path, short_path, write_atomically
from hookline.core.text import columns, one_line, printable
from hookline.core.threads import in_thread
from hookline.kiro.folder import LSP_FILE, load_language_servers, lsp_folder
from hookline.kiro.homes import Homes
from hookline.kiro.settings.lsp import LanguageServer, preferred, sample_files
from hookline.kiro.settings.lsp_defaults import default_file, install_hint
from hookline.tools.lsp.launch import commands_for
from hookline.tools.lsp.log import LEVELS, LogEntry
from hookline.tools.lsp.pool import MOST_RUNNING
from hookline.tools.lsp.server import Server

_SECONDS_TO_WAIT = 5
"""How long `init` waits for servers. Slower ones go on starting in the background."""


async def init(conversation: Conversation, *, restart: bool) -> str:
    """Write `lsp.json` if there is none, read it again, and start the servers that files need."""
    before = _trusted(conversation)
    if written := _write_defaults(conversation.workspace.homes):
        path = short_path(written, conversation.workspace.homes.root)
        conversation.frontend.show(Notice(f"Wrote {path}.", "info"))
    await conversation.agent_switch.reread_language_servers()
    available, trusted = conversation.active.language_servers, _trusted(conversation)
    if restart or any(server not in trusted for server in before):
        await conversation.services.stop_language_servers()
    samples = await _samples(conversation)
    starting: list[Server] = []
    for definition in trusted:
        sample = samples.get(definition.language)
        if not sample or not _is_installed(conversation, definition):
            continue
        if available and len(starting) < MOST_RUNNING and (server := available.for_file(sample)):
            server.start()
            starting.append(server)
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_WAIT):
            for server in starting:
                await server.wait_until_started()
    return _table(conversation, samples)


async def status(conversation: Conversation) -> str:
    """Return a table of the servers and their states. It starts none."""
    return _table(conversation, await _samples(conversation))


def log_entries(conversation: Conversation, level: str, count: str) -> list[LogEntry]:
    """Return the latest entries that are at least as grave as `level`, both as they were typed."""
    wanted = level.upper().removesuffix("ING")
    if wanted not in LEVELS:
        raise HooklineError(f"There is no level '{level}'. Use one of: {', '.join(LEVELS)}.")
    if not (count.isdecimal() and len(count) < 10 and int(count)):
        raise HooklineError(f"-n takes a number of entries, such as 50, and not '{count}'.")
    return conversation.services.language_pool.log.latest(wanted, int(count))


def _write_defaults(homes: Homes) -> Path | None:
    """Write Kiro's default servers, and return the path. An existing file is never replaced.

    A language that the user's own file has is left out, since the default would replace theirs.
    """
    path = homes.root / LSP_FILE
    if lsp_folder(homes) or os.path.lexists(path):
        return None
    users_own = {server.language for server in load_language_servers(homes, Findings())}
    try:
        write_atomically(path, default_file(without=users_own))
    except OSError as error:
        raise HooklineError(f"Cannot write {LSP_FILE}: {error.strerror}.") from None
    return real_path(path)


def _trusted(conversation: Conversation) -> Sequence[LanguageServer]:
    servers = conversation.active.language_servers
    return servers.definitions if servers else ()


def _configured(conversation: Conversation) -> list[LanguageServer]:
    """Return one server for each language, whether it is trusted or not."""
    workspace, trusted = conversation.workspace, _trusted(conversation)
    every = preferred(workspace.folder.language_servers, workspace.homes.root, workspace.environ)
    languages = {server.language for server in trusted}
    return [*trusted, *(server for server in every if server.language not in languages)]


async def _samples(conversation: Conversation) -> dict[str, Path]:
    servers, root = _configured(conversation), conversation.workspace.homes.root
    if not servers:
        return {}
    return await in_thread(lambda cancellation: sample_files(servers, root, cancellation))


def _table(conversation: Conversation, samples: dict[str, Path]) -> str:
    """List the servers, with those that the workspace needs first."""
    servers = sorted(_configured(conversation), key=lambda server: server.language not in samples)
    rows = [
        (_shown(server.language), _shown(server.name), _shown(state))
        for server in servers
        for state in _states(conversation, server, is_needed=server.language in samples)
    ]
    if rows:
        return columns(rows)
    homes = conversation.workspace.homes
    if folder := lsp_folder(homes):
        path = short_path(folder / LSP_FILE, homes.root)
        return f"No server was read from {path}. Correct it, and run /code init."
    return "No language server is set up. /code init sets up the usual ones."


def _states(
    conversation: Conversation, definition: LanguageServer, *, is_needed: bool
) -> Iterator[str]:
    """Yield the state of each project's server, or else one line on why none runs."""
    root = conversation.workspace.homes.root
    servers = [
        server
        for server in conversation.services.language_pool.servers
        if server.definition.language == definition.language and server.state != "stopped"
    ]
    for server in servers:
        project = "" if server.root == root else f" for {short_path(server.root, root)}"
        if server.is_ready:
            state = "Indexing" if server.is_busy else "Ready"
            yield f"{state}{project}. It started in {server.startup_seconds:.2f} s."
        else:
            yield f"Starting{project}." if server.state == "starting" else server.problem
    if servers:
        return
    is_installed = _is_installed(conversation, definition)
    if not is_needed:
        yield "Installed, and not needed." if is_installed else "Not installed, and not needed."
    elif not is_installed:
        yield f"Not installed. {install_hint(definition)}"
    elif definition not in _trusted(conversation):
        yield "Off, since the folder is not trusted to start it."
    else:
        yield "Not running. It starts when it is first used."


def _is_installed(conversation: Conversation, definition: LanguageServer) -> bool:
    workspace = conversation.workspace
    return bool(commands_for(definition, workspace.homes.root, workspace.environ))


def _shown(text: str) -> str:
    return printable(one_line(text, 1000))
