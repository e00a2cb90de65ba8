"""Describes events in plain lines, for the front ends that have no screen to draw on."""

import re
from collections.abc import Sequence
from pathlib import Path

from hookline.core.events import (
    ChangeProposed,
    Compacted,
    Downloading,
    Event,
    FilesChanged,
    Notice,
    Retrying,
    TodosChanged,
    ToolFinished,
    ToolRequested,
    Waiting,
)
from hookline.core.files import short_path
from hookline.core.messages import ToolResult, Usage
from hookline.core.money import dollars
from hookline.core.text import first_few, one_line, plural
from hookline.core.tool import SANDBOX_HINT

_SMALLEST_DOWNLOAD_SHOWN = 10_000_000
_FILES_NAMED = 4


class ProgressFormatter:
    """Turns events into lines of text, and reports a download only at each tenth."""

    def __init__(self) -> None:
        self._tenths: dict[str, int] = {}

    def line_for(self, event: Event) -> str | None:
        """Return the text for an event, or None if it needs none."""
        match event:
            case ToolRequested():
                return f"> {one_line(event.title, 200)}"
            case ToolFinished(result) if result.status != "ok":
                return f"  {_problem(result)}"
            case Retrying():
                return retry_line(event)
            case Downloading():
                return self._download(event)
            case ChangeProposed(change):
                return change.short_diff
            case TodosChanged(tasks):
                return "\n".join(f"  {task}" for task in tasks)
            case Compacted():
                return compaction_line(event)
            case FilesChanged():
                return "\n".join(change_lines(event))
            case Waiting(text):
                return f"{text}..."
            case Notice(text, level):
                return text if level == "info" else f"{level}: {text}"
        return None

    def _download(self, event: Downloading) -> str | None:
        tenths = 10 * event.received // event.size
        if event.size < _SMALLEST_DOWNLOAD_SHOWN or self._tenths.get(event.name) == tenths:
            return None
        self._tenths[event.name] = tenths
        return f"Downloading {event.name}: {tenths * 10}% of {event.size / 1e6:,.0f} MB"


def _problem(result: ToolResult) -> str:
    """Return the one line that best explains why a call did not succeed."""
    if result.status == "refused":
        return one_line(result.text, 1000)
    told = result.text.strip().splitlines()
    lines = [line for line in told if not line.startswith(f"[{SANDBOX_HINT}")] or [result.status]
    ends_in_note = lines[-1].startswith("[")
    return one_line(lines[-1].strip("[]") if ends_in_note else lines[0], 500)


def usage_line(usage: Usage) -> str:
    cached = f" ({usage.cache_read_tokens:,} cached)" if usage.cache_read_tokens else ""
    about = "about " if usage.estimated else ""
    cost = "cost unknown" if usage.cost_usd is None else dollars(usage.cost_usd)
    return f"Tokens: {about}{usage.input_tokens:,} in{cached}, {usage.output_tokens:,} out; {cost}"


def compaction_line(event: Compacted) -> str:
    line = f"Compacted from about {event.tokens_before:,} tokens to {event.tokens_after:,}."
    if event.tokens_after >= event.tokens_before:
        line += " The conversation was too short for a summary to save room."
    if event.forked_from:
        line += f" This is now the session {event.session_id}; /chat resume offers the original."
    return line


def change_lines(event: FilesChanged) -> list[str]:
    """Return a line of a turn's files and line counts, after any about what cannot be undone."""
    if not (files := event.files):
        return list(event.gaps)
    names = first_few([one_line(file.path) for file in files], _FILES_NAMED)
    counts = f"+{sum(file.added for file in files)} -{sum(file.removed for file in files)}"
    return [*event.gaps, f"Changed {plural(len(files), 'file')} ({counts}): {names}"]


def with_short_paths(text: str, paths: Sequence[Path]) -> str:
    """Shorten each path where it stands whole, and leave a longer name that starts with it."""
    for path in paths:
        whole = re.compile(rf"(?<=[ `]){re.escape(str(path))}(?![^ `,])")
        text = short_path(path).join(whole.split(text))
    return text


def retry_line(event: Retrying) -> str:
    limit = f" of {event.attempts}" if event.attempt <= event.attempts else ""
    return f"Retry {event.attempt}{limit} in {event.delay:.1f} s: {event.cause}"
