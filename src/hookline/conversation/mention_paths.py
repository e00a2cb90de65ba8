"""The paths that a message can mention, for completing them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from hookline.agent.context.sources import UnavailableError
from hookline.conversation.conversation import Conversation
from hookline.core.files import absolute_path
from hookline.core.walk import walk_files

_MOST_FILES = 50_000


def names_in(conversation: Conversation, folder: str) -> list[str]:
    """Return the names in a folder. Those of subfolders end in a slash."""
    with suppress(UnavailableError, ValueError):
        path = absolute_path(folder, conversation.workspace.homes.root)
        return conversation.active.context.sources.listing(path)
    return []


def workspace_files(conversation: Conversation) -> Iterator[str]:
    root = conversation.workspace.homes.root
    return (path.removeprefix(f"{root}/") for path in islice(walk_files(root), _MOST_FILES))
