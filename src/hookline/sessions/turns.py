"""Computes from a session's records which files each turn changed, and what is undone now."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookline.core.errors import HooklineError
from hookline.core.messages import Prompt, Reply, Text, ToolCall
from hookline.core.snapshot import Snapshot
from hookline.sessions.reader import Line, all_lines, read_header
from hookline.sessions.records import Withdrawn

_TIME = re.compile(rb'"time": ?"([^"]+)"\}\s*$')


class Turn(Struct):
    """One prompt of the user, with the work that followed it."""

    number: int
    """The turn's place in the session, from 1."""
    prompt: str
    position: int
    """The index of the prompt among the lines. A fork of the lines before it has no such turn."""
    time: str = ""
    calls: list[ToolCall] = []
    steps: list[Snapshot] = []
    """The agent's changes, the oldest first, whether they are undone now or not."""
    is_rewound: bool = False
    """Whether a rewind has taken the turn out of the conversation, and left only its steps."""


class Timeline(Struct, frozen=True):
    """The turns of a session and all its steps, each the oldest first."""

    lines: Sequence[Line]
    turns: list[Turn]
    steps: list[Snapshot]
    """Every step, including undos, redos, and work that was done before the first prompt."""
    undone: frozenset[str]
    """The ids of the steps that are taken back now. An undo that was redone is among them."""
    positions: dict[str, int]
    """The index among the lines at which each step began, by its id."""

    @property
    def current_turns(self) -> list[Turn]:
        """The turns that are still part of the conversation."""
        return [turn for turn in self.turns if not turn.is_rewound]

    def between(self, start: int, end: int | None = None) -> list[Snapshot]:
        """Return the agent's steps that began in `lines[start:end]`."""
        span = range(len(self.lines))[start:end]
        return [s for s in self.steps if s.kind == "agent" and self.positions[s.id] in span]

    def remaining(self, steps: Sequence[Snapshot]) -> list[Snapshot]:
        """Return the steps that are not undone, and of the others the files that an undo left."""
        taken_back: dict[str, set[str]] = {}
        for undo in (s for s in self.steps if s.reverses and s.id not in self.undone):
            paths = {file.path for file in undo.files}
            for id in undo.reverses:
                taken_back[id] = taken_back[id] | paths if id in taken_back else paths
        found = []
        for step in steps:
            if step.id not in taken_back:
                found.append(step)
            elif left := tuple(f for f in step.files if f.path not in taken_back[step.id]):
                found.append(replace(step, files=left))
        return found


def timeline_of(lines: Sequence[Line]) -> Timeline:
    """Group `lines` into turns. A compaction hides none of them."""
    turns: list[Turn] = []
    steps: list[Snapshot] = []
    positions: dict[str, int] = {}
    final = {line.entry.id: line.entry for line in lines if isinstance(line.entry, Snapshot)}
    for position, line in enumerate(lines):
        match line.entry:
            case Prompt(parts=(Text(text), *_), source="user"):
                turns.append(Turn(len(turns) + 1, text, position, time_of(line)))
            case Withdrawn() if turns and not turns[-1].steps:
                turns.pop()
            case Reply() as reply if turns:
                turns[-1].calls += reply.calls
            case Snapshot(command=command, is_rewound=is_rewound) if command:
                turns.append(Turn(len(turns) + 1, command, position, time_of(line)))
                turns[-1].is_rewound = is_rewound
            case Snapshot(id) if (step := final.pop(id, None)) and not _is_empty(step):
                steps.append(step)
                positions[id] = position
                if turns and step.kind == "agent":
                    turns[-1].steps.append(step)
    undone: set[str] = set()
    for step in reversed(steps):
        if step.id not in undone:
            undone.update(step.reverses)
    return Timeline(lines, turns, steps, frozenset(undone), positions)


def read_timeline(log: Path) -> Timeline:
    """Return the timeline of a stored session. Raises `HooklineError`."""
    try:
        return timeline_of(lines_across_forks(log))
    except OSError as error:
        raise HooklineError(f"Cannot read the session's log: {error.strerror}.") from None


def lines_across_forks(path: Path) -> list[Line]:
    """Return a log's records, after those of the sessions that compactions forked it from.

    A parent that was deleted ends the chain. Raises `OSError` if `path` cannot be read.
    """
    lines, _ = all_lines(path)
    for id in _lineage(path)[1:] if lines else ():
        forked = time_of(lines[0])  # The parent may have been resumed since.
        earlier, _ = all_lines(path.with_name(f"{id}.jsonl"))
        lines[:0] = [line for line in earlier if time_of(line) <= forked]
    return lines


def _lineage(path: Path) -> list[str]:
    """Return the id of a log's session, then those of its parent, its parent's parent, and so on.

    The list ends before a parent that was deleted, or at a fork that no compaction made.
    """
    ids = [path.stem]
    while (header := read_header(path)) and header.parent and header.origin == "compaction":
        path = path.with_name(f"{Path(header.parent).name}.jsonl")
        if path.stem in ids or not path.is_file():
            break
        ids.append(path.stem)
    return ids


def _is_empty(step: Snapshot) -> bool:
    return not (step.files or step.gap or step.reverses)


def time_of(line: Line) -> str:
    """Return the time at which a record was written, or "" if it has none."""
    found = _TIME.search(line.data[-64:])
    return found[1].decode(errors="replace") if found else ""
