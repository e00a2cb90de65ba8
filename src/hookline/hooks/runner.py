"""Runs a hook's command without hanging, whatever it does with its pipes, children or signals."""

import asyncio
import math
import re
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from hookline.core.diagnostics import Place
from hookline.core.events import HookRun
from hookline.core.process import Child
from hookline.core.secrets import Secrets
from hookline.core.text import Json, encode_json
from hookline.kiro.hooks.reader import Hook

MAX_OUTPUT_BYTES = 2**20
"""The most that is read from each of a hook's streams. What the model sees is cut shorter."""

_RUNS_REMEMBERED = 200
_LONGEST_WAIT_SECONDS = 10**7
_SECONDS_FOR_LATE_OUTPUT = 0.25
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f]")
_USER_PROMPT_BYTES = 4096

Report = Callable[[HookRun], None]


class HookRunner:
    """Runs hook commands one at a time, caches their results, and remembers the recent runs."""

    def __init__(self, root: Path, secrets: Secrets) -> None:
        self.root = root
        self.recent: deque[HookRun] = deque(maxlen=_RUNS_REMEMBERED)
        self._secrets = secrets
        self._cache: dict[tuple[Place, str, bytes], tuple[float, HookRun]] = {}
        self._left_running: list[Child] = []
        self._one_at_a_time = asyncio.Lock()

    async def run(
        self,
        hook: Hook,
        payload: Json,
        seconds: float,
        prompt: str,
        file: str | None,
        report: Report,
    ) -> HookRun:
        """Run the hook with `payload` on its stdin, or return its cached result."""
        stdin = self._secrets.mask_bytes(encode_json(payload))
        # Unlike in Kiro, the input is part of the cache key, or a guard would skip its check.
        has_input = bool(payload.keys() & {"tool_input", "file_path"})
        key = (hook.place, str(hook.command), stdin if has_input else b"")
        expiry, cached = self._cache.get(key, (0.0, None))
        if cached and time.monotonic() < expiry:
            return cached
        environ = self._secrets.child_environ | {"KIRO_SESSION_ID": payload["session_id"]}
        environ["WORKSPACE_ROOT"] = str(self.root)
        environ.pop("KIRO_FILE_PATH", None)
        start = prompt.encode(errors="replace")[:_USER_PROMPT_BYTES].decode(errors="ignore")
        environ["USER_PROMPT"] = _CONTROL.sub("", self._secrets.mask(start))
        if file:
            environ["KIRO_FILE_PATH"] = file
        async with self._one_at_a_time:
            run = await self._execute(hook, stdin, environ, seconds, report)
        if hook.cache_seconds and run.exit_code == 0:
            self._cache[key] = time.monotonic() + hook.cache_seconds, run
        return run

    async def close(self) -> None:
        """Stop the processes that hooks left running in the background."""
        await asyncio.gather(*(child.stop() for child in self._left_running))

    async def _execute(
        self, hook: Hook, stdin: bytes, environ: dict[str, str], seconds: float, report: Report
    ) -> HookRun:
        from hookline.hooks.templates import with_references

        stdout, stderr, started = bytearray(), bytearray(), time.monotonic()

        def ended(exit_code: int | None, problem: str = "") -> HookRun:
            out, err = (self._secrets.mask(d.decode(errors="replace")) for d in (stdout, stderr))
            elapsed = math.ceil(1000 * (time.monotonic() - started))
            identity = hook.name, hook.trigger, str(hook.place.file), hook.place.line
            run = HookRun(*identity, exit_code, elapsed, out, err, problem)
            self.recent.append(replace(run, stdout=clipped(out, hook), stderr=clipped(err, hook)))
            report(self.recent[-1])
            return run

        try:
            child = await Child.start(
                ("bash", "-c", "--", with_references(str(hook.command))),
                cwd=self.root,
                environ=environ,
                sink=lambda data: stdout.extend(data[: MAX_OUTPUT_BYTES - len(stdout)]),
                error_sink=lambda data: stderr.extend(data[: MAX_OUTPUT_BYTES - len(stderr)]),
                stdin=stdin,
            )
        except (OSError, ValueError) as error:
            return ended(None, f"could not start: {error}")
        try:
            if not await child.exits_within(min(seconds, _LONGEST_WAIT_SECONDS)):
                await child.stop()
                return ended(None, f"was stopped at its timeout of {seconds:g} s")
            await child.read_to_the_end(_SECONDS_FOR_LATE_OUTPUT)
        except asyncio.CancelledError:
            await child.kill()
            ended(None, "was interrupted")
            raise
        if not child.disconnect():
            self._left_running.append(child)
        return ended(child.exit_code)


def clipped(text: str, hook: Hook) -> str:
    """Strip the text, and truncate it to the hook's output limit."""
    data = text.strip().encode()
    if len(data) <= hook.max_output:
        return text.strip()
    return f"{data[: hook.max_output].decode(errors='ignore')} ... truncated"
