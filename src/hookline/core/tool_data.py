"""What tools found or did, as typed values. Hooks are told these, and the model reads text."""

from msgspec import Struct

from hookline.core.text import Json


class CommandResult(Struct, frozen=True):
    """How a command ended, and what it printed."""

    exit_code: int
    """The exit code, which is negative if a signal ended the command."""
    output: str
    """The text of both streams together."""
    stdout: str
    stderr: str
    """The error stream if the streams were kept apart. Otherwise `stdout` has everything."""

    @property
    def shell_status(self) -> int:
        """The exit code as a shell would give it in `$?`."""
        return self.exit_code if self.exit_code >= 0 else 128 - self.exit_code


class FileText(Struct, frozen=True):
    """The lines that were read from a file, without their numbers."""

    text: str


class FoundFiles(Struct, frozen=True):
    """The absolute paths that a search by name found."""

    paths: list[str]
    truncated: bool


class FoundLine(Struct, frozen=True):
    """One line that a search by content found. The path is absolute."""

    path: str
    number: int
    text: str


class FoundLines(Struct, frozen=True):
    """The lines that a search by content found."""

    lines: list[FoundLine]
    truncated: bool


class FoundPage(Struct, frozen=True):
    """One result of a web search."""

    title: str
    url: str
    snippet: str


class FoundPages(Struct, frozen=True):
    """The results of a web search."""

    pages: list[FoundPage]


class McpResult(Struct, frozen=True):
    """An MCP server's whole result, in the protocol's own form."""

    fields: Json


ToolData = CommandResult | FileText | FoundFiles | FoundLines | FoundPages | McpResult
