"""A goal sends the agent back to work whenever it stops, until it reports success."""

from collections.abc import Awaitable, Callable

from hookline.core.events import Emit, Notice
from hookline.core.messages import Prompt, Text
from hookline.tools.session.goal import CompleteGoal

StopHooks = Callable[[str, int], Awaitable[list[str]]]

INSTRUCTIONS = (
    "The user's message is a goal for this turn. Work until it is met, and check the result. "
    "Only then call the goal tool. If you stop without that call, you are sent back to work. "
    "Once you no longer have that tool, the goal has ended."
)
_REPORT_AGAIN = "Your report on the goal no longer counts. Call the goal tool again once it is met."


class Goal:
    """The user's goal for one turn. A round ends when the agent stops and the Stop hooks agree."""

    def __init__(
        self, text: str, max_rounds: int, is_cancelled: Callable[[], bool], emit: Emit
    ) -> None:
        self.tool = CompleteGoal()
        self.round = 1
        self._text = text
        self._max_rounds = max_rounds
        self._is_cancelled = is_cancelled
        self._emit = emit

    @property
    def is_met(self) -> bool:
        return bool(self.tool.summary)

    def checked_by(self, stop_hooks: StopHooks) -> StopHooks:
        """Wrap the Stop hooks, so that an objection also withdraws the agent's report."""

        async def check(answer: str, continuations: int) -> list[str]:
            reasons = await stop_hooks(answer, continuations)
            if reasons and self.is_met:
                self.tool.summary = ""
                return [*reasons, _REPORT_AGAIN]
            return reasons

        return check

    def next_round(self) -> Prompt | None:
        """Begin another round and return its prompt, or return None if the turn may end."""
        if self.is_met or self.round == self._max_rounds or self._is_cancelled():
            return None
        self.round += 1
        progress = f"round {self.round} of {self._max_rounds}"
        self._emit(Notice(f"The goal is not met yet, so {progress} begins.", "info"))
        text = (
            f"You have not reported the goal as met. This is {progress}. Do what remains, check "
            f"it, and call the goal tool only if all of this holds:\n\n{self._text}"
        )
        return Prompt((Text(text),), source="hookline")
