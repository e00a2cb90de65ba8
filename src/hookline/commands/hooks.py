"""Implements `/hooks`, which lists the hooks and runs a Manual one."""

from collections.abc import Iterator, Sequence

from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.events import HookRun, Outcome
from hookline.core.text import one_line
from hookline.workspace.hooks import HookSummary, summaries

_RUNS_SHOWN = 3
_EXAMPLE_NAMES = {"long": "execute_bash", "short": "shell"}
_DIALECTS = {"v1": "Classic", "v2": "2.x", "v3": "V3"}


async def hooks_command(conversation: Conversation, arguments: str) -> Outcome | str:
    hooks = conversation.active.hooks
    verb, _, name = arguments.partition(" ")
    if verb in ("", "list"):
        options, root = hooks.options, hooks.runner.root
        listed = summaries(
            hooks.hooks, conversation.agent, options.engine, options.tool_names, root
        )
        return hook_list(listed, list(hooks.runner.recent))
    if verb != "run" or not name:
        raise HooklineError("Use /hooks, or '/hooks run NAME' for a Manual hook.")
    manual, name = {h.name: h for h in hooks.hooks if h.trigger == "Manual"}, name.strip(" \"'")
    if not (hook := manual.get(name)):
        raise HooklineError(f"There is no Manual hook '{name}'.{did_you_mean(name, manual)}")
    if not hook.enabled:
        fix = " An IDE hook needs the setting hooks.ideHooks." if hook.from_ide else ""
        raise HooklineError(f"The hook '{name}' is switched off.{fix}")
    if hook.prompt:
        return await conversation.send(str(hook.prompt))
    await hooks.run(hook, {})
    run = hooks.runner.recent[-1]  # Its output is cut to size.
    output = f"{run.stdout}\n{run.stderr}".strip()
    if run.exit_code != 0:
        raise HooklineError(f"The hook '{name}' {run.ending}.\n{output}".strip())
    return output or f"The hook '{name}' ran, and printed nothing."


def hook_list(hooks: Sequence[HookSummary], runs: Sequence[HookRun] = ()) -> str:
    lines = (line for hook in hooks for line in _described(hook, runs))
    return "\n".join(lines) or "There are no hooks."


def _described(hook: HookSummary, runs: Sequence[HookRun]) -> Iterator[str]:
    off = "" if hook.enabled else "; off without hooks.ideHooks" if hook.from_ide else "; off"
    yield f"{hook.trigger}: {hook.name} ({_DIALECTS[hook.dialect]}, {hook.place}{off})"
    yield f"    {one_line(hook.action, 200)}"
    if hook.matches is not None:
        yield f"    matches: {', '.join(hook.matches) or 'none of the tools that this agent has'}"
    if hook.tool_names:
        yield f"    tool names: {hook.tool_names}, such as {_EXAMPLE_NAMES[hook.tool_names]}"
    identity = (hook.name, str(hook.place.file), hook.place.line)
    for run in [run for run in runs if (run.name, run.file, run.line) == identity][-_RUNS_SHOWN:]:
        output = one_line(f"{run.stdout} {run.stderr}", 200)
        yield f"    {run.ending} after {run.milliseconds:,} ms" + (f": {output}" if output else "")
