"""Checks that the language servers which the workspace needs are installed. It starts none."""

import shlex
from collections.abc import AsyncIterator

from hookline.conversation.doctor.results import Result, Setup
from hookline.core.diagnostics import Findings, errors_in
from hookline.core.threads import in_thread
from hookline.kiro.folder import load_language_servers

_CHECK = "lsp"


async def check_language_servers(setup: Setup) -> AsyncIterator[Result]:
    """Report nothing without an `lsp.json`. A missing program only warns, as work goes on."""
    workspace, findings = setup.workspace, Findings()
    configured = load_language_servers(workspace.homes, findings)
    for error in errors_in(findings):
        yield Result(_CHECK, "warning", f"{error.place}: {error.message}", error.fix)
    if not configured:
        return
    from hookline.kiro.settings.lsp import needed_servers, preferred
    from hookline.kiro.settings.lsp_defaults import install_hint
    from hookline.tools.lsp.launch import commands_for

    root, environ = workspace.homes.root, workspace.environ
    servers = preferred(configured, root, environ)
    needed = await in_thread(lambda cancellation: needed_servers(servers, root, cancellation))
    for server in needed:
        subject = f"{server.command}, the language server for {server.language},"
        if server.program(root, environ):
            yield Result(_CHECK, "ok", f"{subject} is installed.")
            continue
        message = f"{subject} is not installed."
        for command in commands_for(server, root, environ):
            message += f" `{shlex.join(command)}` is tried in its place."
        yield Result(_CHECK, "warning", message, install_hint(server))
    if not needed:
        yield Result(_CHECK, "skipped", "No file here is in a language that has a server.")
