"""Finds the files that an agent's `resources` name, and where its knowledge bases are kept."""

import glob
import os
import re
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path

from hookline.core.diagnostics import Findings
from hookline.core.files import absolute_path
from hookline.core.globs import expand_braces, glob_covers
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.shapes import KnowledgeBase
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
    pattern = _with_kiro_home(pattern, homes)
    bases = [homes.root, agent.place.file.parent]
    find = matching_files
    if scheme.lower() == "skill":
        bases.append(homes.user)
        find = _skill_files
    for base in bases:
        if files := find(pattern, base):
            return files
    return []


def declared_bases(agent: Agent) -> list[KnowledgeBase]:
    return [entry for entry in agent.file.resources if isinstance(entry, KnowledgeBase)]


def may_have_bases(agent: Agent, homes: Homes) -> bool:
    """Tell whether the agent may have a knowledge base, without reading any list of them."""
    has_store = os.path.exists(knowledge_store_file(agent, homes))
    return has_store or bool(declared_bases(agent) or kiro_knowledge_files(agent, homes))


def knowledge_source(entry: KnowledgeBase, agent: Agent, homes: Homes) -> Path | None:
    """Return the path that a knowledge base names, or None if its source is not a path.

    It starts from the workspace, unless it exists only beside the agent's file.
    """
    written = re.sub("(?i)^file://", "", entry.source.strip())
    if not written or "://" in written or "\0" in written:
        return None
    folders = (homes.root, agent.place.file.parent)
    paths = [absolute_path(_with_kiro_home(written, homes), folder) for folder in folders]
    return next(filter(os.path.exists, paths), paths[0])


def knowledge_store_file(agent: Agent, homes: Homes) -> Path:
    """Return the file that lists the bases added to the agent. Its indexes are beside it.

    As in Kiro, a store belongs to the agent's file, so a built-in agent has one for all folders.
    """
    name = re.sub(r"[^\w-]", "-", agent.name, flags=re.ASCII)[:64]
    if agent.scope != "built-in":
        name += "_" + sha256(os.fsencode(agent.place.file)).hexdigest()[:16]
    return homes.hookline / "knowledge" / name / "bases.json"


def kiro_knowledge_files(agent: Agent, homes: Homes) -> list[Path]:
    """Return each `contexts.json` in which Kiro lists bases for an agent of this name."""
    top = homes.kiro / "knowledge_bases"
    pattern = f"{re.escape(agent.name)}(_[0-9a-f]{{8,16}})?"
    if agent.name == "kiro_default" and agent.scope == "built-in":
        pattern = "kiro_cli_default|kiro_default"
    files = []
    for name in _names_in(top):
        with suppress(OSError):
            file = top / name / "contexts.json"
            if re.fullmatch(pattern, name) and file.stat().st_size > len("{}\r\n"):
                files.append(file)
    return files


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _with_kiro_home(path: str, homes: Homes) -> str:
    """Make `~/.kiro/` follow KIRO_HOME."""
    return f"{homes.kiro}{path.removeprefix('~/.kiro')}" if path.startswith("~/.kiro/") else path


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
