"""Runs a spec's tasks. The checkboxes in `tasks.md` are the only state, so any run can resume."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hookline.agent.specs.outcome import failure_of
from hookline.agent.specs.schedule import Wave, ancestors, descendants, is_optional
from hookline.core.errors import HooklineError, ToolError
from hookline.core.events import Emit, Notice, Outcome
from hookline.core.file_writer import FileWriter
from hookline.core.files import locked_folder, short_path
from hookline.core.tool import AnyTool
from hookline.hooks.on_session import SessionHooks
from hookline.kiro.tasks import Task, mark_task, reread
from hookline.tools.session.task_outcome import ReportTaskOutcome

_TASK_PROMPT = """\
Carry out one task of the spec in {folder}/. First read what its other documents say about it.

{task}

Do only this task, and verify it. Leave tasks.md alone. Then call {tool}, with the status \
"failed" if the task is not complete for any reason, and end with a short report. If it failed and \
you cannot make that call, make the report's last line: TASK FAILED: the reason"""
_WAS_INTERRUPTED = "An earlier run of this task was interrupted, so part of it may be done."


class SpecRun:
    """One run of the `tasks.md` at `path`, which gives each task to a subagent."""

    def __init__(
        self,
        path: Path,
        hooks: SessionHooks,
        delegate: Callable[[str, Sequence[AnyTool]], Awaitable[Outcome]],
        emit: Emit,
        writer: FileWriter,
    ) -> None:
        self.done: list[Task] = []
        self.problems: list[str] = []
        self._path = path
        self._hooks = hooks
        self._delegate = delegate
        self._emit = emit
        self._writer = writer

    async def run(self, waves: Sequence[Wave]) -> None:
        """Run the waves in order, and stop after one with a failed task, which others may need."""
        for wave in waves:
            results = await asyncio.gather(*map(self._run_lane, wave), return_exceptions=True)
            for failure in filter(None, results):
                raise failure
            if self.problems:
                return

    async def _run_lane(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            if problem := await self._run_task(task):
                self.problems.append(f"{task.title}: {problem}")
                self._emit(Notice(f"Not done: {task.title}"))
                return
            self.done.append(task)
            self._emit(Notice(f"Done: {task.title}", "info"))

    async def _run_task(self, task: Task) -> str:
        """Run one task with its hooks, and return why it is not done, or an empty string."""
        fields = {"spec_name": str(self._path), "task_name": task.title}
        try:
            hook_output = await self._hooks.before_task(fields)
        except HooklineError as refusal:
            return str(refusal)
        self._emit(Notice(f"Starting: {task.title}", "info"))
        mark_task(self._path, task, "started", self._writer)
        prompt = "\n\n".join((self._prompt_for(task), *hook_output))
        problem = await self._attempt(prompt, ReportTaskOutcome())
        mark_task(self._path, task, "open" if problem else "done", self._writer)
        self._tick_finished_parents(task)
        for instruction in await self._hooks.after_task(fields | {"task_success": not problem}):
            if failure := await self._attempt(instruction):
                self._emit(Notice(f"A PostTaskExec hook's instruction failed: {failure}"))
        return problem

    async def _attempt(self, prompt: str, tool: ReportTaskOutcome | None = None) -> str:
        """Give `prompt` to a subagent, and return why it failed, or an empty string."""
        try:
            outcome = await self._delegate(prompt, [tool] if tool else [])
        except ToolError as error:
            return str(error)
        return failure_of(outcome, tool.reported if tool else None)

    def _prompt_for(self, task: Task) -> str:
        current, tasks = reread(self._path, task)
        lines = [task.title, task.details]
        for parent in ancestors(current, tasks):
            lines.append(f"It is part of: {parent.title}\n{parent.details}")
        prompt = _TASK_PROMPT.format(
            folder=short_path(self._path.parent),
            task="\n".join(lines).strip(),
            tool=ReportTaskOutcome.name,
        )
        return f"{prompt}\n\n{_WAS_INTERRUPTED}" if task.status == "started" else prompt

    def _tick_finished_parents(self, task: Task) -> None:
        """Mark each task above `task` as done if all of its required sub-tasks now are."""
        current, tasks = reread(self._path, task)
        ticked = set()
        for parent in ancestors(current, tasks):
            unfinished = [
                each
                for each in descendants(parent, tasks)
                if each.status != "done" and each.identity not in ticked
            ]
            if all(is_optional(each, tasks) for each in unfinished):
                mark_task(self._path, parent, "done", self._writer)
                ticked.add(parent.identity)


@contextmanager
def one_run_at_a_time(folder: Path) -> Iterator[None]:
    """Lock the spec's folder. Raises `HooklineError` if another process is running the spec."""
    with ExitStack() as lock:
        try:
            lock.enter_context(locked_folder(folder, wait=False))
        except BlockingIOError:
            raise HooklineError(f"Another process is running the spec {folder.name}.") from None
        yield
