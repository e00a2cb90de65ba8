"""Runs the hooks of a session's lifecycle: start, prompt, stop, compaction, tasks and end."""

import time
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from hookline.core.errors import HooklineError
from hookline.core.events import Notice
from hookline.core.frontend import Option, Question
from hookline.core.text import Json, one_line
from hookline.hooks.answers import json_object, read_answer
from hookline.hooks.hookset import HookSet, agent_action_context, as_model_context, named
from hookline.kiro.hooks.reader import Hook
from hookline.kiro.hooks.shapes import Confirm, ConfirmOption
from hookline.kiro.hooks.triggers import Trigger
from hookline.kiro.syntax.shapes import Sourced

_SECONDS_TO_END = 5
_SECONDS_TO_CONFIRM = 10
_DEFAULT_CONTINUE_REASON = "The work is not finished yet. Go on."


class SessionHooks:
    """Runs the hooks that are not about a tool call, and collects their output for the model."""

    def __init__(self, hooks: HookSet) -> None:
        self._hooks = hooks
        self.objection = ""
        """The notice that was shown when a stop hook asked for more turns than are allowed."""

    async def gather(self, hooks: Iterable[Hook], fields: Json, refusable: str = "") -> list[str]:
        """Run hooks and return their output as context for the model.

        If `refusable` names an action, a hook may refuse it by exiting with 2 or by printing a
        denial. This then raises `HooklineError`.
        """
        context = []
        for hook in hooks:
            if not hook.command:
                context += agent_action_context(hook, {})
                continue
            run = await self._hooks.run(hook, fields)
            answer = read_answer(run.stdout if run.exit_code == 0 else "")
            if refusable and (run.exit_code == 2 or answer.decision == "deny"):
                reason = one_line(answer.reason or run.stderr, 1000)
                raise HooklineError(f"{named(hook)} refused {refusable}. {reason}".strip())
            if run.exit_code == 0:
                context += as_model_context(hook, answer.context if answer.is_json else run.stdout)
                continue
            failure = self._hooks.warn(hook, run)
            if hook.trigger == "PreTaskExec" and self._hooks.options.fail_closed:
                raise HooklineError(f"Blocked, since hooks.failClosed is set. {failure}")
            if hook.trigger == "UserPromptSubmit" and self._hooks.dialect(hook) == "v3":
                context += as_model_context(
                    hook, f"This hook {run.ending}.\n{run.stdout}\n{run.stderr}"
                )
        return context

    async def prompt_submitted(self, text: str) -> list[str]:
        return await self.gather(self._hooks.on("UserPromptSubmit"), {"prompt": text})

    async def stop(self, answer: str, continuations: int, trigger: Trigger = "Stop") -> list[str]:
        """Run the stop hooks, and return their reasons for the agent to continue, if any."""
        fields = {
            "assistant_response": answer,
            "continuation_count": continuations,
            "stop_hook_active": continuations > 0,
        }
        reasons = []
        for hook in self._hooks.on(trigger):
            if hook.command:
                reasons += await self._stop_command(hook, fields)
            elif not continuations:  # An agent action cannot check the work, so it fires once.
                reasons += agent_action_context(hook, {})
        if reasons and continuations >= (cap := self._hooks.options.max_continuations):
            text = f"A {trigger} hook wants another turn, but hooks.maxStopContinuations is {cap}."
            self._hooks.frontend.show(Notice(text))
            self.objection = text
            return []
        return reasons

    async def before_compaction(self, fields: Json) -> list[str]:
        """Run the PreCompact hooks and return their context.

        Raises `HooklineError` if a hook refuses the compaction.
        """
        return await self.gather(self._hooks.on("PreCompact"), fields, refusable="compaction")

    async def after_compaction(self, fields: Json) -> list[str]:
        return await self.gather(self._hooks.on("PostCompact"), fields)

    async def before_task(self, fields: Json) -> list[str]:
        """Run the PreTaskExec hooks and return their context.

        Raises `HooklineError` if a hook refuses the task.
        """
        return await self.gather(self._hooks.on("PreTaskExec"), fields, refusable="this task")

    async def after_task(self, fields: Json) -> list[str]:
        """Run the PostTaskExec hooks, and return the prompts of the agent actions among them.

        The output of commands is dropped, as in Kiro.
        """
        hooks = self._hooks.on("PostTaskExec")
        await self.gather((hook for hook in hooks if hook.command), fields)
        return [
            text
            for hook in hooks
            if not hook.command
            for text in agent_action_context(hook, fields)
        ]

    async def end(self) -> None:
        """Run the SessionEnd hooks, which share one short deadline."""
        deadline = time.monotonic() + _SECONDS_TO_END
        for hook in self._hooks.on("SessionEnd"):
            if hook.command and (left := deadline - time.monotonic()) > 0:
                run = await self._hooks.run(hook, {"reason": "shutdown"}, at_most=left)
                if run.exit_code != 0:
                    self._hooks.warn(hook, run)

    async def _stop_command(self, hook: Hook, fields: Json) -> list[str]:
        if hook.confirm:
            if not (option := await self._confirmed(hook, hook.confirm)):
                return []
            if not option.run:
                return as_model_context(hook, option.continue_reason or "")
            fields = fields | {"user_decision": option.id}
        run = await self._hooks.run(hook, fields)
        if run.exit_code == 1 and self._hooks.dialect(hook) == "v3":
            return as_model_context(
                hook, run.stderr.strip() or run.stdout.strip() or _DEFAULT_CONTINUE_REASON
            )
        answer = read_answer(run.stdout)
        if run.exit_code != 0 or answer.problem:
            self._hooks.warn(hook, run, "" if run.exit_code else answer.problem)
            return []
        return (
            as_model_context(hook, answer.reason or _DEFAULT_CONTINUE_REASON)
            if answer.decision == "deny"
            else []
        )

    async def _confirmed(self, hook: Hook, confirm: Confirm) -> ConfirmOption | None:
        """Ask the hook's confirmation question. Return the chosen option, or None to skip it."""
        frontend = self._hooks.frontend
        question = confirm.question
        options = confirm.options
        if not frontend.can_ask:
            frontend.show(Notice(f"{named(hook)} is skipped, since nobody is here to confirm it."))
            return None
        if confirm.confirm_command:
            asking = replace(hook, command=Sourced(confirm.confirm_command), cache_seconds=0)
            run = await self._hooks.run(asking, {}, at_most=_SECONDS_TO_CONFIRM)
            printed = json_object(run.stdout) if run.exit_code == 0 else None
            if printed and printed.get("skip") is True:
                return None
            try:
                fresh = msgspec.convert(printed, Confirm)
                question, options = fresh.question, fresh.options or options
            except msgspec.ValidationError:
                pass  # As in Kiro, the written question stands.
        if not options:
            return None
        offered = tuple(Option(each.label, "accept" if each.run else "decline") for each in options)
        index = await frontend.choose(Question(question, offered, (named(hook),)))
        return None if index is None else options[index]
