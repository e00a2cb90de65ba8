"""Shows an editor the output of tool calls that are still running."""

import asyncio
from collections.abc import Callable

from hookline.core.events import Event, ToolFinished, ToolProgress, ToolStarted
from hookline.core.text import Json, well_formed
from hookline.frontends.acp.updates import call_update, text_content

_INTERVAL_SECONDS = 0.1
_MOST_CHARACTERS = 4000


class LiveOutput:
    """Sends the end of each running call's output.

    An update replaces all of a call's content, so output that comes quickly is sent at intervals.
    """

    def __init__(self, send: Callable[[Json], None]) -> None:
        self._send = send
        self._tails: dict[str, str] = {}
        """The end of the output of each running call, by its id."""
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def follow(self, event: Event) -> None:
        match event:
            case ToolStarted(call_id):
                self._tails[call_id] = ""
            case ToolProgress(call_id, text, tail) if call_id in self._tails:
                self._tails[call_id] = (tail or self._tails[call_id] + text)[-_MOST_CHARACTERS:]
                if call_id not in self._timers:
                    later = asyncio.get_running_loop().call_later
                    self._timers[call_id] = later(_INTERVAL_SECONDS, self._send_tail, call_id)
            case ToolFinished(result):
                self._tails.pop(result.call_id, None)
                if timer := self._timers.pop(result.call_id, None):
                    timer.cancel()

    def _send_tail(self, call_id: str) -> None:
        del self._timers[call_id]
        content = [text_content(well_formed(self._tails[call_id]))]
        self._send(call_update(call_id, "in_progress") | {"content": content})
