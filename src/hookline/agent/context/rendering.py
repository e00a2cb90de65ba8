"""Turns the files that were chosen for the context into text that fits the room for them."""

from hookline.agent.context.budget import Entry, allot, cut
from hookline.agent.context.sources import Sources
from hookline.core.files import real_path

_MAX_NAMES_IN_WARNING = 30
_LEFT_OUT = "These files are left out for lack of room. Read one when the task needs it:"


def render(entries: list[Entry], room: int, sources: Sources) -> tuple[str, list[str]]:
    """Return the model's text for what fits in `room` characters, and warnings for the user.

    An entry that is cut or left out is updated to say so.
    """
    shown = sources.shown
    warnings = [f"{shown(e.path)} is left out: {e.problem}." for e in entries if e.problem]
    parts, shortened, left_out = [], [], []
    for entry, length in zip(entries, allot(entries, room), strict=True):
        if entry.text and not length:
            entry.text, entry.problem = "", "left out for lack of room"
            left_out.append(shown(entry.path))
            if not entry.lines:  # The user can still bring it in by name.
                sources.included.discard(real_path(entry.path))
            continue
        if length < len(entry.text):
            entry.text, entry.problem = cut(entry.text, length), "cut to fit"
            shortened.append(shown(entry.path))
        if entry.text.strip() or entry.problem:
            parts.append(_framed(entry, sources))
    if shortened:
        warnings.append(_no_room_warning(shortened, "cut", room))
    if left_out:
        warnings.append(_no_room_warning(left_out, "left out", room))
        parts.append(sources.framed("left-out", "\n".join((_LEFT_OUT, *left_out))))
    return "\n\n".join(parts), warnings


def _no_room_warning(names: list[str], outcome: str, room: int) -> str:
    listed = ", ".join(names[:_MAX_NAMES_IN_WARNING])
    if more := names[_MAX_NAMES_IN_WARNING:]:
        listed += f" and {len(more):,} more (see /context)"
    verb = "was" if len(names) == 1 else "were"
    return (
        f"Context is over the {room:,} characters that there is room for, "
        f"so {listed} {verb} {outcome}."
    )


def _framed(entry: Entry, sources: Sources) -> str:
    attributes = {"path": sources.shown(entry.path)}
    if entry.lines:
        attributes["lines"] = entry.lines
    text = entry.text.rstrip()
    if not text:
        attributes["included"] = "false"
        text = f"[Not included: {entry.problem}.]"
    return sources.framed("file", text, **attributes)
