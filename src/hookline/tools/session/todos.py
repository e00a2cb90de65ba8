"""The tool with which the model keeps its task list."""

from collections.abc import Callable
from typing import Annotated

from msgspec import Meta

from hookline.core.messages import Todo
from hookline.core.tool import Access, Arguments, Tool, ToolContext, ToolOutput


class TodoArguments(Arguments, frozen=True):
    """The arguments of `todo_list`."""

    tasks: Annotated[tuple[Todo, ...], Meta(max_length=50)]


class TodoList(Tool[TodoArguments]):
    """Replaces the session's task list with the one that the model gives."""

    name = "todo_list"
    description = "Keep a task list for long work. Each call replaces it."
    arguments = TodoArguments

    def __init__(self, save: Callable[[tuple[Todo, ...]], None]) -> None:
        self._save = save

    def title(self, args: TodoArguments) -> str:
        return "Update the task list"

    def touches(self, args: TodoArguments, context: ToolContext) -> list[Access]:
        return [Access("context", self.name, needs_allow=False)]

    async def run(self, args: TodoArguments, context: ToolContext) -> ToolOutput:
        self._save(args.tasks)
        done = sum(task.status == "completed" for task in args.tasks)
        return ToolOutput(f"{done} of {len(args.tasks)} tasks are completed.")
