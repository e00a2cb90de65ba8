"""Shows what the agent has changed in a session."""

import asyncio

from hookline.conversation.conversation import Conversation
from hookline.core.snapshot import Snapshot
from hookline.snapshots.patches import patch


async def recent_steps(conversation: Conversation, turns: int | None) -> list[Snapshot]:
    """Return the changes that are in effect, of the last `turns` turns or of the whole session."""
    timeline = await conversation.changes.timeline()
    current = timeline.current_turns
    start = current[-turns].position if turns and turns < len(current) else 0
    return timeline.remaining(timeline.between(start))


async def diff_of(conversation: Conversation, steps: list[Snapshot]) -> str:
    """Return `steps` as a unified diff, with keys masked."""
    blobs, secrets = conversation.changes.blobs, conversation.workspace.secrets
    return await asyncio.to_thread(patch, steps, blobs, secrets.mask)
