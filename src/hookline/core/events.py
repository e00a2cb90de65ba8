"""The events that the agent sends to a front end during a turn, and the outcome that ends it."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hookline.core.messages import Image, Record, Reply, StopReason, Text, Todo, ToolResult, Usage
from hookline.core.snapshot import ChangedFile
from hookline.core.text import Json
from hookline.core.tool import Capability, Change


class TextDelta(Struct, frozen=True):
    """The next piece of the model's answer, as it streams."""

    text: str


class ReasoningDelta(Struct, frozen=True):
    """The next piece of the model's reasoning, as it streams."""

    text: str


class UserMessage(Struct, frozen=True):
    """An earlier message from the user, which is shown again when a session resumes."""

    text: str
    attached: tuple[Text | Image, ...] = ()
    """The other parts of its prompt: attachments, mentioned files and the output of hooks."""


class ReplyFinished(Struct, frozen=True):
    """Reports that the model's reply is complete."""

    reply: Reply


class Waiting(Struct, frozen=True):
    """Something is taking long enough that silence would look like a hang."""

    text: str


class Retrying(Struct, frozen=True):
    """The request failed and will be sent again. Deltas since the last reply are void."""

    cause: str
    attempt: int
    attempts: int
    """The usual limit, which `attempt` exceeds while a rate limit is being waited out."""
    delay: float


class Downloading(Struct, frozen=True):
    """Reports how many bytes of a file have been downloaded."""

    name: str
    received: int
    size: int


class ToolRequested(Struct, frozen=True):
    """Reports that the model has asked for a tool call, which is not yet approved."""

    call_id: str
    name: str
    title: str
    arguments: Json
    capability: Capability | None
    tool: str = ""
    """The tool's own name, if that is known. `name` may be an alias or another agent's word."""
    paths: tuple[Path, ...] = ()
    """The files and folders that the call would read or change."""


class ToolStarted(Struct, frozen=True):
    """Reports that a tool call is approved and has begun to run."""

    call_id: str


class ToolProgress(Struct, frozen=True):
    """Some of the output of a call that is still running."""

    call_id: str
    text: str
    tail: str = ""
    """The end of a command's whole output as it stands, which a redraw may have changed."""


class ToolFinished(Struct, frozen=True):
    """Reports the result of a tool call, and any change that it made to a file."""

    result: ToolResult
    change: Change | None = None
    is_silent: bool = False
    """Whether the tool succeeded and had nothing to report, so its own text need not be shown."""


class HookRun(Record, frozen=True, tag="hook"):
    """Reports one run of a hook. It is also stored in the session's log."""

    name: str
    trigger: str
    file: str
    line: int
    exit_code: int | None
    milliseconds: int
    stdout: str = ""
    stderr: str = ""
    problem: str = ""
    """The reason why there is no exit code, such as a timeout."""

    @property
    def ending(self) -> str:
        """Return how the hook ended, as words that can follow its name."""
        if self.exit_code is not None and self.exit_code < 0:
            return f"was ended by signal {-self.exit_code}"
        return self.problem or f"exited with code {self.exit_code}"


class TodosChanged(Record, frozen=True, tag="todos"):
    """Reports the agent's new task list. It is also stored in the session's log."""

    tasks: tuple[Todo, ...]


class Compacted(Struct, frozen=True, rename="camel"):
    """Reports that the history was summarised to make room in the context window."""

    cause: str
    tokens_before: int
    tokens_after: int
    summary: str
    session_id: str
    forked_from: str | None


class ChangeProposed(Struct, frozen=True):
    """A change to a file that a command is about to offer."""

    change: Change


class FilesChanged(Struct, frozen=True):
    """Reports, at the end of a turn, the files that it changed and what cannot be undone."""

    files: tuple[ChangedFile, ...]
    gaps: tuple[str, ...] = ()


class DiffText(str):
    """The result of a command that ends in a unified diff, which a front end may colour."""


class Notice(Struct, frozen=True):
    """A message for the user that the model does not see."""

    text: str
    level: Literal["info", "warning", "error"] = "warning"


Event = (
    TextDelta
    | ReasoningDelta
    | UserMessage
    | ReplyFinished
    | Waiting
    | Retrying
    | Downloading
    | ToolRequested
    | ToolStarted
    | ToolProgress
    | ToolFinished
    | HookRun
    | TodosChanged
    | Compacted
    | ChangeProposed
    | FilesChanged
    | Notice
)
Emit = Callable[[Event], None]


class Outcome(Struct, frozen=True):
    """How a turn ended."""

    reason: StopReason
    answer: str
    usage: Usage
    explanation: str = ""
    """The reason, in words for the user, why the turn ended early."""
    ended_on_a_refusal: bool = False
    """Whether the turn's last tool call was refused."""
