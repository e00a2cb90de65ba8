"""Computes from a session's records which files each turn changed, and what is undone now."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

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


class Timeline(Struct, frozen=True):
    """The turns of a session and all its steps, each the oldest first."""

    lines: Sequence[Line]
    turns: list[Turn]
    steps: list[Snapshot]
    """Every step, including undos, redos, and work that was done before the first prompt."""
    undone: frozenset[str]
    """The ids of the steps that are taken back now. An undo that was redone is among them."""

    def in_effect(self, turns: Sequence[Turn]) -> list[Snapshot]:
        """Return the steps of `turns` that are not undone, the oldest first."""
        return [step for turn in turns for step in turn.steps if step.id not in self.undone]


def timeline_of(lines: Sequence[Line]) -> Timeline:
    """Group `lines` into turns. A compaction hides none of them."""
    turns: list[Turn] = []
    steps: list[Snapshot] = []
    final = {line.entry.id: line.entry for line in lines if isinstance(line.entry, Snapshot)}
    for position, line in enumerate(lines):
        match line.entry:
            case Prompt(parts=(Text(text), *_), source="user"):
                turns.append(Turn(len(turns) + 1, text, position, time_of(line)))
            case Withdrawn() if turns and not turns[-1].steps:
                turns.pop()
            case Reply() as reply if turns:
                turns[-1].calls += reply.calls
            case Snapshot(command=command) if command:
                turns.append(Turn(len(turns) + 1, command, position, time_of(line)))
            case Snapshot(id) if (step := final.pop(id, None)) and not _is_empty(step):
                steps.append(step)
                if turns and step.kind == "agent":
                    turns[-1].steps.append(step)
    undone: set[str] = set()
    for step in reversed(steps):
        if step.id not in undone:
            undone.update(step.reverses)
    return Timeline(lines, turns, steps, frozenset(undone))


def lines_across_forks(path: Path) -> list[Line]:
    """Return a log's records, after those of the sessions that compactions forked it from.

    A parent that was deleted ends the chain. Raises `OSError` if `path` cannot be read.
    """
    lines, _ = all_lines(path)
    visited = {path}
    while lines and (header := read_header(path)) and header.origin == "compaction":
        path = path.parent / f"{Path(header.parent or '').name}.jsonl"
        if path in visited or not path.is_file():
            break
        visited.add(path)
        forked = time_of(lines[0])  # The parent may have been resumed since.
        lines[:0] = [line for line in all_lines(path)[0] if time_of(line) <= forked]
    return lines


def _is_empty(step: Snapshot) -> bool:
    return not (step.files or step.gap or step.reverses)


def time_of(line: Line) -> str:
    """Return the time at which a record was written, or "" if it has none."""
    found = _TIME.search(line.data[-64:])
    return found[1].decode(errors="replace") if found else ""
