"""Adds files to a session's context, and takes them out."""

from collections.abc import Sequence
from pathlib import Path

from hookline.agent.context.context import MAX_RESOURCE_FILES
from hookline.agent.context.library import Adjustments
from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError
from hookline.core.files import real_path
from hookline.kiro.agents.resources import matching_files


async def add_files(conversation: Conversation, patterns: Sequence[str]) -> None:
    paths, now = _files(conversation, patterns), conversation.state.context_changes
    if len(paths) > MAX_RESOURCE_FILES:
        raise HooklineError(f"That is {len(paths):,} files. Name at most {MAX_RESOURCE_FILES}.")
    added = tuple(dict.fromkeys((*now.added, *paths)))
    await conversation.agent_switch.adjust_context(
        Adjustments(added, now.removed - set(map(real_path, paths)))
    )


async def remove_files(conversation: Conversation, patterns: Sequence[str]) -> None:
    standing, now = conversation.active.context.standing_files, conversation.state.context_changes
    if not (paths := set(map(real_path, _files(conversation, patterns))) & standing):
        raise HooklineError(
            "That is not among the files that every request holds. "
            "One that a message brought in goes with /clear."
        )
    await conversation.agent_switch.adjust_context(Adjustments(now.added, now.removed | paths))


async def reset_files(conversation: Conversation) -> None:
    await conversation.agent_switch.adjust_context(Adjustments())


def _files(conversation: Conversation, patterns: Sequence[str]) -> list[Path]:
    paths: list[Path] = []
    for pattern in patterns:
        if "\0" in pattern or not (
            found := matching_files(pattern, conversation.workspace.homes.root)
        ):
            raise HooklineError(f"No file fits '{pattern}'.")
        paths += found
    return paths
