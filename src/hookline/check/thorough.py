"""Runs the checks that only `hookline check` makes, since a start should not wait for them."""

from collections.abc import Mapping

from hookline.check.language_servers import check_language_servers
from hookline.check.models import check_model
from hookline.check.names import check_subagents_named
from hookline.check.programs import check_hook_programs, check_server_programs
from hookline.core.diagnostics import Findings
from hookline.kiro.folder import KiroFolder
from hookline.kiro.settings.files import LoadedSettings


def check_names_and_programs(
    folder: KiroFolder, settings: LoadedSettings, environ: Mapping[str, str], findings: Findings
) -> None:
    """Report the subagents, models and programs that the folder names, and that do not exist."""
    root = folder.homes.root
    agents = folder.agents.values()
    for agent in agents:
        check_subagents_named(agent, folder.agents, findings)
        check_hook_programs(agent.hooks, root, environ, findings)
        check_server_programs(agent.file.mcp_servers, root, environ, findings)
    for hooks in folder.hooks.values():
        check_hook_programs(hooks, root, environ, findings)
    check_server_programs(folder.mcp_servers, root, environ, findings)
    if folder.language_servers:
        check_language_servers(folder.language_servers, root, environ, findings)
    defaults = (settings.values.default_model, settings.workspace_model)
    for model in filter(None, (*defaults, *(agent.file.model for agent in agents))):
        check_model(model, settings.values, findings)
