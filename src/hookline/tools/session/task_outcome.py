"""Defines the tool with which the agent that works on a spec's task reports how it ended."""

from typing import Literal

from hookline.core.text import Json
from hookline.core.tool import Access, Arguments, Tool, ToolContext, ToolOutput
from hookline.kiro.tool_names import TASK_OUTCOME_TOOL


class TaskOutcome(Arguments, frozen=True):
    """Whether the task is complete, and if it is not, why."""

    status: Literal["done", "failed"]
    reason: str = ""


class ReportTaskOutcome(Tool[TaskOutcome]):
    """Keeps the outcome that the model reports for one task. Each task gets a new instance."""

    name = TASK_OUTCOME_TOOL
    description = "Say whether your task is done or has failed. If it failed, give the reason."
    arguments = TaskOutcome

    def __init__(self) -> None:
        self.reported: TaskOutcome | None = None
        """The latest report, or None if the model has made none."""

    def parse(self, given: Json) -> TaskOutcome:
        """Read the status in any letter case. One that is not understood counts as a failure."""
        status = str(given.get("status")).strip().lower()
        if status not in ("done", "failed"):
            self.reported = TaskOutcome("failed", f"It reported the status '{status}'.")
        return super().parse(given | {"status": status})

    def title(self, args: TaskOutcome) -> str:
        return f"Report the task as {args.status}"

    def touches(self, args: TaskOutcome, context: ToolContext) -> list[Access]:
        """Return no accesses, so that no permission rule can refuse a report or ask about it."""
        return []

    async def run(self, args: TaskOutcome, context: ToolContext) -> ToolOutput:
        self.reported = args
        return ToolOutput("Recorded. End with a short report.")
