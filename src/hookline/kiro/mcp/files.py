"""Reads the MCP servers that are configured in `mcp.json` or in an agent."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta, field

from hookline.core.diagnostics import Findings
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.nodes import read_source
from hookline.kiro.syntax.shape_reader import read_shape
from hookline.kiro.syntax.shapes import RESTRICTING_KEYS, RESTRICTS, Shape, Sourced

_IN_AN_AGENT = "It belongs in an agent's file, in .kiro/agents/."
_AGENT_KEYS = dict.fromkeys((*RESTRICTING_KEYS, "allowedTools", "tools"), _IN_AN_AGENT)


class OAuth(Shape, kw_only=True):
    """The OAuth client settings of a remote MCP server."""

    client_id: str | None = None
    client_secret: str | None = None
    redirect_uri: str | None = None
    client_metadata_url: str | None = None
    oauth_scopes: tuple[str, ...] = ()


class McpServer(Shape, kw_only=True):
    """How to start or reach one MCP server, and which of its tools are disabled or approved."""

    ignored_keys: ClassVar[tuple[str, ...]] = ("name", "description", "transport")
    advice: ClassVar[dict[str, str]] = _AGENT_KEYS | {"alwaysAllow": "Write 'autoApprove'."}
    essential_keys: ClassVar[tuple[str, ...]] = RESTRICTING_KEYS

    type: Sourced | None = None
    command: Sourced | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    cwd: str | None = None
    url: Sourced | None = None
    headers: dict[str, str] = field(default_factory=dict)
    disabled: bool = False
    disabled_tools: Annotated[tuple[Sourced, ...], RESTRICTS] = ()
    auto_approve: tuple[Sourced, ...] = ()
    timeout: Annotated[int, Meta(ge=0, description="Milliseconds")] = 120_000
    oauth: OAuth | None = None
    oauth_scopes: tuple[str, ...] = ()

    def offers(self, tool: str) -> bool:
        return not any(fnmatchcase(tool, pattern) for pattern in self.disabled_tools)


class McpFile(Shape, kw_only=True):
    """The top level of an `mcp.json`."""

    ignored_keys: ClassVar[tuple[str, ...]] = ("$schema", "powers")
    advice: ClassVar[dict[str, str]] = _AGENT_KEYS | {"servers": "Write 'mcpServers'."}
    essential_keys: ClassVar[tuple[str, ...]] = RESTRICTING_KEYS

    mcp_servers: dict[str, McpServer] = field(default_factory=dict)


def read_mcp_file(path: Path, findings: Findings) -> dict[str, McpServer]:
    """Return the file's servers by name. Raises `ConfigError` if it cannot be parsed."""
    document = parse_json(read_source(path), path, findings)
    servers = (read_shape(McpFile, document, findings) or McpFile()).mcp_servers
    check_servers(servers, findings)
    return servers


def check_servers(servers: Mapping[str, McpServer], findings: Findings) -> None:
    """Report each enabled server that has neither a command nor a URL."""
    for name, server in servers.items():
        if not (server.command or server.url or server.disabled or server.type == "registry"):
            message = f"The MCP server '{name}' cannot start."
            fix = "Give it 'command' or 'url'."
            findings.warning("missing-key", server.place, message, fix, is_loss=True)
