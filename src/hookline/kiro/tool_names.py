"""Every name by which configuration may refer to a built-in tool."""

from fnmatch import fnmatchcase

from msgspec import Struct

from hookline.core.tool import Capability


class ToolName(Struct, frozen=True):
    id: str
    """V3's id, which is what the model sees."""
    legacy: str | None
    """The 2.x tool that could do the same."""
    tags: tuple[str, ...]
    capability: Capability


TOOLS = {
    tool.id: tool
    for tool in (
        ToolName("read_file", "fs_read", ("read",), "fs_read"),
        ToolName("list_directory", "fs_read", ("read",), "fs_read"),
        ToolName("file_search", "glob", ("read",), "fs_read"),
        ToolName("grep_search", "grep", ("read",), "fs_read"),
        ToolName("fs_write", "fs_write", ("write",), "fs_write"),
        ToolName("fs_append", "fs_write", ("write",), "fs_write"),
        ToolName("str_replace", "fs_write", ("write",), "fs_write"),
        ToolName("delete_file", None, ("write",), "fs_write"),
        ToolName("execute_bash", "execute_bash", ("shell",), "shell"),
        ToolName("shell_job", "execute_bash", ("shell",), "shell"),
    )
}

ALIASES = {
    "fsRead": "fs_read",
    "fsWrite": "fs_write",
    "execute_cmd": "execute_bash",
    "executeBash": "execute_bash",
    "executeCmd": "execute_bash",
    "execute_pwsh": "execute_bash",
    "run_command": "execute_bash",
}


def spellings(tool: ToolName) -> set[str]:
    aliases = (alias for alias, name in ALIASES.items() if name in (tool.id, tool.legacy))
    return {tool.id, tool.legacy or tool.id, *tool.tags, *aliases}


def known_names() -> set[str]:
    return {"@builtin"}.union(*map(spellings, TOOLS.values()))


def granted_by(selector: str) -> set[str]:
    """The ids of the tools that a name, tag or wildcard grants."""
    pattern = "*" if selector == "@builtin" else selector.removeprefix("@builtin/")
    return {
        tool.id
        for tool in TOOLS.values()
        if any(fnmatchcase(name, pattern) for name in spellings(tool))
    }
