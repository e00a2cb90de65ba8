"""Reads and updates a spec's `tasks.md`: a checklist with an optional graph of parallel tasks."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from hookline.core.diagnostics import ConfigError, Findings, Place
from hookline.core.errors import HooklineError
from hookline.core.file_writer import FileWriter
from hookline.core.files import short_path
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.nodes import read_source

Status = Literal["open", "queued", "started", "done"]

_STATUSES: dict[str, Status] = {" ": "open", "~": "queued", "-": "started", "x": "done"}
_TASK = re.compile(r"(\s*)[-*+]\s+\[(.?)\](\\?\*)?\s+(\S.*)")
_NUMBER = re.compile(r"\**(\d+(?:\.\d+)*[a-z]?)\.?\s")
_FENCED = re.compile(r"^ *```(\w*)[^\n]*\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


class Task(Struct, frozen=True):
    """One checkbox in `tasks.md`, with the text that is indented beneath it."""

    title: str
    number: str | None
    status: Status
    optional: bool
    indent: int
    place: Place
    details: str = ""
    occurrence: int = 0
    """How many earlier tasks have the same title."""

    @property
    def identity(self) -> tuple[str, int]:
        """Return a key that, unlike a line number, stays the same while the file is edited."""
        return self.title, self.occurrence


class TaskList(Struct, frozen=True):
    """The tasks of a spec, and the waves: groups of task numbers that may run together."""

    tasks: list[Task]
    waves: list[list[str]]


def read_tasks(path: Path, findings: Findings) -> TaskList:
    """Read the tasks and waves of a `tasks.md`. Raises `ConfigError` if it cannot be read."""
    text = re.sub("\r\n?", "\n", read_source(path))
    prose = _FENCED.sub(lambda block: "\n" * block[0].count("\n"), text)
    prose = re.sub(r"(?ms)^\s*?<!--.*?(?:-->|\Z)", lambda note: "\n" * note[0].count("\n"), prose)
    tasks = []
    for number, line in enumerate(prose.split("\n"), 1):
        if match := _TASK.match(line):
            tasks.append(_task(match, Place(path, number), findings))
    tasks = list(_with_details(tasks, text.split("\n")))
    if not tasks:
        message = "There is no task here that a spec run could find."
        findings.warning("no-tasks", Place(path), message, "Write each as '- [ ] 1. Title'.")
    graph = next((block for block in _FENCED.finditer(text) if '"waves"' in block[2]), None)
    if not graph:
        return TaskList(tasks, [])
    padding = "\n" * text.count("\n", 0, graph.start(2))  # This keeps the file's line numbers.
    return TaskList(tasks, _waves(padding + graph[2], path, tasks, findings))


def reread(path: Path, task: Task) -> tuple[Task, list[Task]]:
    """Read the file again, and return the current version of `task` and all the tasks.

    Raises `HooklineError` if the task is no longer there.
    """
    tasks = read_tasks(path, Findings()).tasks
    for current in tasks:
        if current.identity == task.identity:
            return current, tasks
    raise HooklineError(f"'{task.title}' is no longer in {short_path(path)}.")


def mark_task(path: Path, task: Task, status: Status, writer: FileWriter) -> None:
    """Set the task's checkbox and change nothing else. Raises `HooklineError` if it cannot."""
    now, _ = reread(path, task)
    box = next(box for box, meaning in _STATUSES.items() if meaning == status)
    lines = path.read_bytes().splitlines(keepends=True)
    line = lines[now.place.line - 1].decode()
    lines[now.place.line - 1] = re.sub(r"\[.?\]", f"[{box}]", line, count=1).encode()
    try:
        writer.write(path, b"".join(lines))
    except OSError as error:
        raise HooklineError(f"Cannot write {short_path(path)}: {error.strerror}.") from None


def _with_details(tasks: list[Task], lines: list[str]) -> Iterator[Task]:
    seen = Counter[str]()
    for task, following in zip(tasks, [*tasks[1:], None], strict=False):
        below = lines[task.place.line : following.place.line - 1 if following else None]
        own = takewhile(lambda line: not line[:1].strip(), below)
        yield replace(task, details="\n".join(own).strip("\n"), occurrence=seen[task.title])
        seen[task.title] += 1


def _task(match: re.Match[str], place: Place, findings: Findings) -> Task:
    indent, box, star, title = match.groups()
    box = " " if box.isspace() else box  # Pasted text may have a no-break space.
    if box.lower() not in _STATUSES:
        message = f"The box '[{box}]' is read as not started."
        findings.warning("task-box", place, message, "Write [ ], [~], [-] or [x].")
    number = _NUMBER.match(title)
    status = _STATUSES.get(box.lower(), "open")
    return Task(
        title.strip(), number[1] if number else None, status, bool(star), len(indent), place
    )


def _waves(source: str, path: Path, tasks: list[Task], findings: Findings) -> list[list[str]]:
    try:
        graph = parse_json(source, path, Findings())
    except ConfigError as error:
        for problem in error.diagnostics:
            findings.warning(problem.code, problem.place, problem.message, problem.fix)
        return []
    numbers, waves = {task.number for task in tasks}, []
    for wave in graph.members.get("waves", graph).items:
        entries = wave.members.get("tasks", wave).items
        waves.append([str(entry.value) for entry in entries])
        for entry in entries:
            if str(entry.value) not in numbers:
                message = f"This wave names task {entry.value}, which is not in the list."
                findings.warning("unknown-task", entry.place, message, "Correct the number.")
    return waves
