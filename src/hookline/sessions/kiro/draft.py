"""Collects what a reader finds in a conversation of Kiro's, and makes valid records of it."""

from collections.abc import Iterator, Sequence
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from hookline.core.messages import (
    Author,
    Image,
    Message,
    Prompt,
    Reply,
    ReplyPart,
    Text,
    ToolCall,
    ToolResult,
    ToolStatus,
    Usage,
)
from hookline.core.text import one_line
from hookline.sessions.kiro.calls import translated
from hookline.sessions.memory import Memory
from hookline.sessions.records import Checkpoint, Entry

_NO_RESULT = "Kiro stored no result for this call. It may have had some or all of its effects."
_NO_START = Prompt((Text("The start of this conversation was not stored."),), source="hookline")
_STOCK_REPLIES = (
    "Response was interrupted by the user",
    "Tool uses were interrupted, waiting for the next user prompt",
)
"""Kiro puts these words in the model's mouth when the user interrupts a turn."""


class Section(Struct):
    """The messages from one compaction or `/clear` to the next, with Kiro's own call ids."""

    summary: str = ""
    kept: list[Message] = []
    """The earlier messages that stayed in the context."""
    messages: list[Message] = []


class Draft(Struct):
    """A conversation as it is being read."""

    title: str = ""
    model: str = ""
    sections: list[Section] = []
    damaged: int = 0
    """The number of records and attachments that could not be read."""
    unknown: int = 0
    """The number of records of a kind that Hookline does not know."""
    was_in_tangent: bool = False

    def __post_init__(self) -> None:
        self.sections.append(Section())

    @property
    def messages(self) -> list[Message]:
        """The messages of the latest section."""
        return self.sections[-1].messages

    @property
    def is_empty(self) -> bool:
        return not any(each.summary or each.kept or each.messages for each in self.sections)

    @property
    def name(self) -> str:
        """Kiro's title, or else the start of the first prompt."""
        prompts = (m for each in self.sections for m in each.messages if isinstance(m, Prompt))
        texts = (part.text for m in prompts for part in m.parts if isinstance(part, Text))
        return one_line(self.title or next(texts, self.sections[-1].summary), 100)

    def prompt(self, text: str, images: Sequence[Image] = (), source: str = "user") -> None:
        if text.strip() or images:
            words = Text(text if text.strip() else "(an image)")
            self.messages.append(Prompt((words, *images), source))

    def reply(self, text: str, calls: Sequence[ToolCall] = ()) -> None:
        """Add a reply, or add to the latest one if nothing has come since."""
        is_said = text.strip() and text.strip().rstrip(".") not in _STOCK_REPLIES
        parts: tuple[ReplyPart, ...] = (Text(text), *calls) if is_said else tuple(calls)
        if self.messages and isinstance(last := self.messages[-1], Reply):
            self.messages[-1] = replace(last, parts=last.parts + parts)
        elif parts:
            self.messages.append(Reply(parts, Author("kiro", "", self.model), "end", Usage()))

    def result(self, id: str, status: ToolStatus, text: str, images: Sequence[Image] = ()) -> None:
        self.messages.append(ToolResult(id, "", status, text, tuple(images)))

    def restart(self, summary: str = "", kept: Sequence[Message] = ()) -> None:
        """Replace the context, as a compaction or `/clear` did."""
        self.sections.append(Section(summary, list(kept)))

    def entries(self, agent: str, model: str) -> Iterator[Entry]:
        """Yield the records of a session that goes on with `agent` and `model`."""
        ids = (f"kiro{number:05}" for number in count(1))
        for section in self.sections:
            kept, messages = section.kept, section.messages
            # A compaction can fall between a call and its result.
            kept = _paired([*kept, *(m for m in messages if isinstance(m, ToolResult))], ids)
            messages = _paired(messages, ids)
            opening = kept or messages
            if opening and isinstance(opening[0], Reply) and not section.summary:
                opening.insert(0, _NO_START)
            if section is not self.sections[0]:
                is_clear = not section.summary and not kept
                state = agent, model, Usage(), Memory(section.summary), tuple(kept)
                yield Checkpoint("clear" if is_clear else "manual", *state)
            yield from messages


def _paired(messages: Sequence[Message], ids: Iterator[str]) -> list[Message]:
    """Return the messages with exactly one result after each call, as providers require."""
    steps: list[tuple[Prompt | Reply, dict[str, ToolResult]]] = []
    results_by_call: dict[str, dict[str, ToolResult]] = {}
    for message in messages:
        if isinstance(message, ToolResult):
            results_by_call.get(message.call_id, {}).setdefault(message.call_id, message)
            continue
        steps.append((message, {}))
        if isinstance(message, Reply):
            results_by_call.update((call.id, steps[-1][1]) for call in message.calls)
    paired: list[Message] = []
    for opener, results in steps:
        paired += _step(opener, results, ids) if isinstance(opener, Reply) else [opener]
    return paired


def _step(reply: Reply, results: dict[str, ToolResult], ids: Iterator[str]) -> list[Message]:
    """Return a reply and its results. A call that cannot be translated becomes a note."""
    parts: list[ReplyPart] = [part for part in reply.parts if isinstance(part, Text)]
    answers: list[Message] = []
    notes: list[Message] = []
    for old in {call.id: call for call in reply.calls}.values():
        result = results.get(old.id) or ToolResult("", "", "interrupted", _NO_RESULT)
        if call := translated(old):
            parts.append(call := replace(call, id=next(ids)))
            answers.append(replace(result, call_id=call.id, name=call.name))
        else:
            note = f"You called Kiro's tool {old.name} with {old.arguments}. It returned:\n"
            notes.append(Prompt((Text(note + result.text), *result.images), source="hookline"))
    return [replace(reply, parts=tuple(parts)), *answers, *notes] if parts else notes
