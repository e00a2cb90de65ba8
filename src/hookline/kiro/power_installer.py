"""Installs powers in the user's Kiro folder, and removes them."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

from hookline.core.diagnostics import Findings
from hookline.core.errors import HooklineError
from hookline.core.files import real_path, short_path
from hookline.kiro.homes import Homes
from hookline.kiro.powers import POWERS_FOLDER, Power, read_power
from hookline.kiro.syntax.json_editor import rewrite, with_block, with_key
from hookline.kiro.syntax.json_reader import parse_json


def install_power(source: Path, homes: Homes) -> Power:
    """Copy a power into the user's Kiro folder, where it appears whole or not at all.

    Raises `HooklineError` if the power is invalid or already installed, and `OSError` if it cannot
    be copied.
    """
    source = real_path(source)
    read_power(source, Findings())
    target = homes.kiro / POWERS_FOLDER / source.name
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
