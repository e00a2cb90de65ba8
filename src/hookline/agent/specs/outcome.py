"""Decides whether a spec's task is done, from how its subagent ended."""

import re

from hookline.core.events import Outcome
from hookline.core.text import one_line
from hookline.tools.session.task_outcome import TaskOutcome

# The marker counts anywhere in capitals, and in any case where it starts a line or a heading.
_FAILURE_MARKER = re.compile(r"(?<![A-Z])TASK FAILED|^(?:#+ )?[*_]*(?i:task failed)", re.MULTILINE)
_NO_REASON = "The agent gave up."


def failure_of(outcome: Outcome, reported: TaskOutcome | None = None) -> str:
    """Return why the work failed, or an empty string if it is done.

    `reported` is what the agent said through its tool. The text of its answer counts only if it
    made no such call. Whatever it says, work that was cut short or objected to is not done.
    """
    if reported and reported.status == "failed":
        return one_line(reported.reason) or one_line(outcome.answer) or _NO_REASON
    if not reported and (marker := _FAILURE_MARKER.search(outcome.answer)):
        reason = outcome.answer[marker.end() :].strip(" :*_.`")
        return one_line(reason) or _NO_REASON
    if outcome.ended_on_a_refusal:
        return "Its last call was refused."
    return outcome.explanation
