"""A spec's `tasks.md`: a checklist, and perhaps a graph that says which tasks run together."""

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
from hookline.core.files import short_path, write_atomically
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.nodes import read_source

Status = Literal["open", "queued", "started", "done"]

_STATUSES: dict[str, Status] = {" ": "open", "~": "queued", "-": "started", "x": "done"}
_TASK = re.compile(r"(\s*)[-*+] +\[(.?)\](\\?\*)? +(\S.*)")
_NUMBER = re.compile(r"\**(\d+(?:\.\d+)*[a-z]?)\.?\s")
_FENCED = re.compile(r"^ *```(\w*)[^\n]*\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


class Task(Struct, frozen=True):
    title: str
    number: str | None
    status: Status
    optional: bool
    indent: int
    place: Place
    details: str = ""
    namesakes: int = 0
    """How many earlier tasks have the same title."""

    @property
    def identity(self) -> tuple[str, int]:
        """It holds while the file is being edited, which a line number does not."""
        return self.title, self.namesakes


class TaskList(Struct, frozen=True):
    tasks: list[Task]
    waves: list[list[str]]


def read_tasks(path: Path, findings: Findings) -> TaskList:
    """Raises `ConfigError` if the file cannot be read."""
    text = re.sub("\r\n?", "\n", read_source(path))
    prose = _FENCED.sub(lambda block: "\n" * block[0].count("\n"), text)
    prose = re.sub(r"(?ms)^\s*?<!--.*?(?:-->|\Z)", lambda note: "\n" * note[0].count("\n"), prose)
    tasks = [
        _task(match, Place(path, line), findings)
        for line, content in enumerate(prose.split("\n"), 1)
        if (match := _TASK.match(content))
    ]
    tasks = list(_with_details(tasks, text.split("\n")))
    if not tasks:
        message = "There is no task here that a spec run could find."
        findings.warning("no-tasks", Place(path), message, "Write each as '- [ ] 1. Title'.")
    graph = next((block for block in _FENCED.finditer(text) if '"waves"' in block[2]), None)
    if not graph:
        return TaskList(tasks, [])
    padding = "\n" * text.count("\n", 0, graph.start(2))  # So that its lines are the file's.
    return TaskList(tasks, _waves(padding + graph[2], path, tasks, findings))


def reread(path: Path, task: Task) -> tuple[Task, list[Task]]:
    """It and all the tasks, as the file has them now. Raises `HooklineError` if it is gone."""
    tasks = read_tasks(path, Findings()).tasks
    if not (now := next((each for each in tasks if each.identity == task.identity), None)):
        raise HooklineError(f"'{task.title}' is no longer in {short_path(path)}.")
    return now, tasks


def mark_task(path: Path, task: Task, status: Status) -> None:
    """Change its box, and no other byte. Raises `HooklineError` if the task is gone."""
    now, _ = reread(path, task)
    box = next(box for box, meaning in _STATUSES.items() if meaning == status)
    lines = path.read_bytes().splitlines(keepends=True)
    line = lines[now.place.line - 1].decode()
    lines[now.place.line - 1] = re.sub(r"\[.?\]", f"[{box}]", line, count=1).encode()
    write_atomically(path, b"".join(lines))


def _with_details(tasks: list[Task], lines: list[str]) -> Iterator[Task]:
    seen = Counter[str]()
    for task, following in zip(tasks, [*tasks[1:], None], strict=False):
        below = lines[task.place.line : following.place.line - 1 if following else None]
        own = takewhile(lambda line: not line[:1].strip(), below)
        yield replace(task, details="\n".join(own).strip("\n"), namesakes=seen[task.title])
        seen[task.title] += 1


def _task(match: re.Match[str], place: Place, findings: Findings) -> Task:
    indent, box, star, title = match.groups()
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
