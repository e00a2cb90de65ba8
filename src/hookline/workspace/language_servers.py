"""Decides which of the configured language servers may run in a workspace.

A server runs the project's build scripts and plug-ins, so even the user's own needs folder trust.
"""

import json
import shlex

from hookline.kiro.settings.lsp import LanguageServer, preferred
from hookline.kiro.settings.lsp_defaults import DEFAULT_SERVERS
from hookline.workspace.grants import Grant, Kind
from hookline.workspace.trust import FolderTrust
from hookline.workspace.workspace import Workspace


def language_server_grants(workspace: Workspace, trust: FolderTrust) -> list[Grant]:
    """Return a grant for each server that the user has yet to agree to."""
    servers = workspace.folder.language_servers
    return [_grant(server) for server in servers if not _may_run(server, workspace, trust)]


def trusted_servers(workspace: Workspace, trust: FolderTrust) -> list[LanguageServer]:
    """Return the servers that may run, in order of preference."""
    servers = workspace.folder.language_servers
    trusted = [server for server in servers if _may_run(server, workspace, trust)]
    return preferred(trusted, workspace.homes.root, workspace.environ)


def _may_run(server: LanguageServer, workspace: Workspace, trust: FolderTrust) -> bool:
    if server.scope == "global":
        return trust.is_granted or workspace.homes.root == workspace.homes.user
    return trust.covers(_grant(server))


def _grant(server: LanguageServer) -> Grant:
    # Options can name a program too, so the user sees all that are not Kiro's defaults.
    options = json.dumps(server.initialization_options, sort_keys=True, ensure_ascii=False)
    usual = [{}, *(default.initialization_options for default in DEFAULT_SERVERS)]
    item = f"`{shlex.join((server.command, *server.args))}`"
    if server.initialization_options not in usual:
        item += f" with {options}"
    return Grant(
        "start language servers",
        item,
        server.place,
        detail=options,
        kind=Kind.LANGUAGE_SERVER,
        label=server.language,
    )
