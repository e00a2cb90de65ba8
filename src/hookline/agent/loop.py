"""One turn: ask the model, run its calls, and repeat until it has an answer."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count

from msgspec import Struct

from hookline.agent import text_calls
from hookline.agent.calls.pipeline import ToolPipeline
from hookline.agent.repetition import WARNING, RepetitionDetector
from hookline.agent.transcript import Transcript
from hookline.core.errors import HooklineError
from hookline.core.events import Emit, Notice, Outcome, ReplyFinished
from hookline.core.messages import Prompt, Reply, StopReason, Text, Usage
from hookline.core.money import dollars
from hookline.sessions.records import Spent, TurnEnded

_CUT_OFF = (
    "Your reply reached the output limit, so none of its calls ran. Send them again in smaller "
    "pieces; write a long file with fs_write and then fs_append."
)
_NO_CLOSING_MESSAGE = "Your reply was empty. If the work is finished, say briefly what you did."


class Limits(Struct, frozen=True):
    """The limits at which a turn stops, from `--max-turns`, `--max-tokens` and `--max-cost`."""

    max_turns: int | None = None
    """The most model requests that one prompt may take."""
    max_tokens: int | None = None
    """The most input and output tokens that the whole run may use."""
    max_cost: float | None = None
    """The most dollars that the whole run may cost."""


class _LimitReachedError(Exception):
    """Ends a turn between two attempts at one reply."""

    def __init__(self, ending: tuple[StopReason, str]) -> None:
        self.ending = ending


class Turn:
    """The agent loop for one prompt. Retries, storage and compaction happen outside it."""

    def __init__(
        self,
        ask_model: Callable[[], Awaitable[Reply]],
        pipeline: ToolPipeline,
        stop_hooks: Callable[[str, int], Awaitable[list[str]]],
        next_round: Callable[[], Prompt | None],
        steering: Callable[[], Awaitable[list[Prompt]]],
        has_message: Callable[[], bool],
        transcript: Transcript,
        limits: Limits,
        emit: Emit,
    ) -> None:
        self._ask_model = ask_model
        self._pipeline = pipeline
        self._stop_hooks = stop_hooks
        self._next_round = next_round
        self._steering = steering
        self._has_message = has_message
        self._continuations = 0
        self._transcript = transcript
        self._limits = limits
        self._emit = emit
        self._repetition = RepetitionDetector()
        self._answer = ""
        self._was_refused = False
        self._asked_for_closing_message = False
        self._corrected_text_call = False

    async def run(self, prompt: Prompt) -> Outcome:
        """Work on `prompt` until the model has an answer or a limit is reached.

        Raises `HooklineError`. However the turn ends, the transcript can be continued.
        """
        self._transcript.add(prompt)
        before = self._transcript.usage
        try:
            reason, explanation = await self._work()
        except _LimitReachedError as limit:
            reason, explanation = limit.ending
        except (asyncio.CancelledError, HooklineError) as error:
            with suppress(HooklineError):
                failed = isinstance(error, HooklineError)
                self._transcript.add(TurnEnded("error" if failed else "cancelled"))
            raise
        self._transcript.add(TurnEnded(reason))
        return Outcome(
            reason, self._answer, self._transcript.usage - before, explanation, self._was_refused
        )

    def count_discarded(self, usage: Usage) -> None:
        """Count a reply that was billed but is of no use, and end the turn if it passed a limit."""
        self._transcript.add(Spent(usage))
        if ending := self._over_limit(requests=0):
            raise _LimitReachedError(ending)

    async def _work(self) -> tuple[StopReason, str]:
        """Run the loop. The user's turn ends only when its changes to files are in the log."""
        try:
            return await self._loop()
        finally:
            if self._transcript is self._transcript.top:
                await self._pipeline.environment.changes.finish()

    async def _loop(self) -> tuple[StopReason, str]:
        for requests in count():
            if ending := self._over_limit(requests):
                return ending
            reply = await self._ask_model()
            self._transcript.add(reply)
            self._emit(ReplyFinished(reply))
            self._answer = "" if reply.calls else reply.text

            if reply.stop == "refused":
                self._pipeline.skip(
                    reply.calls, "The reply ended in a refusal, so this did not run."
                )
                return "refusal", "The model refused to go on."
            if reply.stop == "cut_off" and not reply.calls:
                return "max_tokens", "The reply reached the model's limit; see maxOutputTokens."
            if reply.stop == "end" and not reply.calls:
                if not reply.text.strip() and self._ask_for_closing_message(requests + 1):
                    continue
                if not self._correct_text_call(reply) and await self._may_stop():
                    break
                continue

            if reply.stop == "cut_off":
                results = self._pipeline.skip(reply.calls, _CUT_OFF)
            else:
                results = await self._pipeline.run(reply.calls, self._has_message)
            self._was_refused = bool(results) and results[-1].status == "refused"
            match self._repetition.observe(reply.calls, results):
                case "stop":
                    return "repeating", "Stopped: the model kept repeating the same calls."
                case "warn":
                    self._transcript.add(Prompt((Text(WARNING),), source="hookline"))
            await self._take_steering()
        return "end_turn", ""

    async def _take_steering(self) -> None:
        for prompt in await self._steering():
            self._transcript.add(prompt)
            self._repetition = RepetitionDetector()  # The user may have asked for it again.

    def _correct_text_call(self, reply: Reply) -> bool:
        """Answer the turn's first call that was left as text, and tell whether this was it."""
        names = self._pipeline.tool_names
        if self._corrected_text_call or not text_calls.has_text_call(reply, names):
            return False
        self._corrected_text_call = True
        self._emit(Notice(text_calls.advice(reply)))
        self._transcript.add(Prompt((Text(text_calls.CORRECTION),), source="hookline"))
        return True

    def _ask_for_closing_message(self, requests: int) -> bool:
        """Ask for a last word after an empty reply, once in a turn, and tell whether it did."""
        if self._asked_for_closing_message or self._over_limit(requests):
            self._emit(Notice("The model finished without a closing message.", "info"))
            return False
        self._asked_for_closing_message = True
        self._emit(Notice("The reply was empty, so a closing message is asked for.", "info"))
        self._transcript.add(Prompt((Text(_NO_CLOSING_MESSAGE),), source="hookline"))
        return True

    async def _may_stop(self) -> bool:
        """Run the Stop hooks, and tell whether they and the user's goal let the turn end."""
        if reasons := await self._stop_hooks(self._answer, self._continuations):
            self._continuations += 1
            self._emit(Notice("A Stop hook sends the agent back to work.", "info"))
            self._transcript.add(Prompt(tuple(map(Text, reasons)), source="hook"))
        elif prompt := self._next_round():
            self._continuations = 0  # The hooks may object to each round as they would to a turn.
            self._transcript.add(prompt)
        else:
            return True
        await self._take_steering()
        return False

    def _over_limit(self, requests: int) -> tuple[StopReason, str] | None:
        turns, tokens = self._limits.max_turns, self._limits.max_tokens
        if turns is not None and requests >= turns:
            return "max_turn_requests", f"Stopped at the limit of --max-turns {turns}."
        if tokens is not None and (used := self._transcript.top.usage.total) >= tokens:
            return "max_tokens", f"Stopped after {used:,} tokens, at --max-tokens {tokens}."
        budget, cost = self._limits.max_cost, self._transcript.top.usage.cost_usd
        if budget is not None and cost is not None and cost >= budget:
            return "max_tokens", f"Stopped after {dollars(cost)}, at --max-cost {budget:g}."
        return None
