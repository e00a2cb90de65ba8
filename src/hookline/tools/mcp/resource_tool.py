"""Defines the one tool with which the model lists and reads the resources of all MCP servers."""

from collections.abc import Mapping

from hookline.core.errors import ToolError
from hookline.core.tool import Access, Arguments, RunContext, Tool, ToolContext, ToolOutput
from hookline.kiro.mcp.names import READ_RESOURCE
from hookline.tools.mcp.connection import Connection


class ResourceRequest(Arguments, frozen=True):
    """What is asked of one server: a resource, or else a page of its list."""

    uri: str = ""
    cursor: str = ""


class ResourceArguments(Arguments, frozen=True):
    """The arguments of `read_mcp_resource`."""

    server: str
    uri: str = ""
    cursor: str = ""


class ReadResource(Tool[ResourceArguments]):
    """Passes each call on as `@server/read_resource`, so that the server's guards judge it."""

    name = "read_mcp_resource"
    arguments = ResourceArguments

    def __init__(self, servers: Mapping[str, Connection]) -> None:
        self._servers = servers
        self.description = (
            "Read a resource of an MCP server. Without uri, list its resources and URI templates. "
            f"Servers: {', '.join(servers)}"
        )

    def title(self, args: ResourceArguments) -> str:
        return f"Look in the resources of {args.server}"

    def touches(self, args: ResourceArguments, context: ToolContext) -> list[Access]:
        return [Access("context", self.name, needs_allow=False)]

    async def run(self, args: ResourceArguments, context: RunContext) -> ToolOutput:
        if not (connection := self._servers.get(args.server.removeprefix("@"))):
            raise ToolError(f"The servers with resources are: {', '.join(self._servers)}.")
        given = {name: text for name, text in (("uri", args.uri), ("cursor", args.cursor)) if text}
        return ToolOutput.from_nested(await context.call(_ServerResources(connection), given))


class _ServerResources(Tool[ResourceRequest]):
    """The nested call for one server, which rules and hooks see as a tool of that server."""

    description = ""
    arguments = ResourceRequest

    def __init__(self, connection: Connection) -> None:
        self.name = f"@{connection.name}/{READ_RESOURCE}"
        self._connection = connection

    def title(self, args: ResourceRequest) -> str:
        server = self._connection.name
        return f"Read @{server}:{args.uri}" if args.uri else f"List the resources of {server}"

    def touches(self, args: ResourceRequest, context: ToolContext) -> list[Access]:
        return [Access("mcp", self.name[1:])]

    async def run(self, args: ResourceRequest, context: RunContext) -> ToolOutput:
        if args.uri:
            return await self._connection.requests.read_resource(args.uri)
        return ToolOutput(await self._connection.requests.list_resources(args.cursor or None))
