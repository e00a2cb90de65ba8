"""The state of a session, computed from its records: the same way live and after a reload."""

from msgspec import Struct

from hookline.core.messages import Message, Prompt, Reply, ToolCall, ToolResult, Usage
from hookline.core.sizes import message_tokens
from hookline.sessions.memory import Memory
from hookline.sessions.records import (
    AgentSwitched,
    CallStarted,
    Checkpoint,
    Entry,
    Header,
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
        self.measurement: Measurement | None = None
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
        if isinstance(entry, Header | AgentSwitched | Checkpoint):
            self.agent, self.model, self.measurement = entry.agent, entry.model, None
        if isinstance(entry, Message):
            self.messages.append(entry)
            self.tokens += message_tokens(entry)
        match entry:
            case Reply():
                self.usage += entry.usage
                self.measurement = Measurement(entry.usage.total, self.tokens)
                self._open = {call.id: (call, _NOT_RUN) for call in entry.calls}
            case CallStarted(call_id) if call_id in self._open:
                self._open[call_id] = self._open[call_id][0], _CUT_SHORT
            case ToolResult():
                self._open.pop(entry.call_id, None)
            case Prompt():
                self._open = {}
            case Spent(usage):
                self.usage += usage
            case Withdrawn() if (index := self.unanswered) is not None:
                self.tokens -= message_tokens(self.messages.pop(index))
            case Checkpoint():
                self.usage = entry.usage
                self._restart(entry.memory, entry.tail)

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
        self.messages = list(tail)
        """Those since the memory."""
        self._remembered = memory.prompts()
        self.tokens = sum(map(message_tokens, self.context))
        self._open = {}
