"""Decides which MCP servers an agent uses, and which of their tools."""

from collections.abc import Mapping

from msgspec import Struct

from hookline.kiro.agents.agent import Agent
from hookline.kiro.mcp.files import McpServer
from hookline.kiro.mcp.names import may_select_server, selects_tool


class SelectedServer(Struct, frozen=True):
    """An MCP server that an agent uses."""

    name: str
    server: McpServer
    offers_all_tools: bool = False
    """Whether the agent gets all of the server's tools without listing them in `tools`."""


def servers_of(agent: Agent, shared: Mapping[str, McpServer]) -> list[SelectedServer]:
    """Return the servers that an agent uses, from its own file and from `mcp.json`.

    An entry in the agent completely replaces one of the same name in `shared`.
    """
    own, is_v3 = agent.file.mcp_servers, not agent.has_legacy_trust
    includes = agent.file.include_mcp_json or agent.file.use_legacy_mcp_json
    named = {selector.partition("/")[0][1:] for selector in agent.tools if selector.startswith("@")}
    candidates = {n: s for n, s in shared.items() if includes or (is_v3 and n in named)} | own
    selected = []
    for name, server in candidates.items():
        offers_all_tools = is_v3 and agent.file.include_mcp_json and name not in own
        is_wanted = offers_all_tools or any(may_select_server(each, name) for each in agent.tools)
        is_excluded = any(selects_tool(each, f"@{name}/\0") for each in agent.excluded_tools)
        if is_wanted and not is_excluded and not server.disabled and (server.command or server.url):
            selected.append(SelectedServer(str(name), server, offers_all_tools))
    return selected


def has_tool(agent: Agent, selected: SelectedServer, name: str) -> bool:
    """Tell whether the agent gets the server's tool of this name."""
    tool = f"@{selected.name}/{name}"
    return (
        (selected.offers_all_tools or any(selects_tool(each, tool) for each in agent.tools))
        and not any(selects_tool(each.lower(), tool.lower()) for each in agent.excluded_tools)
        and selected.server.offers(name)
    )
