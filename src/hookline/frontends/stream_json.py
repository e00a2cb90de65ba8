"""Reports a headless run in Kiro's JSON Lines format."""

import json
import time

import msgspec

from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError
from hookline.core.events import Compacted, Event, FilesChanged, HookRun, Outcome, ToolFinished
from hookline.core.text import Json
from hookline.frontends.acp.updates import session_update
from hookline.frontends.headless import Headless
from hookline.frontends.output import print_out
from hookline.frontends.signals import SignalError


class StreamJson(Headless):
    """The front end for `--output-format stream-json`, which prints a JSON object a line."""

    needs_a_session = True

    def __init__(self, engine: str) -> None:
        super().__init__()
        self._session_id: str | None = None
        self._refusals: list[Json] = []
        self._changed = FilesChanged(())
        self._started = time.monotonic()
        _write("runStarted", payloadSchema="acp", acpProtocolVersion=1, engine=engine)

    def started(self, conversation: Conversation) -> None:
        self._session_id = conversation.id
        self._started = time.monotonic()

    def show(self, event: Event) -> None:
        if update := session_update(event):
            _write("sessionUpdate", sessionId=self._session_id, update=update)
        elif isinstance(event, HookRun):
            run = {key: value for key, value in msgspec.to_builtins(event).items() if key != "type"}
            _write("hookRun", sessionId=self._session_id, **run)
        elif isinstance(event, Compacted):
            self._session_id = event.session_id
            _write("compacted", **msgspec.to_builtins(event))
        else:
            super().show(event)
        if isinstance(event, FilesChanged):
            self._changed = event
        if isinstance(event, ToolFinished) and (result := event.result).status == "refused":
            refusal = {"toolCallId": result.call_id, "tool": result.name, "reason": result.text}
            self._refusals.append(refusal)

    def finished(self, conversation: Conversation, outcome: Outcome) -> None:
        _write(
            "metadata",
            sessionId=conversation.id,
            contextUsagePercentage=conversation.context_used,
            turnDurationMs=round(1000 * (time.monotonic() - self._started)),
        )
        _write(
            "runFinished",
            sessionId=conversation.id,
            status="success" if outcome.reason == "end_turn" else "stopped",
            stopReason=outcome.reason,
            finalText=outcome.answer,
            finalTextTruncated=outcome.reason != "end_turn" and bool(outcome.answer),
            model=str(conversation.model),
            usage=msgspec.to_builtins(conversation.usage),
            sessionUsage=msgspec.to_builtins(conversation.history.usage),
            refusals=self._refusals,
            changedFiles=[
                {"path": f.path, "status": f.status, "added": f.added, "removed": f.removed}
                for f in self._changed.files
            ],
            notCovered=self._changed.gaps,
        )

    def failed(self, error: HooklineError | SignalError) -> None:
        stage = "prompt" if self._session_id else "engine"
        kind = error.category if isinstance(error, HooklineError) else None
        _write("runError", sessionId=self._session_id, stage=stage, message=str(error), kind=kind)
        super().failed(error)


def _write(kind: str, /, **data: object) -> None:
    # The line is all ASCII, so that no reader splits it at U+2028 and no terminal obeys it.
    print_out(
        json.dumps({"type": kind, "data": data}, separators=(",", ":")).replace("\x7f", "\\u007f")
    )
