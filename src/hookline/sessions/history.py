"""The state of a session, computed from its records: the same way live and after a reload."""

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
_CUT_SHORT = (
    "Hookline stopped while this call was running, and its result is lost. It may have had some or "
    "all of its effects: check before you repeat it."
)
_UNKNOWN = "The record of this call is damaged. It may or may not have run."


class Measurement(Struct, frozen=True):
    """The context at the latest reply, as the server counted it and as we estimated it."""

    counted: int
    estimated: int


class History:
    def __init__(self) -> None:
        self.agent = ""
        self.model = ""
        self.usage = Usage()
        self.has_overflowed = False
        self.measurement: Measurement | None = None
        self.todos: tuple[Todo, ...] = ()
        self._open: dict[str, tuple[ToolCall, str]] = {}
        self._restart(Memory(), ())

    @property
    def context(self) -> list[Message]:
        """What the model reads."""
        return [*self._remembered, *self.messages]

    @property
    def unanswered(self) -> int | None:
        """The position of the user's latest message, if no reply follows it."""
        for index in reversed(range(len(self.messages))):
            if not isinstance(message := self.messages[index], Prompt):
                break
            if message.source == "user":
                return index
        return None

    def apply(self, entry: Entry) -> None:
        if isinstance(entry, CallStarted | ToolResult) and entry.call_id not in self._open:
            entry = _note_of(entry)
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
                self._open[call_id] = self._open[call_id][0], _CUT_SHORT
            case TodosChanged(tasks):
                self.todos = tasks
            case Spent(usage):
                self.usage += usage
            case Withdrawn() if (index := self.unanswered) is not None:
                self.tokens -= message_tokens(self.messages.pop(index))
            case Checkpoint():
                self.usage = entry.usage
                self._restart(entry.memory, entry.tail)

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        self.tokens += message_tokens(message)
        if isinstance(message, ToolResult):
            del self._open[message.call_id]
        elif isinstance(message, Prompt):
            self._open = {}
        else:
            self.usage += message.usage
            self.measurement = Measurement(message.usage.total, message.overhead + self.tokens)
            self._open = {call.id: (call, _NOT_RUN) for call in message.calls}

    def note_damage(self) -> None:
        """The lost record may be the one that said that a call had started."""
        for call_id, (call, text) in self._open.items():
            self._open[call_id] = call, _UNKNOWN if text == _NOT_RUN else text

    def missing_results(self) -> list[ToolResult]:
        """What can truthfully be said of the latest calls, if Hookline stopped among them."""
        return [
            ToolResult(call.id, call.name, "not_run" if text == _NOT_RUN else "interrupted", text)
            for call, text in self._open.values()
        ]

    def _restart(self, memory: Memory, tail: tuple[Message, ...]) -> None:
        self.memory = memory
        self.todos = memory.todos
        self.messages = list(tail)
        """Those since the memory."""
        self._remembered = memory.prompts()
        self.tokens = sum(map(message_tokens, self.context))
        self._open = {}


def _note_of(orphan: CallStarted | ToolResult) -> Prompt:
    """No provider accepts a result without its call, yet the model must learn what happened."""
    text = "The record of a call of yours is damaged. That call was started."
    if isinstance(orphan, ToolResult):
        text = f"A damaged call of {orphan.name} ended as {orphan.status}:\n{orphan.text}"
    return Prompt((Text(text),), source="hookline")
