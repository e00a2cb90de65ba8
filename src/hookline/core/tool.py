"""The interface of a tool. A tool declares what it touches, and never decides whether it may."""

import io
from abc import ABC, abstractmethod
from asyncio import CancelledError
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

import msgspec
from msgspec import Struct

from hookline.core.capture import OutputStore
from hookline.core.files import short_path
from hookline.core.messages import Image, ToolResult, ToolSpec, ToolStatus
from hookline.core.pipes import Sink
from hookline.core.process import Child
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
    "sandbox_network",
]

SANDBOX_HINT = "It ran in the sandbox"
"""How the hint begins that the model gets whenever a sandboxed command fails, for any reason."""


class Access(Struct, frozen=True):
    """One thing that a call would do. For a file, `resource` is its absolute path."""

    capability: Capability
    resource: str
    cwd: Path | None = None
    """The folder in which a command starts."""
    needs_allow: bool = True
    """Whether a rule must allow it. If not, it goes ahead unless a rule denies it or asks."""
    follows_links: bool = True
    is_deep: bool = False
    """Whether, for a folder, it reaches all that is in it."""
    typed_into: Literal["shell", "program"] | None = None
    """What reads the command, if it is input to a job and not the start of a new process."""
    opens_a_shell: bool = False
    """Whether the command only starts a shell on a terminal, whose input is judged in its turn."""
    unsandboxed: bool = False
    """Whether the command runs outside the sandbox, even if that is on."""


class Change(Struct, frozen=True, dict=True):
    """A file's text on either side of an edit. `None` means that there is no file."""

    path: Path
    before: str | None
    after: str | None
    warning: str = ""
    """What the user should know before approving it, as a clause."""

    def masked(self, secrets: Secrets) -> "Change":
        """Return the change with its keys masked, since whoever is shown it may keep a log."""
        before, after = (text and secrets.mask(text) for text in (self.before, self.after))
        masked = Change(self.path, before, after, self.warning)
        return self if masked == self else masked

    @cached_property
    def diff(self) -> str:
        from hookline.core.diff import unified_diff

        old_name = "/dev/null" if self.before is None else str(self.path)
        lines = unified_diff(_lines(self.before), self.new_lines, old_name, str(self.path))
        return "\n".join(lines) or f"{self.path}: {self.without_lines}"

    @property
    def without_lines(self) -> str:
        """A clause that says what happens to the file, for when its diff has no lines."""
        if self.before == self.after:
            return "nothing changes"
        if self.before is None:
            return "a new, empty file"
        return "an empty file is deleted" if self.after is None else "only line endings change"

    @property
    def short_diff(self) -> str:
        """The diff for a person to read, with the path relative to the current folder."""
        names = 1 if self.before is None else 2
        return self.diff.replace(str(self.path), short_path(self.path), names)

    @property
    def new_lines(self) -> list[str]:
        return _lines(self.after)


def _lines(text: str | None) -> list[str]:
    """Split text as an editor does. `str.splitlines` would also split at a form feed."""
    return [line.removesuffix("\n") for line in io.StringIO(text, newline=None)]


class Edited(NamedTuple):
    """A file's new text, and the sentence that reports the edit to the model."""

    text: str
    report: str


class FileChange(Struct, frozen=True):
    """A change that a tool wants made to one file, for `RunContext.apply`."""

    path: Path
    edit: Callable[[str | None], Edited] | None
    """Makes the new text from the current one, which is None if there is no file.

    It runs in a thread, perhaps more than once. Without it, the file is deleted.
    """
    discards_content: bool = False
    """Whether the old content is lost. If so, the file must be as the model last saw it."""
    made_from: str | None = None
    """The text that the file must still have, if the tool and not the model wrote the edit."""
    appends: bool = False
    """Whether the edit only adds to the end, which is then done in place."""
    moved_from: Path | None = None
    """The file whose mode and encoding this one takes over."""


class ToolOutput(Struct, frozen=True):
    """What a call produced: text and images for the model, and data for people and hooks."""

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
    warning: str = ""
    """A line to add to the text, and to the text of the call that this one is a part of."""
    follows_a_job: bool = False
    """Whether the call waited on a live job or moved it on, which is never a repetition."""

    @classmethod
    def from_nested(cls, result: ToolResult, heading: str = "") -> "ToolOutput":
        """Pass on the result of a nested call, which fails or is refused for its caller too."""
        return cls(
            heading + result.text,
            result.images,
            failed=result.status != "ok",
            refused=result.status == "refused",
        )

    @property
    def status(self) -> ToolStatus:
        if not self.failed:
            return "ok"
        return "refused" if self.refused else "failed"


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
        """Return the paths that a search or a listing must leave out. `folder` has no links."""


