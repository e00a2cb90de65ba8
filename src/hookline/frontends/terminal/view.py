"""Shows events in the terminal: live while they last, and then once in the scrollback."""

import math
import re
import time
from dataclasses import dataclass, field
from pathlib import Path

from prompt_toolkit.formatted_text import StyleAndTextTuples
from rich.console import RenderableType
from rich.text import Text

from hookline.core import events
from hookline.core.files import short_path
from hookline.core.frontend import ApprovalRequest
from hookline.core.messages import ToolResult
from hookline.core.text import one_line, plural, printable
from hookline.frontends.progress import change_lines, compaction_line, retry_line, with_short_paths
from hookline.frontends.terminal.cells import rows_of, truncated
from hookline.frontends.terminal.composer import PROMPT
from hookline.frontends.terminal.folds import Folds
from hookline.frontends.terminal.markdown import MarkdownStream
from hookline.frontends.terminal.printer import Printer

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_OUTPUT_ROWS = 4
_TEXT_ROWS = 8
_FIRST_TEXT_ROWS = 3
_TODOS = {"pending": "", "in_progress": "bold", "completed": "dim"}
_NOTICES = {"info": ("", "dim"), "warning": ("warning: ", "yellow"), "error": ("error: ", "red")}


@dataclass
class _Call:
    """A tool call that has been requested and has not finished."""

    request: events.ToolRequested
    output: str = ""
    started: float | None = None
    was_previewed: bool = False


