"""Adds and removes MCP entries in files."""

import json
from collections.abc import Mapping
from pathlib import Path

from hookline.core.diagnostics import ConfigError, Findings, errors_in
from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.file_writer import FileWriter
from hookline.core.files import short_path
from hookline.core.text import Json
from hookline.kiro.mcp.files import McpFile, McpServer, read_mcp_file
from hookline.kiro.syntax.json_editor import rewrite, with_block, with_key, without_key
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.nodes import read_source
from hookline.kiro.syntax.shape_reader import read_shape
from hookline.workspace.agent_files import agent_file
from hookline.workspace.workspace import Workspace


def file_for(workspace: Workspace, scope: str, agent: str | None) -> Path:
    if agent:
        if (path := agent_file(workspace, agent)).suffix.lower() != ".json":
            raise HooklineError(
                f"{short_path(path)} is Markdown. Use 'hookline agent edit {agent}'."
            )
        return path
    homes = workspace.homes
    return (homes.kiro if scope == "global" else homes.workspace_kiro) / "settings/mcp.json"


def add_servers(
    path: Path, entries: Mapping[str, Json], writer: FileWriter, *, force: bool
) -> None:
    def edited(text: str) -> str:
        existing = _entries(text, path)
        if not force and (taken := existing.keys() & entries.keys()):
            raise HooklineError(f"'{min(taken)}' is already in {short_path(path)}. Add --force.")
        return _with_entries(text, path, existing | dict(entries))

    rewrite(path, edited, writer)


def remove_server(path: Path, name: str, writer: FileWriter) -> None:
    def edited(text: str) -> str:
        if name not in (existing := _entries(text, path)):
            raise HooklineError(
                f"'{name}' is not in {short_path(path)}.{did_you_mean(name, existing)}"
            )
        return _with_entries(
            text, path, {key: entry for key, entry in existing.items() if key != name}
        )

    rewrite(path, edited, writer)


def entries_in(path: Path) -> dict[str, Json]:
    findings = Findings()
    if not read_mcp_file(path, findings) or errors_in(findings):
        raise ConfigError(*findings) if findings else HooklineError(f"{path} has no mcpServers.")
    return _entries(read_source(path), path)


def servers_from(entries: Mapping[str, Mapping[str, object]]) -> dict[str, McpServer]:
    """Read the entries that an editor has passed in, and that no file holds."""
    document = parse_json(json.dumps({"mcpServers": entries}), Path("(the editor)"), Findings())
    return (read_shape(McpFile, document, Findings()) or McpFile()).mcp_servers


def _entries(text: str, path: Path) -> dict[str, Json]:
    node = parse_json(text, path, Findings()).members.get("mcpServers")
    return {name: entry.plain() for name, entry in (node.members if node else {}).items()}


def _with_entries(text: str, path: Path, entries: Mapping[str, Json]) -> str:
    """Return `text` with exactly these entries. Those that stay keep their comments."""
    text = text if text.strip() else '{\n  "mcpServers": {}\n}\n'
    node = parse_json(text, path, Findings()).members.get("mcpServers")
    if not node or not node.members:
        return with_block(text, path, "mcpServers", dict(entries))
    inner = text[slice(*node.span)]
    for name in node.members.keys() - entries.keys():
        inner = without_key(inner, path, name)
    for name, entry in entries.items():
        if name not in node.members or node.members[name].plain() != entry:
            inner = with_key(inner, path, name, entry)
    return text[: node.span[0]] + inner + text[node.span[1] :]
