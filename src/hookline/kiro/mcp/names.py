"""Converts and matches the names of MCP tools.

Rules, hooks and tool lists write `@server/tool`, while the model sees `mcp_server_tool`.
"""

import re
from fnmatch import fnmatchcase
from hashlib import sha256

READ_RESOURCE = "read_resource"
"""To agents, rules and hooks, a server's resources are a tool of that server with this name."""

_LONGEST_NAME = 64


def is_mcp(tool: str) -> bool:
    return tool.startswith("@")


def model_name(tool: str, *, distinct: bool = False) -> str:
    """Return the name that the model sees for `@server/tool`, spelled as in V3.

    The name ends in a hash if it would be too long, or if `distinct` asks for one to avoid a clash.
    """
    name = "mcp_" + re.sub("[^a-z0-9_]", "_", tool[1:].lower())
    if distinct or len(name) > _LONGEST_NAME:
        digest = sha256(tool.encode(errors="replace")).hexdigest()[:8]
        return f"{name[: _LONGEST_NAME - 9]}_{digest}"
    return name


def rule_pattern(selector: str) -> str:
    """Convert `@mcp`, `@server` or `@server/tool` to the pattern of an `mcp` rule."""
    if selector == "@mcp":
        return "*"
    return selector[1:] if "/" in selector else f"{selector[1:]}/*"


def selects_tool(selector: str, tool: str) -> bool:
    """Tell whether an entry of a tool list selects the MCP tool `@server/tool`."""
    if selector in ("*", "@mcp"):
        return True
    if selector.startswith("mcp_"):
        return any(fnmatchcase(model_name(tool, distinct=d), selector) for d in (False, True))
    return is_mcp(selector) and fnmatchcase(tool, selector if "/" in selector else f"{selector}/*")


def may_select_server(selector: str, server: str) -> bool:
    """Tell whether an entry of a tool list could select any tool of the server."""
    if selector.startswith("mcp_"):
        start, own = re.split(r"[*?]", selector)[0], model_name(f"@{server}/")
        return start.startswith(own) or own.startswith(start)
    return selects_tool(selector.partition("/")[0], f"@{server}/")
