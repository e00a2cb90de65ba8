"""What a tool is: it declares what it touches, and never decides whether it may."""

from abc import ABC, abstractmethod
from asyncio import CancelledError
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Generic, Literal, Protocol, TypeVar

import msgspec
from msgspec import Struct

from hookline.core.capture import OutputStore
from hookline.core.messages import Image, ToolResult, ToolSpec
from hookline.core.secrets import Secrets
from hookline.core.text import Json
from hookline.core.tool_data import ToolData

Capability = Literal[
    "fs_read",
    "fs_write",
    "shell",
    "web_fetch",
    "web_search",
    "mcp",
    "subagent",
    "skill",
    "power",
    "context",
    "diagnostics",
    "aws",
]


class Access(Struct, frozen=True):
    """One thing that a call would do. For a file, `resource` is its absolute path."""

    capability: Capability
    resource: str
    cwd: Path | None = None
    """Where a command starts."""
    needs_allow: bool = True
    """If not, only a deny or an ask has a say."""
    follows_links: bool = True
    is_deep: bool = False
    """Whether, for a folder, it reaches all that is in it."""


class Change(Struct, frozen=True):
    """A file's text on either side of an edit. `None` means that there is no file."""

    path: Path
    before: str | None
    after: str | None

    def masked(self, secrets: Secrets) -> "Change":
        """For showing, since whoever is shown it may keep a log."""
        before, after = (text and secrets.mask(text) for text in (self.before, self.after))
        return Change(self.path, before, after)

    @property
    def diff(self) -> str:
        from hookline.core.diff import unified_diff

        before, after = ((text or "").splitlines() for text in (self.before, self.after))
        old_name = "/dev/null" if self.before is None else str(self.path)
        lines = unified_diff(before, after, old_name, str(self.path))
        return "\n".join(lines) or f"Write {self.path}, with no line changed"


class ToolOutput(Struct, frozen=True):
    text: str
    images: tuple[Image, ...] = ()
    change: Change | None = None
    failed: bool = False
    refused: bool = False
    """Whether it failed since a call of its own was refused."""
    is_silent: bool = False
    """Whether the text says only that the call succeeded, so a front end need not show it."""
    data: ToolData | None = None
    """The facts behind the text, for hooks."""


class InterruptedCallError(CancelledError):
    """A cancellation that carries what the tool had produced by then."""

    def __init__(self, output: str) -> None:
        self.output = output


class ToolContext(Protocol):
    """What a tool may ask of the agent that runs it."""

    @property
    def root(self) -> Path: ...

    @property
    def outputs(self) -> OutputStore: ...

    def hidden_in(self, folder: str, names: Sequence[str]) -> set[str]:
        """The paths that a search or a listing must leave out. `folder` has no links in it."""


class RunContext(ToolContext, Protocol):
    """What it may ask while it runs."""

    @property
    def separates_streams(self) -> bool:
        """Whether a hook will be told a command's stdout and stderr apart."""

    def report(self, text: str) -> None:
        """Show some output before the call ends."""

    def is_named_in_a_rule(self, url: str) -> bool:
        """Whether an allow spells out its host."""

    async def call(self, tool: "AnyTool", given: Json) -> ToolResult:
        """Make a call of its own, which takes the same road as the model's."""


class Arguments(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt `cwd` must not be ignored, so unknown arguments are refused."""


A = TypeVar("A", bound=Arguments)


class Tool(ABC, Generic[A]):
    name: str
    description: str
    arguments: type[A]
    runs_together = False
    """Whether calls may run beside each other."""

    def spec(self) -> ToolSpec:
        _, definitions = msgspec.json.schema_components([self.arguments])
        return ToolSpec(
            self.name, self.description, _plain(definitions[self.arguments.__name__], definitions)
        )

    def parse(self, given: Json) -> A:
        """Raises `msgspec.ValidationError`. Small models write "5" for 5, which is accepted."""
        return msgspec.convert(given, self.arguments, strict=False)

    @abstractmethod
    def title(self, args: A) -> str:
        """The call in a few words, for people."""

    @abstractmethod
    def touches(self, args: A, context: ToolContext) -> list[Access]: ...

    def preview(self, args: A, context: ToolContext) -> Change | None:
        """The edit that `run` would make, to show when asking. Changes nothing."""
        return None

    @abstractmethod
    async def run(self, args: A, context: RunContext) -> ToolOutput: ...


AnyTool = Tool[Any]


def _plain(schema: Json, definitions: Json) -> Json:
    """A schema without references, nulls, or anything that costs tokens and says nothing."""
    if "$ref" in schema:
        return _plain(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return _plain(next(s for s in schema["anyOf"] if s.get("type") != "null"), definitions)
    if "properties" in schema:
        properties = {name: _plain(s, definitions) for name, s in schema["properties"].items()}
        return {"type": "object", "properties": properties, "required": schema["required"]}
    items = {"items": _plain(schema["items"], definitions)} if "items" in schema else {}
    kept = {key: value for key, value in schema.items() if value or key != "default"}
    return ({"type": "string"} if "enum" in schema else {}) | kept | items
