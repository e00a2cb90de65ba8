"""Reads, installs and removes Kiro's powers."""

import json
import os
import re
import shutil
from pathlib import Path

from msgspec import Struct

from hookline.core.diagnostics import Findings, Place, config_error
from hookline.core.errors import HooklineError
from hookline.core.files import real_path, short_path
from hookline.kiro.discovery import files_under
from hookline.kiro.homes import Homes
from hookline.kiro.mcp.files import McpServer, read_mcp_file
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.nodes import read_source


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
    for folder in filter(os.path.isdir, sorted((homes.kiro / "powers/installed").glob("[!.]*"))):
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


def install_power(source: Path, homes: Homes) -> Power:
    """Copy a power into the user's Kiro folder, where it appears whole or not at all.

    Raises `HooklineError` if the power is invalid or already installed, and `OSError` if it cannot
    be copied.
    """
    import tempfile

    source = real_path(source)
    read_power(source, Findings())
    target = homes.kiro / "powers/installed" / source.name
    if not re.fullmatch(r"\w[\w.-]*", source.name) or target.is_relative_to(source):
        raise HooklineError(
            "Give the power a folder of its own, named with letters, digits and '-'."
        )
    if os.path.lexists(target):
        raise HooklineError(f"{short_path(target)} exists. Uninstall that power first.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as temporary:
        copy = shutil.copytree(
            source, Path(temporary, "power"), symlinks=True, ignore=shutil.ignore_patterns(".git")
        )
        _update_installed_list(homes, source.name, is_installed=True)
        os.rename(copy, target)
    return read_power(target, Findings())


def uninstall_power(power: Power, homes: Homes) -> None:
    _update_installed_list(homes, power.name, is_installed=False)
    if power.folder.is_symlink():
        power.folder.unlink()
    else:
        shutil.rmtree(power.folder)


def _update_installed_list(homes: Homes, name: str, *, is_installed: bool) -> None:
    """Add or remove a power in `installed.json`. Kiro lists only the powers named there."""
    from hookline.kiro.syntax.json_editor import rewrite, with_block, with_key

    path = homes.kiro / "powers/installed.json"

    def edited(text: str) -> str:
        text = text or with_key(json.dumps({}), path, "version", "1.0.0")
        listed = parse_json(text, path, Findings()).members.get("installedPowers")
        entries = (item.plain() for item in (listed.items if listed else ()))
        others = [
            entry for entry in entries if not isinstance(entry, dict) or entry.get("name") != name
        ]
        own = [{"name": name, "registryId": "user-added"}] if is_installed else []
        return with_block(text, path, "installedPowers", others + own)

    rewrite(path, edited, homes.writer)