@dataclass
class View:
    """Tracks the running turn, draws its live rows, and prints each step as it finishes."""

    printer: Printer
    folds: Folds
    busy_since: float | None = None
    _status_text: str = ""
    _retry_at: float = 0
    _calls: dict[str, _Call] = field(default_factory=dict)
    _stream: tuple[str, MarkdownStream] | None = None
    _warnings: set[str] = field(default_factory=set)
    """The warnings of this turn. A broken hook would otherwise repeat its own at every call."""

    def show(self, event: events.Event) -> None:
        self._status_text, self._retry_at = "", 0
        match event:
            case events.TextDelta(text):
                self._stream_of("answer", "").feed(text)
            case events.ReasoningDelta(text):
                self._stream_of("reasoning", "dim italic").feed(text)
            case events.UserMessage(text):
                self.end_stream()
                self.printer.block("message")
                self.printer.line(PROMPT + text.replace("\n", "\n  "), "bold cyan")
            case events.Waiting(text):
                self._status_text = text
            case events.Downloading(name, received, size):
                self._status_text = (
                    f"Downloading {name}: {received / size:.0%} of {size / 1e6:,.0f} MB"
                )
            case events.ToolRequested():
                self._calls[event.call_id] = _Call(event)
            case events.ToolStarted(call_id):
                self._calls[call_id].started = time.monotonic()
            case events.ToolProgress(call_id, text, tail) if call := self._calls.get(call_id):
                call.output = tail or (call.output + text)[-2000:]
            case events.Notice(text, "warning") if self.busy_since is not None:
                if text not in self._warnings:
                    self._warnings.add(text)
                    self._print(event)
            case _:
                self._print(event)

    def end_stream(self) -> None:
        if self._stream:
            self._stream[1].close()
            self._stream = None

    def begin(self) -> None:
        self.busy_since = time.monotonic()

    def end(self) -> None:
        self.end_stream()
        self.busy_since = None
        self._status_text, self._retry_at = "", 0
        self._calls = {}
        self._warnings = set()

    def preview(self, request: ApprovalRequest) -> None:
        """Print the whole command or diff, since the user cannot approve what is not shown."""
        self.end_stream()
        self.printer.block(f"approval {request.call_id}")
        paths = [request.change.path] if request.change else []
        self.printer.line(with_short_paths(request.title, paths), "bold")
        if request.change:
            self.printer.diff(request.change)
        if call := self._calls.get(request.call_id):
            call.was_previewed = True
        reason = with_short_paths(request.reason, paths)
        self.printer.prose(f"Needs approval: {reason}.", "yellow")

    def activity(self, most_rows: int) -> StyleAndTextTuples:
        """Return the live rows: unfinished text, running calls and the elapsed time."""
        if self.busy_since is None:
            return []
        now = time.monotonic()
        width = self.printer.width() - 1
        rows = list[tuple[str, str]]()
        mark = _SPINNER[int(now * 10) % len(_SPINNER)]
        if self._stream:
            lines = _lines(self._stream[1].unfinished(width * _TEXT_ROWS))
            style = "class:quiet" if self._stream[0] == "reasoning" else ""
            # Rewrapping can push rows off the screen for good, unless as many lie above them.
            most = min(_TEXT_ROWS, _FIRST_TEXT_ROWS + self.printer.lines_written)
            rows += [(style, row) for line in lines for row in rows_of(line, width)][-most:]
        for call in self._calls.values():
            rows.append(
                ("", truncated(f"{mark if call.started else '·'} {_title(call.request)}", width))
            )
            lines = _lines(call.output.rstrip())[-_OUTPUT_ROWS:]
            rows += (("class:quiet", truncated(f"  {line}", width)) for line in lines)
        doing = printable(one_line(self._status_text)) or "Working"
        if now < self._retry_at:
            doing = f"Retrying in {math.ceil(self._retry_at - now)} s"
        doing = doing if self._calls else f"{mark} {doing}"
        state = f"{doing} · {now - self.busy_since:.0f} s · Esc stops"
        rows.append(("class:quiet", truncated(state, width)))
        return [(style, f"{text}\n") for style, text in rows[-most_rows:]]

    def _stream_of(self, kind: str, style: str) -> MarkdownStream:
        if not self._stream or self._stream[0] != kind:
            self.end_stream()

            def show(renderable: RenderableType) -> None:
                self.printer.block(kind)
                self.printer.show(renderable)

            self._stream = kind, MarkdownStream(show, self.printer.width, style)
        return self._stream[1]

    def _print(self, event: events.Event) -> None:
        self.end_stream()
        match event:
            case events.ToolFinished(result, change, is_silent):
                call = self._calls.pop(result.call_id)
                self._result(call, result, is_silent)
                if change and not call.was_previewed:
                    self.folds.diff(_title(call.request), change)
            case events.HookRun():
                where = f"{short_path(Path(event.file))}:{event.line}"
                ending = f"{event.milliseconds:,} ms" if event.exit_code == 0 else event.ending
                self._step(f"· {event.trigger} hook {event.name} ({where}), {ending}", "dim")
            case events.Retrying():
                self._step(retry_line(event), "yellow")
                self._status_text = "Retrying"
                self._retry_at = time.monotonic() + event.delay
            case events.Compacted():
                self._step(f"· {compaction_line(event)}", "dim")
            case events.FilesChanged():
                for line in change_lines(event):
                    self._step(f"· {line}", "dim")
            case events.TodosChanged(tasks):
                self.printer.block("steps")
                for task in tasks:
                    self.printer.line(str(task), _TODOS[task.status], margin="  ")
            case events.ChangeProposed(change):
                self.printer.block(f"diff {change.path}")
                self.printer.line(short_path(change.path), "bold")
                self.printer.diff(change)
            case events.Notice(text, level):
                self._step(_NOTICES[level][0] + text, _NOTICES[level][1])

    def _step(self, text: str, style: str) -> None:
        self.printer.block("steps")
        self.printer.prose(text, style)

    def _result(self, call: _Call, result: ToolResult, is_silent: bool) -> None:
        lines, width = _lines(result.text.rstrip()), self.printer.width() - 1
        is_ok, capability = result.status == "ok", call.request.capability
        if is_ok and call.request.name == "todo_list":
            return  # The list has just been shown.
        note = ""
        is_hidden = is_ok and capability not in ("fs_write", "shell")
        if is_hidden:
            note = f" · {plural(len(lines), 'line')}"
        self.printer.block("steps")
        title = truncated(_title(call.request), width - 2 - len(note))
        self.printer.show(
            Text.assemble(("✓ ", "green") if is_ok else ("✗ ", "red"), title, (note, "dim"))
        )
        has_output = not is_silent or len(lines) > 1  # A hook may have added lines.
        if result.status == "refused":
            self.printer.prose(result.text, "yellow", margin="  ")
        elif not is_ok or (capability == "shell" and has_output):
            # A failure gets more lines, and longer ones.
            most_lines = _OUTPUT_ROWS if is_ok else 2 * _OUTPUT_ROWS
            rows_per_line = 1 if is_ok else 3
            self.folds.tail(_title(call.request), lines, most_lines, rows_per_line)
        elif is_hidden:
            self.folds.hide(_title(call.request), lines)


def _title(request: events.ToolRequested) -> str:
    paths = request.paths if request.capability in ("fs_read", "fs_write") else ()
    return printable(one_line(with_short_paths(request.title, paths)))


def _lines(text: str) -> list[str]:
    return [printable(line).expandtabs(4) for line in re.split("\r\n|[\r\n]", text)] if text else []
