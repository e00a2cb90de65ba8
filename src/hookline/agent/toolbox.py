"""The tools that an agent has, under the names by which the model sees them. They can change."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from hookline.core.events import Emit, Waiting
from hookline.core.messages import ToolSpec
from hookline.core.sizes import tool_tokens
from hookline.core.tool import AnyTool
from hookline.kiro.agents.agent import Agent
from hookline.kiro.mcp.names import READ_RESOURCE, is_mcp, model_name
from hookline.kiro.mcp.selection import SelectedServer, has_tool
from hookline.kiro.powers import Power
from hookline.kiro.tool_names import aliased_tool, is_free_alias
from hookline.policy.session import SessionTrust
from hookline.tools.mcp.pool import ServerPool

if TYPE_CHECKING:
    from hookline.tools.mcp.connection import Connection
    from hookline.tools.mcp.launch import Wrap

_SHOWN_AS = {"remote_web_search": "web_search"}


class ActivatedTools(Struct):
    """The tools that were brought in during a session. A new toolbox takes them over."""

    powers: dict[str, set[str]] = {}
    """For each active power, the agents for which it was activated."""
    found: list[str] = []
    """The MCP tools that the model has found with `tool_search`."""


class Toolbox:
    """One agent's tools. They change as servers start and as powers are activated."""

    def __init__(
        self,
        agent: Agent,
        servers: ServerPool,
        activated: ActivatedTools,
        session: SessionTrust,
        most_tokens: float,
        emit: Emit,
    ) -> None:
        """If the MCP tools take more than `most_tokens`, the model must search for them."""
        self.tools: dict[str, AnyTool] = {}
        """Every tool that can be called, whether or not `specs` shows it to the model."""
        self.specs: list[ToolSpec] = []
        self.instructions: dict[str, str] = {}
        """What each server that the agent can use says about using it."""
        self.connections: dict[str, Connection] = {}
        self.wrap: Wrap | None = None
        """How a server is put in the sandbox, when the session asks for that."""
        self._entries: dict[str, tuple[SelectedServer, Path | None]] = {}
        self._agent = agent
        self._servers = servers
        self._most_tokens = most_tokens
        self._emit = emit
        self._own: list[AnyTool] = []
        self._activated = activated
        self._session = session
        self._built_from: list[object] | None = None
        """The objects from which `tools` was last built, or None if it must be built again."""

    def add(self, tools: Iterable[AnyTool]) -> None:
        self._own += tools
        self._built_from = None

    def remove(self, tool: AnyTool) -> None:
        self._own.remove(tool)
        self._built_from = None
        self.refresh()

    def start(self, selected: Sequence[SelectedServer], plugin: Path | None = None) -> None:
        wrap = self.wrap if self._session.sandboxes_servers else None
        for each in selected:
            self._entries[each.name] = each, plugin
            self.connections[each.name] = self._servers.connect(
                each, plugin, self._agent.name, wrap
            )

    async def restart(self, name: str) -> None:
        selected, plugin = self._entries[name]
        await self._servers.forget(self.connections[name])
        self.start([selected], plugin)

    async def take_over_from(self, earlier: "Toolbox") -> None:
        """End the servers that only `earlier` used, and restart the kept ones that are down."""
        for name, connection in earlier.connections.items():
            if self.connections.get(name) is not connection:
                await self._servers.forget(connection)
            elif connection.state != "ready":
                await self.restart(name)

    def entry_of(self, name: str) -> SelectedServer:
        return self._entries[name][0]

    def start_power(self, power: Power) -> list[SelectedServer]:
        servers = [
            SelectedServer(name, server, offers_all_tools=True)
            for name, server in power.servers.items()
            if not server.disabled
        ]
        self.start(servers, power.folder)
        return servers

    async def activate(self, power: Power) -> str:
        """Start a power's servers for the rest of the session, and say what they bring."""
        self._activated.powers.setdefault(power.name, set()).add(self._agent.name)
        servers = self.start_power(power)
        await self.settle()
        servers_of = {name: tool.name[1:].partition("/")[0] for name, tool in self.tools.items()}
        names = [name for name, server in servers_of.items() if server in power.servers]
        lines = [f"Its tools: {', '.join(names)}"] if names else []
        for connection in (self.connections[server.name] for server in servers):
            if connection.state != "ready":
                lines.append(f"Its server {connection.name} is not running: {connection.problem}.")
        return "\n".join(lines)

    async def settle(self) -> None:
        """Wait until each MCP server has started or failed, and take up the tools on offer."""
        for name, connection in list(self.connections.items()):
            launch = connection.launch
            if launch.server.command and bool(launch.wrap) != self._session.sandboxes_servers:
                await self.restart(name)
        for connection in list(self.connections.values()):
            if not connection.settled.is_set():
                self._emit(Waiting(f"Starting the MCP server {connection.name}"))
                await connection.settled.wait()
            await connection.catch_up()
        self.refresh()

    def refresh(self) -> None:
        """Rebuild `tools` and `specs` if a server's tools have changed, or the sandbox's state."""
        lists: list[object] = [connection.tools for connection in self.connections.values()]
        lists += (connection.has_resources for connection in self.connections.values())
        lists.append(self._session.is_sandboxed)
        if self._built_from is not None and list(map(id, lists)) == list(map(id, self._built_from)):
            return
        self._built_from = lists
        of_servers, readable = list(self._of_servers()), self.servers_with_resources()
        tools = [*self._own, *of_servers]
        if readable:
            from hookline.tools.mcp.resource_tool import ReadResource

            tools.append(ReadResource(readable))
        named = self._named(tools)
        self.instructions = {
            name: connection.instructions
            for name, connection in self.connections.items()
            if connection.instructions
            and (name in readable or any(t.name.startswith(f"@{name}/") for t in of_servers))
        }
        self._offer(named)

    def _offer(self, named: dict[str, AnyTool]) -> None:
        """Set `tools` and `specs`. MCP tools that take too much room go behind `tool_search`."""
        specs = {name: replace(tool.spec(), name=name) for name, tool in named.items()}
        catalog = {
            name: tool
            for name, tool in named.items()
            if is_mcp(tool.name) and tool not in self._own
        }
        if catalog and tool_tokens([specs[name] for name in catalog]) > self._most_tokens:
            from hookline.tools.mcp.tool_search import ToolSearch

            named["tool_search"] = search = ToolSearch(catalog, self._load)
            # What was found comes last, so that the provider's cache of the rest may hold.
            found = {name: specs[name] for name in self._activated.found if name in catalog}
            specs = (
                {n: s for n, s in specs.items() if n not in catalog}
                | {"tool_search": search.spec()}
                | found
            )
        self.tools.clear()
        self.tools.update(named)
        self.specs = list(specs.values())

    def may_read_resources(self, server: str) -> bool:
        return has_tool(self._agent, self._entries[server][0], READ_RESOURCE)

    def servers_with_resources(self) -> dict[str, "Connection"]:
        return {
            name: connection
            for name, connection in self.connections.items()
            if connection.has_resources and self.may_read_resources(name)
        }

    def _load(self, names: list[str]) -> None:
        self._activated.found += names
        self._built_from = None

    def _of_servers(self) -> Iterator[AnyTool]:
        for name, connection in self.connections.items():
            from hookline.tools.mcp.tool import OutsideTool

            selected, _ = self._entries[name]
            for tool in {tool.name: tool for tool in connection.tools}.values():
                if has_tool(self._agent, selected, tool.name):
                    call = partial(connection.requests.call, tool.name)
                    yield OutsideTool(
                        f"@{selected.name}/{tool.name}",
                        tool.description or "",
                        tool.input_schema,
                        call,
                    )

    def _named(self, tools: Sequence[AnyTool]) -> dict[str, AnyTool]:
        """Return the tools by the names that the model sees, with aliases and without clashes."""
        aliases = self._agent.file.tool_aliases
        functions = {t.name: t.name.partition("/")[2] for t in self._own if is_mcp(t.name)}
        renamed = _SHOWN_AS | functions
        for name, alias in aliases.items():
            is_of_a_server = is_mcp(name) and is_free_alias(name, aliases)
            if tool_name := name if is_of_a_server else aliased_tool(name, aliases):
                renamed[tool_name] = str(alias)
        usual = (
            renamed.get(t.name) or (model_name(t.name) if is_mcp(t.name) else t.name) for t in tools
        )
        pairs = list(zip(usual, tools, strict=True))
        counts = Counter(name for name, _ in pairs)
        return {
            model_name(tool.name, distinct=True)
            if counts[name] > 1 and is_mcp(tool.name)
            else name: tool
            for name, tool in pairs
        }
