"""Which tasks of a list are still to do, and in what order."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import islice, takewhile

from hookline.core.errors import HooklineError
from hookline.kiro.tasks import Task, TaskList

Wave = list[list[Task]]
"""Lanes that run beside each other. The tasks of one lane run in turn."""


def beneath(task: Task, tasks: Sequence[Task]) -> list[Task]:
    following = islice(tasks, _position(task, tasks) + 1, None)
    return list(takewhile(lambda other: other.indent > task.indent, following))


def above(task: Task, tasks: Sequence[Task]) -> list[Task]:
    """The nearest first."""
    line = [task]
    for position in reversed(range(_position(task, tasks))):
        if not line[-1].indent:
            break
        if tasks[position].indent < line[-1].indent:
            line.append(tasks[position])
    return line[1:]


def _position(task: Task, tasks: Sequence[Task]) -> int:
    return bisect_left(tasks, task.place.line, key=lambda each: each.place.line)


def waves_of(listed: TaskList, numbers: Sequence[str], *, optional: bool) -> list[Wave]:
    """One that the graph does not name, such as a checkpoint, waits for all that stand above it."""
    tasks = listed.tasks
    if unknown := [number for number in numbers if number not in {t.number for t in tasks}]:
        raise HooklineError(f"There is no task {unknown[0]}.")
    waiting = []
    for task in tasks:
        if any(task.optional or not each.optional for each in beneath(task, tasks)):
            continue  # Its sub-tasks are its work.
        line = [task, *above(task, tasks)]
        is_named = any(each.number in numbers for each in line)
        is_required = optional or task.number in numbers or not any(t.optional for t in line)
        if is_required and (is_named or not numbers) and all(t.status != "done" for t in line):
            waiting.append((task, {each.number for each in line}))
    named = {number for wave in listed.waves for number in wave}
    waves = []
    for wave in listed.waves:
        lanes = []
        for number in wave:
            # A task that has a wave of its own does not run with its parent.
            own = (t for t, line in waiting if number in line)
            lanes.append([t for t in own if t.number == number or t.number not in named])
            waiting = [(task, line) for task, line in waiting if task not in lanes[-1]]
        waves.append(list(filter(None, lanes)))
    for task, _ in waiting:
        earlier = (
            n
            for n, wave in enumerate(waves)
            if any(lane[0].place.line < task.place.line for lane in wave)
        )
        waves.insert(max(earlier, default=-1) + 1, [[task]])
    return list(filter(None, waves))
