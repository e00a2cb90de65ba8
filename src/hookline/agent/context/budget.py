"""Decides which files enter the context when there is not room for all of them."""

from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path

from msgspec import Struct

from hookline.core.sizes import CHARACTERS_PER_TOKEN

_MAX_CHARACTERS = 400_000
_CHARACTERS_FOR_UNKNOWN_WINDOW = 200_000
_SHORTEST_USEFUL_CUT = 200
_USUAL_PATH_LENGTH = 40


class Priority(IntEnum):
    """The order in which files get room, the lowest number first."""

    PROJECT_INSTRUCTIONS = 1
    """The agent's prompt, and each AGENTS.md that governs the whole workspace."""
    INSTRUCTIONS = 2
    """The workspace's steering, and skills."""
    OTHER_INSTRUCTIONS = 3
    """Global steering, and the AGENTS.md of a subfolder."""
    MENTION = 4
    """A file that the user attached to a message."""
    NAMED_FILE = 5
    """A file that instructions refer to, that the user added, or that a resource names exactly."""
    BULK = 6
    """A file that a resource's glob or folder takes in."""


class Entry(Struct):
    """A file that is in the context, or was meant to be."""

    path: Path
    reason: str
    """Why the file was chosen, as `/context` shows it."""
    text: str = ""
    problem: str = ""
    """Why the file is cut or missing, if it is."""
    lines: str = ""
    """The range of lines, such as `3-9`, if only a part of the file was asked for."""
    priority: Priority = Priority.MENTION


def room_for_context(window: int | None) -> int:
    """Return how many characters of files may be in the context, which is about half the window."""
    return (
        min(_MAX_CHARACTERS, window * CHARACTERS_PER_TOKEN // 2)
        if window
        else _CHARACTERS_FOR_UNKNOWN_WINDOW
    )


def allot(entries: Sequence[Entry], room: int) -> list[int]:
    """Return how many characters of each entry to keep, so that together they fit in `room`.

    A file is kept whole or left out, in order of priority. Only a mention, or instructions that are
    longer than all the room, can be cut. Those share what whole instructions leave over.
    """
    sizes = [len(entry.text) for entry in entries]
    if sum(sizes) <= room:
        return sizes
    instructions, shared, resources = [], [], []
    for index in sorted(range(len(entries)), key=lambda index: entries[index].priority):
        priority = entries[index].priority
        if priority > Priority.MENTION:
            resources.append(index)
        elif priority == Priority.MENTION or sizes[index] > room:
            shared.append(index)
        else:
            instructions.append(index)

    kept = [0] * len(entries)

    def keep_whole(indexes: list[int], free: int) -> None:
        for index in indexes:
            if sizes[index] <= free:
                kept[index] = sizes[index]
                free -= sizes[index]

    keep_whole(instructions, room)
    share = fair_share([sizes[index] for index in shared], room - sum(kept))
    for index in shared:
        if share >= min(sizes[index], _SHORTEST_USEFUL_CUT):
            kept[index] = min(sizes[index], share)
    # A resource's name takes room whether the file is included or listed as left out.
    names = _USUAL_PATH_LENGTH * len(resources)
    keep_whole(resources, room - sum(kept) - names)
    return kept


def fair_share(sizes: Sequence[int], room: int) -> int:
    """Return the greatest length to which texts of these sizes can be cut and fit in `room`."""
    for done, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - done)
        if size > share:
            return share
        room -= size
    return max(sizes, default=0)


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}\n[Cut here. Read the file for more.]"
