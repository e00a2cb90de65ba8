"""The lines of a session log, beside the messages. docs/sessions.md describes the format."""

from typing import Literal

from hookline.core.events import HookRun, TodosChanged
from hookline.core.messages import Message, Record, StopReason, Usage
from hookline.sessions.memory import Memory

FORMAT_VERSION = 1

Origin = Literal["compaction", "rewind", "load", "subagent"]
Cause = Literal["manual", "threshold", "overflow"]


class Header(Record, frozen=True, tag="session"):
    version: int
    id: str
    cwd: str
    agent: str
    model: str
    title: str = ""
    origin: Origin | None = None
    parent: str | None = None
    outputs: str | None = None
    """The session whose folder of saved output this one shares, since its history names them."""


class CallStarted(Record, frozen=True, tag="started"):
    """Written before a tool runs, so that after a crash the log tells what may have happened."""

    call_id: str


class TurnEnded(Record, frozen=True, tag="ended"):
    reason: StopReason


class Withdrawn(Record, frozen=True, tag="withdrawn"):
    """The unanswered prompt leaves the context, where it would make every later request fail."""


class Overflowed(Record, frozen=True, tag="overflowed"):
    """The provider refused the context as too long, which the next compaction must know."""


class AgentSwitched(Record, frozen=True, tag="switched"):
    agent: str
    model: str


class Spent(Record, frozen=True, tag="spent"):
    """Tokens that went into no reply of this session, such as a summary's."""

    usage: Usage


class Checkpoint(Record, frozen=True, tag="checkpoint"):
    """All that is needed to go on, so that no earlier line has to be read."""

    cause: Cause | Literal["clear"]
    agent: str
    model: str
    usage: Usage
    memory: Memory
    tail: tuple[Message, ...] = ()


Entry = (
    Header
    | Message
    | AgentSwitched
    | CallStarted
    | Checkpoint
    | HookRun
    | Overflowed
    | Spent
    | TodosChanged
    | TurnEnded
    | Withdrawn
)
