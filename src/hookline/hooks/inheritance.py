"""Chooses the hooks that fire for a subagent."""

from collections.abc import Sequence

from hookline.kiro.agents.agent import Agent
from hookline.kiro.hooks.reader import Dialect, Hook
from hookline.kiro.hooks.triggers import INHERITED

_SESSION_TRIGGERS = ("SessionStart", "UserPromptSubmit", "Stop")


def hooks_of_subagent(
    agent: Agent,
    own: Sequence[Hook],
    of_parent: Sequence[Hook],
    engine: Dialect | None,
    is_task: bool,
) -> list[Hook]:
    """Return the parent's tool and file hooks, and then those of `own` that Kiro would fire.

    Kiro 2.x runs a subagent as a session of its own, so the start, prompt and stop hooks in the
    agent's file fire. V3 fires them only for a `custom-agent`, and a spec's task follows V3.
    """

    def fires(hook: Hook) -> bool:
        if hook.trigger not in _SESSION_TRIGGERS or agent.file.dispatch_kind == "custom-agent":
            return True
        return not is_task and hook in agent.hooks and (engine or hook.dialect) != "v3"

    inherited = [hook for hook in of_parent if hook.trigger in INHERITED and hook not in own]
    return [*inherited, *filter(fires, own)]
