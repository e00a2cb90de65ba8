"""Reads the Kiro powers that the user has installed."""

import os
from pathlib import Path

from msgspec import Struct

from hookline.core.diagnostics import Findings, Place, config_error
from hookline.core.files import real_path
from hookline.kiro.discovery import files_under
from hookline.kiro.homes import Homes
from hookline.kiro.mcp.files import McpServer, read_mcp_file
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.nodes import read_source

POWERS_FOLDER = "powers/installed"


class Power(Struct, frozen=True):
    """A bundle of instructions and MCP servers that stays out of the context until activated."""

    name: str
    folder: Path
    description: str
    keywords: list[str]
    instructions: str
    servers: dict[str, McpServer]

    @property
    def documents(self) -> list[Path]:
        """Return the power's steering and skill files, except links that lead out of its folder."""
        paths = []
        for subfolder in ("steering", "skills"):
            paths += files_under(self.folder / subfolder, (".md",), Findings())
        return [path for path in paths if _is_inside(path, self.folder)]


def _is_inside(path: Path, folder: Path) -> bool:
    return real_path(path).is_relative_to(real_path(folder))


def load_powers(homes: Homes, findings: Findings) -> dict[str, Power]:
    powers = {}
    for folder in filter(os.path.isdir, sorted((homes.kiro / POWERS_FOLDER).glob("[!.]*"))):
        own = Findings()
        with own.catching():
            powers[folder.name] = read_power(folder, own)
        for found in own:  # A power holds no guards, so its errors are only warnings.
            findings.warning(found.code, found.place, found.message, found.fix)
    return powers


def read_power(folder: Path, findings: Findings) -> Power:
    """Read the power in a folder. Raises `ConfigError` if it holds no readable power."""
    from hookline.kiro.syntax.markdown import read_markdown

    for name in ("plugin.json", "POWER.md", "mcp.json"):
        if not _is_inside(folder / name, folder):
            message, fix = "This link leaves the power.", "Put the file itself there."
            raise config_error("unreadable-file", Place(folder / name), message, fix)
    instructions = ""
    if os.path.lexists(path := folder / "plugin.json"):
        fields = parse_json(read_source(path), path, findings).members
    elif os.path.lexists(path := folder / "POWER.md"):
        markdown = read_markdown(path, findings)
        fields = markdown.front_matter.members if markdown.front_matter else {}
        instructions = markdown.body
    else:
        raise config_error(
            "missing-key", Place(folder), "This is no power.", "It needs plugin.json or POWER.md."
        )
    servers = read_mcp_file(folder / "mcp.json", findings) if (folder / "mcp.json").exists() else {}
    about, keywords = fields.get("description"), fields.get("keywords")
    words = [str(word.plain()) for word in keywords.items] if keywords else []
    if keywords and isinstance(keywords.value, str):
        words = [word.strip() for word in keywords.value.split(",") if word.strip()]
    return Power(
        folder.name,
        folder,
        str(about.plain()) if about and about.value is not None else "",
        words,
        instructions,
        {f"power-{folder.name}-{name}": server for name, server in servers.items()},
    )
