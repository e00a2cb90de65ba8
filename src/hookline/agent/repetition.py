"""Notices a model that is going round in circles."""

from collections import deque
from collections.abc import Sequence
from typing import Literal

from hookline.core.messages import ToolCall, ToolResult

Verdict = Literal["fine", "warn", "stop"]

WARNING = (
    "You are repeating the same calls without progress. Change your approach, or tell the user "
    "what is in the way. If you go on repeating them, you will be stopped."
)

_LONGEST_CYCLE = 3
_SAME_RESULTS = (3, 5)
"""How many rounds of a cycle with the same results bring a warning, and how many a stop."""
_ANY_RESULTS = (10, 20)
"""The rounds that bring a warning and a stop if results differ. Polling is fine for a while."""


class RepetitionDetector:
    """Counts how often the latest steps of a turn have repeated a short cycle."""

    def __init__(self) -> None:
        self._calls: deque[int] = deque(maxlen=_LONGEST_CYCLE * _ANY_RESULTS[1])
        self._outcomes: deque[int] = deque(maxlen=_LONGEST_CYCLE * _SAME_RESULTS[1])

    def observe(self, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> Verdict:
        """Record one step, and say whether to go on, warn the model or stop."""
        # Calls that cannot run are alike however their arguments differ.
        step = tuple(
            (call.name, "" if result.status in ("invalid", "not_run") else call.arguments)
            for call, result in zip(calls, results, strict=True)
            if not result.follows_a_job
        )
        if len(step) < len(calls):
            self._outcomes.clear()  # Time has passed, so the same result is no surprise.
            if not step:
                return "fine"
        self._calls.append(hash(step))
        self._outcomes.append(hash((step, *(result.text for result in results))))
        counts = (
            (_rounds(list(self._outcomes)), *_SAME_RESULTS),
            (_rounds(list(self._calls)), *_ANY_RESULTS),
        )
        if any(rounds >= stop_at for rounds, _, stop_at in counts):
            return "stop"
        return "warn" if any(rounds == warn_at for rounds, warn_at, _ in counts) else "fine"


def _rounds(steps: list[int]) -> int:
    """Return how many times in a row the latest steps have gone through one cycle."""
    most = 1
    for length in range(1, _LONGEST_CYCLE + 1):
        run = length
        while run < len(steps) and steps[-1 - run] == steps[-1 - run + length]:
            run += 1
        most = max(most, run // length)
    return most
