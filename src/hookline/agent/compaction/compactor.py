"""Decides when to compact, and does it. The history changes only in the last step."""

import uuid
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from hookline.agent.compaction.meter import ContextMeter
from hookline.agent.context.context import Context
from hookline.agent.transcript import Transcript
from hookline.core.errors import HooklineError
from hookline.core.events import Compacted, Emit, Event, Notice, ReasoningDelta, TextDelta
from hookline.core.messages import Message, Prompt, Reply, Text
from hookline.core.sizes import message_tokens, shortened
from hookline.hooks.on_session import SessionHooks
from hookline.kiro.settings.files import Settings
from hookline.models.client import ModelClient
from hookline.models.failures import ModelError
from hookline.models.wire import Request
from hookline.sessions.records import Cause, Checkpoint, Overflowed, Spent, Withdrawn

if TYPE_CHECKING:
    from hookline.agent.compaction.plan import Plan

_ASSUMED_WINDOW = 128_000
_TIGHT_PERCENT = 80
_PERCENT_BETWEEN_ATTEMPTS = 5
_MIN_GAIN = 0.02
_FRAMING_TOKENS = 200
_SHORT_SUMMARY_TOKENS = 600


class NothingToGainError(HooklineError):
    """Compaction would not make the context any smaller."""


class CompactionParts(Struct, frozen=True):
    """The parts of a conversation that compaction works with."""

    transcript: Transcript
    meter: ContextMeter
    context: Context
    hooks: SessionHooks
    client: ModelClient
    record: Callable[[Checkpoint], None]
    """Writes the checkpoint to this session's log, or to a fork of the session."""


