"""Defines the records of a session log other than messages. docs/sessions.md has the format."""

from typing import Literal

from msgspec import field

from hookline.core.events import HookRun, TodosChanged
from hookline.core.messages import Message, Record, StopReason, Usage
from hookline.core.snapshot import Snapshot
from hookline.sessions.memory import Memory

FORMAT_VERSION = 1

Origin = Literal["compaction", "rewind", "load", "subagent", "tangent"]
Cause = Literal["manual", "threshold", "overflow"]


class Header(Record, frozen=True, tag="session"):
    """The first record of a log, which identifies the session and says where it came from."""

    version: int
    id: str
    cwd: str
    agent: str
    model: str
    title: str = ""
    origin: Origin | None = None
    parent: str | None = None
    outputs: str | None = None
    """The id of the session whose folder of saved tool output this session shares."""
    call_id: str | None = None
    """The id of the parent's call that started this subagent."""
    replaces_parent: bool = False
    """Whether an editor rewound the parent, and so still knows this fork by the parent's id."""
    tangent: str = ""
    """The name of the tangent that this session belongs to, or nothing for the main session."""
    tangent_of: str = ""
    """The name of the tangent that it branched from, or nothing for the main session."""


class CallStarted(Record, frozen=True, tag="started"):
    """Records that a tool is about to run, so that a log shows what a crash may have cut short."""

    call_id: str


class TurnEnded(Record, frozen=True, tag="ended"):
    """Records the end of a turn, and the reason for it."""

    reason: StopReason


class Withdrawn(Record, frozen=True, tag="withdrawn"):
    """Removes the unanswered prompt from the context, where it would fail every later request."""

    whole_turn: bool = False
    """Whether the prompt was answered with a refusal, and all that followed it goes too."""


class Overflowed(Record, frozen=True, tag="overflowed"):
    """Records that the provider refused the context as too long, for the next compaction."""


class AgentSwitched(Record, frozen=True, tag="switched"):
    """Records the agent and the model that the session uses from here on."""

    agent: str
    model: str


class Spent(Record, frozen=True, tag="spent"):
    """Records tokens that belong to no reply of this session, such as those of a summary."""

    usage: Usage


class Checkpoint(Record, frozen=True, tag="checkpoint"):
    """Holds the whole state after a compaction or `/clear`, so no earlier line has to be read."""

    cause: Cause | Literal["clear"]
    agent: str
    model: str
    usage: Usage
    memory: Memory
    tail: tuple[Message, ...] = ()
    seen: dict[str, str] = field(default_factory=dict)
    """The digest of every file that the model has seen so far, by its real path."""


Entry = (
    Header
    | Message
    | AgentSwitched
    | CallStarted
    | Checkpoint
    | HookRun
    | Overflowed
    | Snapshot
    | Spent
    | TodosChanged
    | TurnEnded
    | Withdrawn
)
