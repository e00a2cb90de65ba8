"""Reports files and folders that look like configuration but lie where nothing reads them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hookline.core.diagnostics import ConfigError, Findings, Place
from hookline.core.errors import closest
from hookline.kiro.discovery import files_under
from hookline.kiro.homes import Homes
from hookline.kiro.syntax.nodes import read_source

_FOLDERS = ("agents", "hooks", "prompts", "settings", "skills", "specs", "steering")
_BELONGS_IN = {
    "mcp.json": "settings/mcp.json",
    "lsp.json": "settings/lsp.json",
    "cli.json": "settings/cli.json",
    "settings.json": "settings/cli.json",
    "settings/settings.json": "settings/cli.json",
    "hooks.json": "hooks/",
}


def check_layout(homes: Homes, findings: Findings) -> None:
    for path, fix in _misplaced(homes.workspace_kiro):
        parts = path.relative_to(homes.workspace_kiro).parts
        is_loss = parts[0].lower().startswith(("hook", "mcp"))
        message = "Nothing reads this here."
        findings.warning("misplaced-file", Place(path), message, fix, is_loss=is_loss)
    check_stray_permissions(homes, findings)


def _misplaced(top: Path) -> Iterator[tuple[Path, str]]:
    """Yield each misplaced file or folder under `top`, with the fix for it."""
    for wrong, right in _BELONGS_IN.items():
        if os.path.isfile(top / wrong):
            yield top / wrong, f"Move it to .kiro/{right}."
    for folder in filter(os.path.isdir, top.glob("*")):
        if folder.name not in _FOLDERS and (meant := closest(folder.name, _FOLDERS)):
            yield folder, f"Rename it to '{meant}'."
    for path in files_under(top / "agents", (".yaml", ".yml"), Findings(), depth=1):
        yield path, "An agent is JSON, or Markdown with front matter."
    for path in files_under(top / "hooks", (".yaml", ".yml", ".jsonc"), Findings(), depth=1):
        yield path, "A hook file is JSON, named NAME.json."
    for path in files_under(top / "hooks", (".json",), Findings(), depth=3):
        if path.parent.name != "hooks" and _has_a_trigger(path):
            yield path, "Move it directly into .kiro/hooks/."
    for path in files_under(top / "skills", (".md",), Findings(), depth=2):
        name = path.name.lower()
        is_loose = path.parent.name == "skills" and name not in ("readme.md", "skill.md")
        is_misnamed = name == "skills.md" and not (path.parent / "SKILL.md").exists()
        if is_loose or is_misnamed:
            yield path, "A skill is skills/NAME/SKILL.md."


def _has_a_trigger(path: Path) -> bool:
    """Tell whether a JSON file looks like a hook file, rather than like a script's own data."""
    with suppress(ConfigError):
        return '"trigger"' in read_source(path)
    return False


def check_stray_permissions(homes: Homes, findings: Findings, only: Path | None = None) -> None:
    """Report permission files that are never read. `only` limits the check to one path."""
    strays = {
        homes.kiro / "settings/permissions.yml": "Only the name 'permissions.yaml' is read.",
        homes.kiro / "permissions.yaml": "This folder is not where permissions are read from.",
    }
    if homes.workspace_kiro != homes.kiro:
        for name in ("permissions.yaml", "permissions.yml", "permissions.json"):
            for folder in (homes.workspace_kiro, homes.workspace_kiro / "settings"):
                strays[folder / name] = "A repository's own permissions file is never read."
    for path, message in strays.items():
        if only in (None, path) and os.path.lexists(path):
            fix = "Move the rules into an agent, or into ~/.kiro/settings/permissions.yaml."
            findings.warning("unread-permissions", Place(path), message, fix, is_loss=True)