class Compactor:
    """Compacts one conversation: on request, at the threshold, or after an overflow."""

    def __init__(self, parts: CompactionParts, settings: Settings, emit: Emit) -> None:
        self._parts = parts
        self._transcript = parts.transcript
        self._meter = parts.meter
        self._settings = settings
        self._emit = emit
        self._retry_at_percent = 0.0
        """The percentage of the window that must be in use before compaction is tried again."""

    async def within_the_window(self, ask: Callable[[], Awaitable[Reply]]) -> Reply:
        """Return the reply of `ask`, compacting first if that is due and after each overflow."""
        if not self._settings.disable_auto_compaction:
            await self._compact_if_due()
        while True:
            try:
                return await ask()
            except ModelError as error:
                if error.kind != "overflow":
                    raise
                await self._after_overflow(error)

    async def compact(self, cause: Cause, instructions: str = "") -> None:
        """Replace the older messages with a summary, which `instructions` can guide.

        Raises `HooklineError` if that fails, and then the history is unchanged.
        """
        transcript, history = self._transcript, self._transcript.history
        before, scale = self._meter.used(history), self._meter.scale(history)
        window = int((self._meter.window or _ASSUMED_WINDOW) / scale)
        if history.has_overflowed:
            # Whatever the settings say, the real window is smaller than what was just sent.
            window = min(window, int(0.9 * (self._meter.fixed + history.tokens)))
        planned = self._plan(cause, window)
        fields = {
            "compaction_id": str(uuid.uuid4()),
            "reason": cause,
            "message_count": len(planned.head),
            "transcript_path": str(transcript.log.path),
        }
        hook_output = await self._parts.hooks.before_compaction(fields)
        guidance = (
            f"{instructions}\n{shortened(' '.join(hook_output), planned.summary_length)}".strip()
        )
        planned = planned.with_summary(await self._summary(planned, window, guidance))
        self._require_gain(planned, cause)
        # Both figures must be on one scale, also if the server counts fewer tokens than estimated.
        scale = min(scale, before / (self._meter.fixed + history.tokens))
        state = history.agent, history.model, history.usage
        original, summary = transcript.log.id, planned.memory.summary
        self._parts.record(
            Checkpoint(cause, *state, planned.memory, planned.tail, history.seen_files)
        )
        self._parts.context.recall(transcript.history.context)
        after, now = round(scale * self._meter.used(transcript.history)), transcript.log.id
        self._emit(
            Compacted(cause, before, after, summary, now, original if now != original else None)
        )
        hook_output = hook_output + await self._parts.hooks.after_compaction(
            fields | {"summary": summary}
        )
        if hook_output:
            text = shortened("\n\n".join(hook_output), planned.summary_length)
            transcript.add(Prompt((Text(text),), source="hook"))

    async def short_summary(self, messages: Sequence[Message], guidance: str) -> str:
        """Return a summary of `messages`, and leave the history as it is."""
        from hookline.agent.compaction.summariser import Summariser

        window = self._meter.window or _ASSUMED_WINDOW
        length = min(_SHORT_SUMMARY_TOKENS, window // 10)
        summariser = Summariser(
            self._ask, self._emit, window=window, length=length, guidance=guidance
        )
        return await summariser.summarise("", messages, activity="Summarising")

    async def _compact_if_due(self) -> None:
        """Compact if the context has reached the threshold. A failure is only reported."""
        percent = self._meter.percent(self._transcript.history)
        if percent is None or percent < self._settings.compaction_threshold:
            self._retry_at_percent = 0
            return
        if percent < self._retry_at_percent or self._prompt_cannot_fit():
            return
        try:
            await self.compact("threshold")
        except NothingToGainError as error:
            if percent < _TIGHT_PERCENT:
                return  # A low threshold is met before there is anything to summarise.
            self._emit(Notice(str(error)))
        except HooklineError as error:
            self._emit(Notice(str(error)))
        now = self._meter.percent(self._transcript.history) or 0
        self._retry_at_percent = now + _PERCENT_BETWEEN_ATTEMPTS

    async def _after_overflow(self, overflow: ModelError) -> None:
        """Compact after the provider has refused the context as too long.

        If that makes no room, withdraw the unanswered prompt and raise `HooklineError`.
        """
        self._transcript.add(Overflowed())
        why = "Use /compact, or unset chat.disableAutoCompaction."
        if self._prompt_cannot_fit():
            why = str(self._nothing_to_gain())
        elif not self._settings.disable_auto_compaction:
            try:
                return await self.compact("overflow")
            except NothingToGainError as error:
                why = str(error)
            except HooklineError as error:
                raise HooklineError(
                    f"{overflow} {error}", category=error.category or "overflow"
                ) from None
        if self._transcript.history.unanswered is not None:
            self._transcript.add(Withdrawn())
            self._parts.context.recall(self._transcript.history.context)
            self._emit(Notice("The message does not fit, so it was withdrawn."))
        raise HooklineError(f"{overflow} {why}", category="overflow")

    def _prompt_cannot_fit(self) -> bool:
        """Tell whether the unanswered prompt alone is too long, so that no summary would help."""
        history, window = self._transcript.history, self._meter.window
        if history.unanswered is None or not window:
            return False
        return self._meter.fixed + message_tokens(history.messages[history.unanswered]) > window

    def _plan(self, cause: Cause, window: int) -> "Plan":
        """Return the plan that keeps the most yet gains room, or raise `NothingToGainError`."""
        from hookline.agent.compaction.plan import plan
        from hookline.agent.compaction.tail import Retention

        history, settings = self._transcript.history, self._settings
        share = window * settings.kept_percent / 100 if self._meter.window else 0
        retentions = [Retention(settings.kept_pairs, share)]
        if history.has_overflowed or (self._meter.percent(history) or 0) >= _TIGHT_PERCENT:
            retentions += (Retention(1, 0), Retention(0, 0))  # Our estimate may miss something.
        for keep in retentions:
            planned = plan(
                history, keep, window, self._meter.fixed, self._parts.context.instructions_in
            )
            has_work = any(isinstance(message, Reply) for message in planned.head)
            with suppress(NothingToGainError):
                if has_work or planned.tokens < (1 - _MIN_GAIN) * history.tokens:
                    self._require_gain(planned, cause)
                    return planned
        if cause == "manual" and len(retentions) == 1:
            raise NothingToGainError(
                "There is nothing to compact yet: the latest messages are always kept as they are."
            )
        raise self._nothing_to_gain()

    def _require_gain(self, planned: "Plan", cause: Cause) -> None:
        """Raise `NothingToGainError` unless carrying out `planned` is worthwhile."""
        history = self._transcript.history
        after = (self._meter.fixed + planned.tokens) * self._meter.scale(history)
        before = max(self._meter.used(history), self._meter.fixed + history.tokens)
        if cause == "manual" and after > before + _FRAMING_TOKENS:
            raise NothingToGainError("The summary is longer than what it would replace.")
        if cause != "manual" and after > (1 - _MIN_GAIN) * before:
            raise self._nothing_to_gain()

    def _nothing_to_gain(self) -> NothingToGainError:
        return NothingToGainError(
            "Compaction cannot make room. This fills the window:\n"
            f"{self._meter.breakdown(self._transcript.history)}\n"
            "See /context to leave files out, or choose a model with a larger window."
        )

    async def _summary(self, planned: "Plan", window: int, guidance: str) -> str:
        from hookline.agent.compaction.summariser import Summariser

        summariser = Summariser(
            self._ask, self._emit, window=window, length=planned.summary_length, guidance=guidance
        )
        try:
            return await summariser.summarise(planned.memory.summary, planned.head)
        except HooklineError as error:
            raise HooklineError(
                f"Compaction failed, and the history is unchanged. {error}", category=error.category
            ) from None

    async def _ask(self, text: str) -> Reply:
        """Send the summariser's request, without showing the reply as it streams."""
        from hookline.agent.compaction.summariser import SYSTEM

        def emit_unless_delta(event: Event) -> None:
            if not isinstance(event, TextDelta | ReasoningDelta):
                self._emit(event)

        request = Request(SYSTEM, [Prompt((Text(text),))], (), self._transcript.log.id)
        reply = await self._parts.client.reply(
            request, emit_unless_delta, lambda usage: self._transcript.add(Spent(usage))
        )
        self._transcript.add(Spent(reply.usage))
        return reply
