"""Names the states of a session's files with Amazon Q's tags.

A tag names the state after a turn, such as `2`, or after one of its steps, such as `2.1`. The tag
`0` is the start of the session.
"""

from datetime import datetime
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from hookline.agent.calls.validation import as_requested
from hookline.core.errors import HooklineError
from hookline.core.messages import Reply
from hookline.core.snapshot import Snapshot
from hookline.core.text import columns, one_line
from hookline.sessions.turns import Timeline
from hookline.snapshots.blobs import Blobs
from hookline.snapshots.counts import net_changes
from hookline.snapshots.patches import totals

_START = "The start of the session"


class Point(NamedTuple):
    """The lines of the log at which a tag's changes to files end, and its conversation ends."""

    files: int
    conversation: int


class Checkpoints(Struct, frozen=True):
    """A session's timeline, read by tags. A method raises `HooklineError` for an unknown tag."""

    timeline: Timeline
    blobs: Blobs

    def listing(self) -> list[str]:
        """Return a line for the start and for each turn."""
        rows = [("[0]", "", _START, "")]
        for number, turn in enumerate(self.timeline.current_turns, 1):
            files = net_changes(turn.steps, self.blobs)
            state = "" if self.timeline.remaining(turn.steps) else " (undone)"
            counts = totals(files) + state if files else ""
            rows.append((f"[{number}]", _local_time(turn.time), one_line(turn.prompt, 50), counts))
        return columns(rows).split("\n")

    def expanded(self, tag: str) -> str:
        """Return the steps of the turn that `tag` belongs to, each with its calls."""
        self.point(tag)
        if not (number := int(tag.partition(".")[0])):
            return f"[0] {_START}"
        turn = self.timeline.current_turns[number - 1]
        titles = {call.id: one_line(as_requested(call).title, 60) for call in turn.calls}
        steps = columns(
            (
                f"  [{number}.{index}]",
                "; ".join(titles[call] for call in step.calls if call in titles) or "Other work",
                totals(step.files) if step.files else "not recorded",
            )
            for index, step in enumerate(turn.steps, 1)
        )
        return f"[{number}] {one_line(turn.prompt, 70)}\n{steps or '  No file was changed.'}"

    def steps_between(self, first: str, last: str | None) -> list[Snapshot]:
        """Return the steps that lead from one tag to another, or else to the present."""
        timeline, start = self.timeline, self.point(first).files
        if last is None:
            return timeline.remaining(timeline.between(start))
        end = self.point(last).files
        rewound = {step.id for turn in timeline.turns if turn.is_rewound for step in turn.steps}
        abandoned = rewound & timeline.undone
        steps = [s for s in timeline.between(*sorted((start, end))) if s.id not in abandoned]
        return steps if start <= end else [_backwards(step) for step in reversed(steps)]

    def point(self, tag: str) -> Point:
        """Return the place in the log that `tag` names."""
        timeline = self.timeline
        turns, lines = timeline.current_turns, timeline.lines
        number, dot, part = tag.partition(".")
        unknown = f"There is no checkpoint '{tag}'."
        if number not in map(str, range(len(turns) + 1)):
            raise HooklineError(f"{unknown} The tags go from 0 to {len(turns)}.")
        turn = turns[int(number) - 1] if int(number) else None
        later = (t.position for t in timeline.turns if not turn or t.position > turn.position)
        end = next(later, len(lines))
        if not dot:
            return Point(end if turn else 0, end)
        if not turn or part not in map(str, range(1, len(turn.steps) + 1)):
            raise HooklineError(f"{unknown} See /checkpoint expand {number}.")
        after = timeline.positions[turn.steps[int(part) - 1].id] + 1
        # A call must keep its result, so the conversation goes on up to the next reply.
        replies = (index for index in range(after, end) if isinstance(lines[index].entry, Reply))
        return Point(after, next(replies, end))


def _backwards(step: Snapshot) -> Snapshot:
    files = (
        replace(f, before=f.after, after=f.before, added=f.removed, removed=f.added)
        for f in step.files
    )
    return replace(step, files=tuple(files))


def _local_time(time: str) -> str:
    try:
        return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}"
    except ValueError:
        return ""
