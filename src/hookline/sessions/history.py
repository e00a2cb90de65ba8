"""Computes the state of a session from its records, in the same way live and after a reload."""

from msgspec import Struct

from hookline.core.events import TodosChanged
from hookline.core.messages import Message, Prompt, Reply, Text, Todo, ToolCall, ToolResult, Usage
from hookline.core.sizes import message_tokens
from hookline.sessions.memory import Memory
from hookline.sessions.records import (
    AgentSwitched,
    CallStarted,
    Checkpoint,
    Entry,
    Header,
    Overflowed,
    Spent,
    Withdrawn,
)

_NOT_RUN = "Hookline stopped before this call, so it did not run."
_INTERRUPTED = (
    "Hookline stopped while this call was running, and its result is lost. It may have had some or "
    "all of its effects: check before you repeat it."
)
_UNKNOWN = "The record of this call is damaged. It may or may not have run."


class Measurement(Struct, frozen=True):
    """The context's tokens at the latest reply, as the server counted and Hookline estimated."""

    counted: int
    estimated: int


class History:
    """A session's messages, agent, model, usage and task list, built up one record at a time."""

    def __init__(self) -> None:
        self.agent = ""
        self.model = ""
        self.usage = Usage()
        self.has_overflowed = False
        self.measurement: Measurement | None = None
        self.todos: tuple[Todo, ...] = ()
        self.seen_files: dict[str, str] = {}
        """The digest of each file as the model last saw it, by its real path."""
        self._pending_calls: dict[str, tuple[ToolCall, str]] = {}
        """Each call that has no result yet, with what to tell the model if it never gets one."""
        self._restart(Memory(), ())

    @property
    def context(self) -> list[Message]:
        """The messages that the model reads: what compaction kept, then all that came after."""
        return [*self._memory_prompts, *self.messages]

    @property
    def unanswered(self) -> int | None:
        """The position of the user's latest message, if no reply follows it."""
        for index in reversed(range(len(self.messages))):
            if not isinstance(message := self.messages[index], Prompt):
                break
            if message.source == "user":
                return index
        return None

    @property
    def turn_start(self) -> int:
        """The position of the user's latest message, or 0 if a compaction has replaced it."""
        messages = enumerate(self.messages)
        return max(
            (n for n, m in messages if isinstance(m, Prompt) and m.source == "user"), default=0
        )

    def apply(self, entry: Entry) -> None:
        """Update the state with the next record of the log."""
        if isinstance(entry, ToolResult | Checkpoint):
            self.seen_files.update(entry.seen)
        if isinstance(entry, CallStarted | ToolResult) and entry.call_id not in self._pending_calls:
            entry = _note_about_orphan(entry)
        if isinstance(entry, Header | AgentSwitched | Checkpoint):
            self.agent = entry.agent
            self.model = entry.model
            self.measurement = None
        if isinstance(entry, Reply | Checkpoint | Overflowed):
            self.has_overflowed = isinstance(entry, Overflowed)
        match entry:
            case Prompt() | Reply() | ToolResult():
                self._add(entry)
            case CallStarted(call_id):
                self._pending_calls[call_id] = self._pending_calls[call_id][0], _INTERRUPTED
            case TodosChanged(tasks):
                self.todos = tasks
            case Spent(usage):
                self.usage += usage
            case Withdrawn(whole_turn=True):
                start = self.turn_start
                self.tokens -= sum(map(message_tokens, self.messages[start:]))
                del self.messages[start:]
                self.measurement, self._pending_calls = None, {}
            case Withdrawn() if (index := self.unanswered) is not None:
                self.tokens -= message_tokens(self.messages.pop(index))
            case Checkpoint():
                self.usage = entry.usage
                self._restart(entry.memory, entry.tail)

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        self.tokens += message_tokens(message)
        if isinstance(message, ToolResult):
            del self._pending_calls[message.call_id]
        elif isinstance(message, Prompt):
            self._pending_calls = {}
        else:
            self.usage += message.usage
            if message.usage.total:  # A reply that was copied from Kiro has no counts.
                self.measurement = Measurement(message.usage.total, message.overhead + self.tokens)
            self._pending_calls = {call.id: (call, _NOT_RUN) for call in message.calls}

    def note_damage(self) -> None:
        """Mark the pending calls as uncertain, since a damaged record may have announced one."""
        for call_id, (call, text) in self._pending_calls.items():
            self._pending_calls[call_id] = call, _UNKNOWN if text == _NOT_RUN else text

    def missing_results(self) -> list[ToolResult]:
        """Return a result for each call that has none, saying whether the call had started."""
        return [
            ToolResult(call.id, call.name, "not_run" if text == _NOT_RUN else "interrupted", text)
            for call, text in self._pending_calls.values()
        ]

    def _restart(self, memory: Memory, tail: tuple[Message, ...]) -> None:
        self.memory = memory
        self.todos = memory.todos
        self.messages = list(tail)
        """The messages that no compaction has replaced."""
        self._memory_prompts = memory.prompts()
        self.tokens = sum(map(message_tokens, self.context))
        self._pending_calls = {}


def _note_about_orphan(orphan: CallStarted | ToolResult) -> Prompt:
    """Return a prompt that tells the model about a call whose own record is lost.

    No provider accepts a result without its call, yet the model must learn what happened.
    """
    text = "The record of a call of yours is damaged. That call was started."
    if isinstance(orphan, ToolResult):
        text = f"A damaged call of {orphan.name} ended as {orphan.status}:\n{orphan.text}"
    return Prompt((Text(text),), source="hookline")
