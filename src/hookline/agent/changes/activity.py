"""Tells the agent's changes from the user's, by when they were made."""

import math
import os
import time
from pathlib import Path

# A file's times come from a clock that lags, and some file systems keep only even seconds.
_CLOCK_LAG = 0.015
_COARSE_CLOCK_LAG = 2.0


class Activity:
    """The periods during which a command, an MCP tool or a hook was running.

    A scan also finds what the user saved while the model was thinking. The time of a file's last
    change, which no program can set, shows that.
    """

    def __init__(self, *periods: tuple[float, float]) -> None:
        self.running = 0
        self._periods = list(periods)

    def enter(self) -> None:
        if not self.running:
            self._periods.append((time.time(), math.inf))
        self.running += 1

    def leave(self) -> None:
        self.running -= 1
        if not self.running:
            self._periods[-1] = self._periods[-1][0], time.time()

    def periods_until(self, moment: float) -> list[tuple[float, float]]:
        """Return the periods. One that is still going on ends at `moment`."""
        return [(start, min(end, moment)) for start, end in self._periods]

    def may_explain(self, path: Path, root: Path, *, has_deletions: bool = False) -> bool:
        """Tell whether `path` may have come to its present state during one of the periods.

        A file keeps its times when its folder is moved, so the folders up to `root` count too. A
        move leaves deleted files behind, or a folder that changed while its entries did not.
        """
        is_nearest = True
        for entry in (path, *path.parents):
            try:
                status = os.lstat(entry)
            except OSError:
                continue
            may_have_moved = has_deletions or status.st_mtime_ns != status.st_ctime_ns
            counts = is_nearest or (may_have_moved and root in entry.parents)
            if counts and self._includes(status.st_ctime):
                return True
            if is_nearest and entry != path and status.st_ctime >= self._periods[0][0]:
                return True  # The folder of a deleted file tells only of its latest change.
            is_nearest = False
        return False

    def _includes(self, moment: float) -> bool:
        lag = _COARSE_CLOCK_LAG if moment.is_integer() else _CLOCK_LAG
        return any(start - lag <= moment <= end for start, end in self._periods)
