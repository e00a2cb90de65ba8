"""Tells an MCP server which folders it is meant to work in."""

import os
from pathlib import Path

from mcp import types

from hookline.tools.mcp.launch import Launch


async def list_roots(launch: Launch, context: object) -> types.ListRootsResult:
    """Return the workspace, and then each folder that the server's arguments name.

    The reference filesystem server replaces the folders in its arguments with the roots, so it
    would lose them if they were not listed.
    """
    folders = [launch.workspace]
    if launch.server.command:
        start = launch.working_directory()
        named = (start / os.path.expanduser(word) for word in launch.argv[1:] if word)
        folders += (Path(os.path.abspath(path)) for path in named if os.path.isdir(path))
    roots = [{"uri": folder.as_uri(), "name": folder.name} for folder in dict.fromkeys(folders)]
    return types.ListRootsResult.model_validate({"roots": roots})
