"""Finds the files that an agent's `resources` name."""

import glob
import os
import re
from itertools import islice
from pathlib import Path

from hookline.core.diagnostics import Findings
from hookline.core.files import absolute_path
from hookline.core.globs import expand_braces, glob_covers
from hookline.kiro.agents.agent import Agent
from hookline.kiro.discovery import MAX_ENTRIES, files_under
from hookline.kiro.homes import Homes
from hookline.kiro.syntax.shapes import Sourced

_WILDCARD = re.compile(r"[*?\[{]")


def resource_uris(agent: Agent) -> list[Sourced]:
    return [entry for entry in agent.file.resources if isinstance(entry, Sourced)]


def is_glob(text: str) -> bool:
    return bool(_WILDCARD.search(text))


def resource_files(uri: str, agent: Agent, homes: Homes) -> list[Path]:
    """Return the files that a `file://` or `skill://` resource names.

    Kiro's engines disagree on the base folder, so the first base that gives any file is used.
    """
    scheme, _, pattern = uri.strip().partition("://")
    if scheme.lower() not in ("file", "skill") or not pattern or "\0" in pattern:
        return []
    if pattern.startswith("~/.kiro/"):
        pattern = f"{homes.kiro}{pattern.removeprefix('~/.kiro')}"
    bases = [homes.root, agent.place.file.parent]
    find = matching_files
    if scheme.lower() == "skill":
        bases.append(homes.user)
        find = _skill_files
    for base in bases:
        if files := find(pattern, base):
            return files
    return []


def _skill_files(pattern: str, base: Path) -> list[Path]:
    """Return the skill files for a pattern that names files, skill folders or their parent."""
    for ending in ("/SKILL.md", "/*/SKILL.md"):
        found = matching_files(pattern.rstrip("/") + ending, base)
        if found:
            return found
    return matching_files(pattern, base)


def matching_files(pattern: str, base: Path) -> list[Path]:
    """Return the files that a path or a glob names. A folder names the files directly in it."""
    if os.path.isdir(path := absolute_path(pattern, base)):
        return files_under(path, ("",), Findings(), depth=1)
    if os.path.lexists(path):
        return [path]
    try:
        choices = expand_braces(os.path.expanduser(pattern))
        return sorted({path for choice in choices for path in _globbed(choice, base)})
    except ValueError:
        return []


def _globbed(pattern: str, base: Path) -> list[Path]:
    head, deep, tail = pattern.partition("**")
    if not deep:
        names = islice(glob.iglob(pattern, root_dir=base), MAX_ENTRIES)
        return [base / name for name in names if not os.path.isdir(base / name)]
    # `glob` would follow a loop of links without end.
    folder, slash, start = head.rpartition("/")
    tops = [base / name for name in glob.glob(folder + slash, root_dir=base)] if slash else [base]
    return [
        path
        for top in tops
        for path in files_under(top, ("",), Findings())
        if glob_covers(f"/{start}**{tail}", str(path.relative_to(top)))
    ]
