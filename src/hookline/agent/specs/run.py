"""One run of a spec. The boxes in `tasks.md` are its only state, so any run can take it up."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hookline.agent.specs.schedule import Wave, above, beneath
from hookline.core.errors import HooklineError, ToolError
from hookline.core.events import Emit, Notice, Outcome
from hookline.core.files import locked_folder, short_path
from hookline.core.text import one_line
from hookline.hooks.on_session import SessionHooks
from hookline.kiro.tasks import Task, mark_task, reread

_GAVE_UP = re.compile(
    r"\bTASK FAILED\b|^\W*(task )?failed\b(?=[^\n]*\s*\Z)", re.MULTILINE | re.IGNORECASE
)
_BRIEF = """\
Carry out one task of the spec in {folder}/. First read what its other documents say about it.

{task}

Do only this task, and verify it. Leave tasks.md alone. End with a short report. If the task is \
not complete, for any reason, make the report's last line: TASK FAILED: the reason"""
_AGAIN = "An earlier run of this task was interrupted, so part of it may be done."


class SpecRun:
    def __init__(
        self,
        path: Path,
        hooks: SessionHooks,
        delegate: Callable[[str], Awaitable[Outcome]],
        emit: Emit,
    ) -> None:
        self.done: list[Task] = []
        self.problems: list[str] = []
        self._path = path
        self._hooks = hooks
        self._delegate = delegate
        self._emit = emit

    async def run(self, waves: Sequence[Wave]) -> None:
        """It stops after a wave in which a task was not done, since later ones may need that."""
        for wave in waves:
            results = await asyncio.gather(*map(self._lane, wave), return_exceptions=True)
            for failure in filter(None, results):
                raise failure
            if self.problems:
                return

    async def _lane(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            if problem := await self._task(task):
                self.problems.append(f"{task.title}: {problem}")
                self._emit(Notice(f"Not done: {task.title}"))
                return
            self.done.append(task)
            self._emit(Notice(f"Done: {task.title}", "info"))

    async def _task(self, task: Task) -> str:
        """Why it was not done, if it was not."""
        fields = {"spec_name": str(self._path), "task_name": task.title}
        try:
            said = await self._hooks.before_task(fields)
        except HooklineError as refusal:
            return str(refusal)
        self._emit(Notice(f"Starting: {task.title}", "info"))
        mark_task(self._path, task, "started")
        now, tasks = reread(self._path, task)
        parts = (f"It is part of: {t.title}\n{t.details}" for t in above(now, tasks))
        text = "\n".join((task.title, task.details, *parts)).strip()
        brief = _BRIEF.format(folder=short_path(self._path.parent), task=text)
        if task.status == "started":
            brief += f"\n\n{_AGAIN}"
        problem = await self._attempt("\n\n".join((brief, *said)))
        mark_task(self._path, task, "open" if problem else "done")
        self._tick_finished_parents(task)
        for instruction in await self._hooks.after_task(fields | {"task_success": not problem}):
            if trouble := await self._attempt(instruction):
                self._emit(Notice(f"A PostTaskExec hook's instruction failed: {trouble}"))
        return problem

    async def _attempt(self, prompt: str) -> str:
        try:
            outcome = await self._delegate(prompt)
        except ToolError as error:
            return str(error)
        if gave_up := _GAVE_UP.search(outcome.answer):
            return one_line(outcome.answer[gave_up.end() :].strip(" :*")) or "The agent gave up."
        return "Its last call was refused." if outcome.ended_on_a_refusal else outcome.explanation

    def _tick_finished_parents(self, task: Task) -> None:
        now, tasks = reread(self._path, task)
        ticked = set()
        for parent in above(now, tasks):
            rest = (
                t for t in beneath(parent, tasks) if t.status != "done" and t.identity not in ticked
            )
            if all(each.optional or any(t.optional for t in above(each, tasks)) for each in rest):
                mark_task(self._path, parent, "done")
                ticked.add(parent.identity)


@contextmanager
def one_run_at_a_time(folder: Path) -> Iterator[None]:
    with ExitStack() as lock:
        try:
            lock.enter_context(locked_folder(folder, wait=False))
        except BlockingIOError:
            raise HooklineError(f"Another process is running the spec {folder.name}.") from None
        yield
