"""Implements `/goal`."""

import re

from msgspec.structs import replace

from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError
from hookline.core.events import Notice, Outcome
from hookline.core.messages import Text
from hookline.core.text import plural

_DEFAULT_ROUNDS = 5
_MAX_ROUNDS = 50
_MAX_OPTION = re.compile(r"\A--max(?:[=\s]\s*(\S*)|\Z)|\s--max[=\s]\s*(\S+)\Z")
_USAGE = "/goal [--max N] TEXT keeps the agent working until it reports that TEXT is met."


async def goal_command(conversation: Conversation, arguments: str) -> Outcome | str:
    from hookline.conversation.goal import INSTRUCTIONS, Goal

    if arguments.lower() == "clear":
        return "No goal is set now. Files stay as they are."
    if not arguments:
        return f"No goal is set. {_USAGE}"

    def is_cancelled() -> bool:
        queued = conversation.steering.queued()
        return any(message.lower().split() == ["/goal", "clear"] for message in queued)

    text, max_rounds = _parse(arguments)
    goal = Goal(text, max_rounds, is_cancelled, conversation.frontend.show)
    outcome = await conversation.send(text, attached=[Text(INSTRUCTIONS)], goal=goal)
    if outcome.reason != "end_turn":
        return outcome
    rounds = plural(goal.round, "round")
    if goal.is_met:
        report = f"The agent reports the goal as met, after {rounds}: {goal.tool.summary}"
        conversation.frontend.show(Notice(report, "info"))
        return outcome
    if is_cancelled():
        return replace(outcome, explanation=f"The goal was cancelled after {rounds}.")
    explanation = f"The goal is not met after {rounds}. /goal --max N TEXT allows more."
    return replace(outcome, reason="max_turn_requests", explanation=explanation)


def _parse(arguments: str) -> tuple[str, int]:
    """Return the goal and its most rounds. `--max` may stand before the text or after it."""
    if not (option := _MAX_OPTION.search(arguments)):
        return arguments, _DEFAULT_ROUNDS
    if (rounds := option[1] or option[2]) not in map(str, range(1, _MAX_ROUNDS + 1)):
        raise HooklineError(f"--max takes a number of rounds from 1 to {_MAX_ROUNDS}.")
    if not (text := _MAX_OPTION.sub("", arguments, count=1).strip()):
        raise HooklineError(f"Say what the goal is. {_USAGE}")
    return text, int(rounds)
