"""Decides which tasks of a spec are still to do, and in what order."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import islice, takewhile

from hookline.core.errors import HooklineError
from hookline.kiro.tasks import Task, TaskList

Wave = list[list[Task]]
"""A wave is a list of lanes that run in parallel. The tasks of one lane run in order."""


def descendants(task: Task, tasks: Sequence[Task]) -> list[Task]:
    """Return the sub-tasks of `task`, at every depth."""
    following = islice(tasks, _position(task, tasks) + 1, None)
    return list(takewhile(lambda other: other.indent > task.indent, following))


def ancestors(task: Task, tasks: Sequence[Task]) -> list[Task]:
    """Return the tasks that `task` is part of, the nearest first."""
    lineage = [task]
    for position in reversed(range(_position(task, tasks))):
        if not lineage[-1].indent:
            break
        if tasks[position].indent < lineage[-1].indent:
            lineage.append(tasks[position])
    return lineage[1:]


def _position(task: Task, tasks: Sequence[Task]) -> int:
    return bisect_left(tasks, task.place.line, key=lambda each: each.place.line)


def is_optional(task: Task, tasks: Sequence[Task]) -> bool:
    """Tell whether `task`, or any task that it is part of, is marked as optional."""
    return task.optional or any(parent.optional for parent in ancestors(task, tasks))


def waves_of(listed: TaskList, numbers: Sequence[str], *, optional: bool) -> list[Wave]:
    """Return the tasks that are due as waves. With `numbers`, only those tasks are due.

    A task that the file's waves do not name, such as a checkpoint, runs alone after all the tasks
    that stand above it. Raises `HooklineError` if a number names no task.
    """
    known = {task.number for task in listed.tasks}
    if unknown := [number for number in numbers if number not in known]:
        raise HooklineError(f"There is no task {unknown[0]}.")
    waiting = _due_tasks(listed.tasks, numbers, optional)
    named = {number for wave in listed.waves for number in wave}
    waves = []
    for wave in listed.waves:
        lanes = []
        for number in wave:
            # A task that has a wave of its own does not run with its parent.
            covered = (task for task, lineage in waiting if number in lineage)
            lane = [task for task in covered if task.number == number or task.number not in named]
            waiting = [(task, lineage) for task, lineage in waiting if task not in lane]
            if lane:
                lanes.append(lane)
        waves.append(lanes)
    for task, _ in waiting:
        position = 0
        for index, lanes in enumerate(waves):
            if any(lane[0].place.line < task.place.line for lane in lanes):
                position = index + 1
        waves.insert(position, [[task]])
    return list(filter(None, waves))


def _due_tasks(
    tasks: Sequence[Task], numbers: Sequence[str], optional: bool
) -> list[tuple[Task, set[str | None]]]:
    """Return each task that has to run, with its own number and those of its ancestors."""
    due = []
    for task in tasks:
        if any(task.optional or not each.optional for each in descendants(task, tasks)):
            continue  # The work of this task is done by its sub-tasks.
        lineage = [task, *ancestors(task, tasks)]
        is_selected = not numbers or any(each.number in numbers for each in lineage)
        is_required = optional or task.number in numbers or not is_optional(task, tasks)
        is_open = all(each.status != "done" for each in lineage)
        if is_selected and is_required and is_open:
            due.append((task, {each.number for each in lineage}))
    return due
