"""The lines of a session log, beside the messages. docs/sessions.md describes the format."""

from hookline.core.events import HookRun
from hookline.core.messages import Message, Record, StopReason

FORMAT_VERSION = 1


class Header(Record, frozen=True, tag="session"):
    version: int
    id: str
    cwd: str
    agent: str
    model: str


class CallStarted(Record, frozen=True, tag="started"):
    """Written before a tool runs, so that after a crash the log tells what may have happened."""

    call_id: str


class TurnEnded(Record, frozen=True, tag="ended"):
    reason: StopReason


class Withdrawn(Record, frozen=True, tag="withdrawn"):
    """The latest prompt leaves the context, where it would make every later request fail."""


class AgentSwitched(Record, frozen=True, tag="switched"):
    agent: str
    model: str


Entry = Header | Message | AgentSwitched | CallStarted | HookRun | TurnEnded | Withdrawn
