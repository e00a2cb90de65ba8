"""Fits texts into the room that there is, so that one huge file cannot crowd out the rest."""

from collections.abc import Sequence

from hookline.core.sizes import CHARACTERS_PER_TOKEN

_MOST = 400_000
_FOR_AN_UNKNOWN_WINDOW = 200_000


def room_for_context(window: int | None) -> int:
    """Half of the window, in characters."""
    return min(_MOST, window * CHARACTERS_PER_TOKEN // 2) if window else _FOR_AN_UNKNOWN_WINDOW


def fair_share(sizes: Sequence[int], room: int) -> int:
    """The greatest length to which texts of these sizes can be cut and still fit together."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - done)):
            return share
        room -= size
    return max(sizes, default=0)


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}\n[Cut here. Read the file for more.]"
