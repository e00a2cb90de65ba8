"""What the agent tells a front end, and what it asks of one."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from hookline.core.messages import Record, Reply, StopReason, Todo, ToolResult, Usage
from hookline.core.text import Json
from hookline.core.tool import Capability, Change


class TextDelta(Struct, frozen=True):
    text: str


class ReasoningDelta(Struct, frozen=True):
    text: str


class Said(Struct, frozen=True):
    """A message of the user's from before, when a session is taken up again."""

    text: str


class ReplyFinished(Struct, frozen=True):
    reply: Reply


class Waiting(Struct, frozen=True):
    """Something is taking long enough that silence would look like a hang."""

    text: str


class Retrying(Struct, frozen=True):
    """The request failed and will be sent again. Deltas since the last reply are void."""

    cause: str
    attempt: int
    attempts: int
    delay: float


class Downloading(Struct, frozen=True):
    name: str
    received: int
    size: int


class ToolRequested(Struct, frozen=True):
    call_id: str
    name: str
    title: str
    arguments: Json
    capability: Capability | None


class ToolStarted(Struct, frozen=True):
    call_id: str


class ToolProgress(Struct, frozen=True):
    """Some of the output of a call that is still running."""

    call_id: str
    text: str


class ToolFinished(Struct, frozen=True):
    result: ToolResult
    change: Change | None = None
    is_silent: bool = False
    """Whether the tool succeeded and had nothing to report, so its own text need not be shown."""


class HookRun(Record, frozen=True, tag="hook"):
    """It is also a record of the session's log."""

    name: str
    trigger: str
    file: str
    line: int
    exit_code: int | None
    milliseconds: int
    stdout: str = ""
    stderr: str = ""
    problem: str = ""
    """Why there is no exit code."""

    @property
    def ending(self) -> str:
        if self.exit_code is not None and self.exit_code < 0:
            return f"was ended by signal {-self.exit_code}"
        return self.problem or f"exited with code {self.exit_code}"


class TodosChanged(Record, frozen=True, tag="todos"):
    """It is also a record of the session's log."""

    tasks: tuple[Todo, ...]


class Compacted(Struct, frozen=True, rename="camel"):
    cause: str
    tokens_before: int
    tokens_after: int
    summary: str
    session_id: str
    forked_from: str | None


class Proposed(Struct, frozen=True):
    """A change to a file that a command is about to offer."""

    change: Change


class Notice(Struct, frozen=True):
    text: str
    level: Literal["info", "warning", "error"] = "warning"


Event = (
    TextDelta
    | ReasoningDelta
    | Said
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
    | Proposed
    | Notice
)
Emit = Callable[[Event], None]


Keep = Literal["session", "workspace", "user"]


class Tier(Struct, frozen=True):
    """One width at which a call, and others like it, can be trusted from now on."""

    label: str
    rules: tuple[tuple[Capability, tuple[str, ...]], ...]
    """The allow rules that it makes. One with no patterns covers the whole capability."""
    keeps: tuple[tuple[Keep, Path | None], ...]
    """For how long it can be kept, and the file that would then hold it."""
    protected_file: str | None = None
    """The file that this tier exempts from a built-in protection, in place of adding rules."""

    @property
    def patterns(self) -> list[str]:
        return [pattern for _, patterns in self.rules for pattern in patterns or ("*",)]


class ApprovalRequest(Struct, frozen=True):
    call_id: str
    tool: str
    title: str
    reason: str
    change: Change | None
    tiers: tuple[Tier, ...] = ()


class Approval(Struct, frozen=True):
    granted: bool
    message: str = ""
    """Why not, for the model to read."""
    tier: Tier | None = None
    keep: Keep = "session"


OptionKind = Literal["accept", "accept_always", "decline"]


class Option(Struct, frozen=True):
    """One possible answer to a `Question`."""

    label: str
    kind: OptionKind = "accept"
    """What choosing it means, so that a front end can style it without reading the label."""


def options_from(labels: Iterable[str]) -> tuple[Option, ...]:
    """Return the options for a plain pick from a list, in which no answer is a refusal."""
    return tuple(Option(label) for label in labels)


class Question(Struct, frozen=True):
    """Asks the user to choose one of several options."""

    text: str
    options: tuple[Option, ...]
    details: tuple[str, ...] = ()
    default: int = 0
    """The index of the option that is selected at first."""


class Frontend(Protocol):
    can_ask: bool
    """Whether anybody is there."""
    can_approve: bool
    """If not, a call that needs approval is refused."""

    def show(self, event: Event) -> None: ...

    async def approve(self, request: ApprovalRequest) -> Approval: ...

    async def choose(self, question: Question) -> int | None:
        """The index of the chosen option, or None for no answer."""

    async def edit(self, path: Path) -> None:
        """Let the user edit a file. Raises `HooklineError` if that cannot be done."""


class Outcome(Struct, frozen=True):
    """How a turn ended."""

    reason: StopReason
    answer: str
    usage: Usage
    explanation: str = ""
    """For the user, when the turn ended early."""
    ended_on_a_refusal: bool = False
    """Whether its last call was refused."""
