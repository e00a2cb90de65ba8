"""Draws a session from its log: its end for the scrollback, or all of it for the pager."""

from collections.abc import Iterator, Sequence

from hookline.core.events import (
    Event,
    Notice,
    ReasoningDelta,
    TextDelta,
    ToolFinished,
    ToolRequested,
    UserMessage,
)
from hookline.core.text import plural
from hookline.frontends.terminal.folds import NoFolds
from hookline.frontends.terminal.printer import Printer
from hookline.frontends.terminal.view import View

_RECENT_STEPS = 30
_STEP_NAMES = {UserMessage: "prompt", TextDelta: "answer", ToolFinished: "tool call"}


def rendered(history: Sequence[Event], width: int) -> str:
    """Return the whole history as the terminal draws it, with nothing folded."""
    pieces: list[str] = []
    printer = Printer(pieces.append, lambda: width)
    view = View(printer, NoFolds(printer))
    for event in history:
        view.show(event)
    return "".join(pieces)


def recent(history: Sequence[Event]) -> Sequence[Event]:
    """Return the latest whole turns, after a note of what is hidden.

    If even the last turn is too long, its prompt and its latest steps are returned.
    """
    events = [event for event in history if not isinstance(event, ReasoningDelta)]
    steps = list(_step_starts(events))
    if len(steps) <= _RECENT_STEPS:
        return events
    start = steps[-_RECENT_STEPS]
    prompts = [index for index in steps if isinstance(events[index], UserMessage)]
    if fitting := [index for index in prompts if index >= start]:
        return [*_note_on(events[: fitting[0]]), *events[fitting[0] :]]
    if not prompts:
        return [*_note_on(events[:start]), *events[start:]]
    last = prompts[-1]
    earlier, skipped = events[:last], events[last + 1 : start]
    return [*_note_on(earlier), events[last], *_note_on(skipped), *events[start:]]


def _step_starts(events: Sequence[Event]) -> Iterator[int]:
    """Yield the index of each prompt, answer and call, but not of a call inside another."""
    open_calls = 0
    for index, event in enumerate(events):
        if not open_calls and isinstance(event, UserMessage | TextDelta | ToolRequested):
            yield index
        open_calls += isinstance(event, ToolRequested) - isinstance(event, ToolFinished)


def _note_on(hidden: Sequence[Event]) -> Iterator[Notice]:
    counts = []
    for kind, name in _STEP_NAMES.items():
        if count := sum(isinstance(event, kind) for event in hidden):
            counts.append(plural(count, name))
    if counts:
        yield Notice(f"… {', '.join(counts)} hidden · Ctrl+T shows all", "info")
