"""Shows the progress that an MCP server reports for a call, and gives the call more time."""

import asyncio
from collections.abc import Callable

from hookline.core.text import one_line

Report = Callable[[str], None]
"""Shows a line of output while a call runs."""

_LONGEST_EXTENSION_SECONDS = 3600


class Progress:
    """The SDK's progress callback for one call. Each report starts the timeout again."""

    def __init__(
        self,
        deadline: asyncio.Timeout,
        seconds: float | None,
        report: Report,
        without_secrets: Callable[[str], str],
    ) -> None:
        self._without_secrets = without_secrets
        self._deadline = deadline
        self._seconds = seconds or 0
        self._report = report
        self._now = asyncio.get_running_loop().time
        self._last_extension = self._now() + _LONGEST_EXTENSION_SECONDS

    async def __call__(self, progress: float, total: float | None, message: str | None) -> None:
        if self._deadline.when() is not None and self._now() < self._last_extension:
            self._deadline.reschedule(self._now() + self._seconds)
        count = f"{progress:.10g}/{total:.10g}" if total else f"{progress:.10g}"
        self._report(
            f"{count} {one_line(self._without_secrets(message or ''), 500)}".rstrip() + "\n"
        )
