"""Holds one agent's hooks, builds their payloads, and reports their failures."""

import asyncio
import json
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager

from msgspec import Struct

from hookline.core.events import HookRun, Notice, Waiting
from hookline.core.frontend import Frontend
from hookline.core.text import Json, one_line
from hookline.hooks.runner import HookRunner, Report, clipped
from hookline.kiro.hooks.reader import Dialect, Hook
from hookline.kiro.hooks.triggers import INHERITED, Trigger
from hookline.kiro.settings.files import ToolNames

DEFAULT_SECONDS: dict[Dialect, float] = {"v1": 30, "v2": 10, "v3": 60}
_PAYLOAD_SHOWN = 2000
_SILENT_SECONDS = 2


class HookOptions(Struct, frozen=True):
    """The settings and flags that change how all hooks run."""

    engine: Dialect | None = None
    """The dialect to use for every hook, or None to use each hook's own."""
    fail_closed: bool = False
    max_continuations: int = 3
    tool_names: ToolNames = "auto"


class LatestPrompt(Struct):
    """The text that hooks get as `USER_PROMPT`."""

    text: str = ""
    above: "LatestPrompt | None" = None
    """The parent's prompt, if this is a subagent's. In that case a model wrote `text`."""

    def for_trigger(self, trigger: Trigger) -> str:
        """Return the prompt for a hook on this trigger.

        A subagent's start, prompt and stop hooks get its task. All others get the user's prompt.
        """
        return self.above.for_trigger(trigger) if self.above and trigger in INHERITED else self.text


class HookSet:
    """One agent's hooks, grouped by trigger, with what is needed to run them and report on them."""

    def __init__(
        self,
        hooks: Sequence[Hook],
        options: HookOptions,
        runner: HookRunner,
        frontend: Frontend,
        identity: Callable[[], Json],
        record: Report,
        latest_prompt: LatestPrompt,
        recording: Callable[[], AbstractAsyncContextManager[None]],
    ) -> None:
        """`recording` returns the context in which a hook's changes to files are recorded."""
        self._recording = recording
        self.hooks = hooks
        self.options = options
        self.runner = runner
        self.frontend = frontend
        self.latest_prompt = latest_prompt
        self._identity = identity
        self._record = record
        self._enabled: dict[Trigger, list[Hook]] = {}
        for hook in hooks:
            if hook.enabled:
                self._enabled.setdefault(hook.trigger, []).append(hook)

    def on(self, trigger: Trigger) -> list[Hook]:
        """Return the enabled hooks of a trigger, in the order in which they run."""
        return self._enabled.get(trigger, [])

    def dialect(self, hook: Hook) -> Dialect:
        return self.options.engine or hook.dialect

    async def run(
        self, hook: Hook, fields: Json, *, file: str | None = None, at_most: float | None = None
    ) -> HookRun:
        """Run a hook's command with `fields` in its payload. `at_most` caps its timeout."""
        from hookline.hooks.dialects.translator import event_name

        dialect = self.dialect(hook)
        common = {
            "hook_event_name": event_name(hook.trigger, dialect),
            "cwd": str(self.runner.root),
        }
        seconds = hook.timeout or DEFAULT_SECONDS[dialect]
        payload = common | self._identity() | fields
        waiting = Waiting(f"Waiting for the {hook.trigger} hook '{hook.name}'")
        timer = asyncio.get_running_loop().call_later(_SILENT_SECONDS, self.frontend.show, waiting)
        try:
            prompt = self.latest_prompt.for_trigger(hook.trigger)
            seconds = min(seconds, at_most or seconds)
            async with self._recording():
                return await self.runner.run(hook, payload, seconds, prompt, file, self._report)
        finally:
            timer.cancel()

    def _report(self, run: HookRun) -> None:
        self._record(run)
        self.frontend.show(run)

    def warn(self, hook: Hook, run: HookRun, problem: str = "") -> str:
        """Tell the user that a hook failed, and return the message that was shown."""
        what = problem or run.ending
        said = one_line(run.stderr, 1000)
        text = f"{named(hook)} {what}{f': {said}' if said else '.'}"
        self.frontend.show(Notice(text))
        return text


def named(hook: Hook) -> str:
    """Return the words that identify a hook at the start of a message."""
    return f"The {hook.trigger} hook '{hook.name}' ({hook.place})"


def as_model_context(hook: Hook, text: str) -> list[str]:
    """Truncate a hook's output and wrap it in a tag that tells the model where it came from.

    The list holds that one text, or is empty if the output is blank.
    """
    from html import escape

    inner = clipped(text, hook).replace("</hook>", "<\\/hook>")
    opening = f'<hook name="{escape(hook.name)}" trigger="{hook.trigger}">'
    return [f"{opening}\n{inner}\n</hook>"] if inner else []


def agent_action_context(hook: Hook, fields: Json) -> list[str]:
    """Return the model's context for an agent action: its prompt and the event that fired it."""
    prompt = str(hook.prompt).replace("{{filePath}}", fields.get("file_path", "{{filePath}}"))
    event = json.dumps(fields, ensure_ascii=False)[:_PAYLOAD_SHOWN] if fields else ""
    return as_model_context(hook, f"{prompt}\n\n{event}")
