"""Defines the tool with which the agent reports that the goal of `/goal` is met."""

from typing import Literal

from hookline.core.errors import ToolError
from hookline.core.tool import Access, Arguments, Tool, ToolContext, ToolOutput


class Completion(Arguments, frozen=True):
    """What was done and how it was checked. Kiro's tool has `command`, with this one value."""

    summary: str
    command: Literal["complete"] = "complete"


class CompleteGoal(Tool[Completion]):
    """Keeps the model's report for one goal. The model can neither set a goal nor change it."""

    name = "goal"
    description = (
        "Report that the user's goal is fully met. In summary, say what you did and how you "
        "checked it."
    )
    arguments = Completion

    def __init__(self) -> None:
        self.summary = ""
        """The model's report, which is empty until the goal is met."""

    def title(self, args: Completion) -> str:
        return "Report the goal as met"

    def touches(self, args: Completion, context: ToolContext) -> list[Access]:
        """Return no accesses, so that no permission rule can refuse a report or ask about it."""
        return []

    async def run(self, args: Completion, context: ToolContext) -> ToolOutput:
        if not args.summary.strip():
            raise ToolError("The summary is empty. Say what you did and how you checked it.")
        self.summary = args.summary.strip()
        return ToolOutput("Recorded. End with a short report.")
