"""Making and finding agents' files."""

import json
import os
import re
from pathlib import Path

from hookline.core.errors import HooklineError
from hookline.core.files import short_path, write_atomically
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.lookup import find_agent
from hookline.kiro.syntax.json_editor import with_key
from hookline.kiro.syntax.nodes import read_source
from hookline.workspace.workspace import Workspace


def agent_file(workspace: Workspace, name: str | None) -> Path:
    """Return the file of an agent, even of a broken one."""
    agent = find_agent(workspace.folder.agents, name or workspace.default_agent)
    if agent.scope == "built-in":
        raise HooklineError(f"'{agent.name}' has no file. Make one with 'hookline agent create'.")
    return agent.place.file


def create_agent(workspace: Workspace, name: str, folder: Path | None, like: str | None) -> Path:
    """Write a new agent, or a copy of `like`, and return its path.

    As in Kiro, the agent is global unless a folder is given.
    """
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise HooklineError(f"'{name}' cannot name an agent. Use letters, digits, '-' and '_'.")
    homes = workspace.homes
    folder = Path(os.path.abspath(folder or homes.agent_folder or homes.kiro / "agents"))
    original = workspace.agent(like) if like else None
    path = folder / f"{name}{'.md' if original and original.is_markdown else '.json'}"
    rival = workspace.folder.agents.get(name)
    if os.path.lexists(path) or (rival and rival.place.file.is_relative_to(folder)):
        raise HooklineError(f"'{name}' is already in {short_path(folder)}. Use 'agent edit'.")
    if original and original.scope != "built-in":
        text = _renamed(original, name, path)
    else:
        text = _new_agent_text(name, original)
    write_atomically(path, text.encode())
    return path


def _new_agent_text(name: str, like: Agent | None) -> str:
    fields = {
        "name": name,
        "description": "",
        "prompt": str((like and like.prompt) or ""),
        "tools": list(map(str, like.tools)) if like else ["read", "write", "shell"],
        "resources": [],
    }
    return json.dumps(fields, indent=2) + "\n"


def _renamed(original: Agent, name: str, path: Path) -> str:
    text = read_source(original.place.file)
    if not original.is_markdown:
        if prompt_file := original.prompt_file:
            text = with_key(
                text, path, "prompt", f"file://{os.path.relpath(prompt_file, path.parent)}"
            )
        return with_key(text, path, "name", name)
    if not (named := original.file.name):
        return text
    lines = text.split("\n")
    ending = "\r" if lines[0].endswith("\r") else ""
    lines[named.place.line - 1] = f"name: {json.dumps(name, ensure_ascii=False)}{ending}"
    return "\n".join(lines)