class RunContext(ToolContext, Protocol):
    """What a tool may ask while it runs. Processes and file changes go through it alone."""

    @property
    def call_id(self) -> str: ...

    @property
    def separates_streams(self) -> bool:
        """Whether a hook will be told a command's stdout and stderr apart."""

    def report(self, text: str, tail: str = "") -> None:
        """Show some output before the call ends."""

    def is_named_in_a_rule(self, url: str) -> bool:
        """Tell whether an allow rule spells out the host of `url`."""

    async def spawn(
        self,
        argv: Sequence[str],
        *,
        sink: Sink,
        error_sink: Sink | None = None,
        stdin: bytes | None = None,
        cwd: Path | None = None,
        tty: bool = False,
        unsandboxed: bool = False,
    ) -> Child:
        """Start a program without model keys, in the workspace by default. It ends with the call.

        Without an `error_sink`, `sink` receives both streams in the order they were written.
        With `tty` the program gets a pseudo-terminal. If the sandbox is on, the program runs in it,
        unless it is `unsandboxed`: a helper of Hookline's own, or a command approved as such.
        """

    def keep_running(self, child: Child) -> None:
        """Let a process outlast this call. It still ends with the conversation."""

    async def apply(self, changes: Sequence[FileChange]) -> list[ToolOutput]:
        """Make all the changes and report each, or raise `ToolError` and make none."""

    async def call(self, tool: "AnyTool", given: Json) -> ToolResult:
        """Make a nested call, which goes through the same pipeline as the model's calls."""

    async def expand(self, edits: Sequence["EditCall"]) -> list[ToolResult]:
        """Make several nested edits. All are judged before any runs, and all or none are made."""


class Arguments(Struct, frozen=True, forbid_unknown_fields=True):
    """The base of a tool's arguments. An unknown one is refused, since it may be a misspelling."""


A = TypeVar("A", bound=Arguments)


class Tool(ABC, Generic[A]):
    """Something that the model can call, with arguments of the type `A`."""

    name: str
    description: str
    arguments: type[A]
    runs_together = False
    """Whether calls may run beside each other."""

    def spec(self) -> ToolSpec:
        definitions = _definitions(self.arguments)
        return ToolSpec(
            self.name, self.description, _plain(definitions[self.arguments.__name__], definitions)
        )

    def parse(self, given: Json) -> A:
        """Return typed arguments, taking "5" for 5. Raises `msgspec.ValidationError`."""
        return msgspec.convert(given, self.arguments, strict=False)

    @abstractmethod
    def title(self, args: A) -> str:
        """Describe the call in a few words, for people."""

    @abstractmethod
    def touches(self, args: A, context: ToolContext) -> list[Access]:
        """Return everything that the call would do, for the rules to judge."""

    @abstractmethod
    async def run(self, args: A, context: RunContext) -> ToolOutput: ...


class EditTool(Tool[A]):
    """A tool that changes one file. It only describes the change, so that it can be previewed."""

    @abstractmethod
    def change(self, args: A, context: ToolContext) -> FileChange: ...

    async def run(self, args: A, context: RunContext) -> ToolOutput:
        [output] = await context.apply([self.change(args, context)])
        return output


AnyTool = Tool[Any]
EditCall = tuple[EditTool[Any], Json]
"""An editing tool and the arguments for one call of it."""


_OBVIOUS_BOUNDS = ("minimum", "exclusiveMinimum", "minLength")
"""These keywords only rule out negative counts and empty text, so the model is not sent them."""


@cache
def _definitions(arguments: type) -> Json:
    """Return the schemas of a type and of those within it. Every new agent asks for them again."""
    return msgspec.json.schema_components([arguments])[1]


def _plain(schema: Json, definitions: Json) -> Json:
    """Return the schema without references, nulls, or other parts that only cost tokens."""
    if "$ref" in schema:
        return _plain(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return _plain(next(s for s in schema["anyOf"] if s.get("type") != "null"), definitions)
    if "properties" in schema:
        properties = {name: _plain(s, definitions) for name, s in schema["properties"].items()}
        return {"type": "object", "properties": properties, "required": schema["required"]}
    items = {"items": _plain(schema["items"], definitions)} if "items" in schema else {}
    kept = {
        key: value
        for key, value in schema.items()
        if key not in _OBVIOUS_BOUNDS and (value or key != "default")
    }
    return ({"type": "string"} if "enum" in schema else {}) | kept | items
