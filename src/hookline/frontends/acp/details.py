"""Adds to the session updates what only an editor shows: locations, diffs and attachments.

Headless JSON output has the plain updates of `updates.py`, and scripts depend on their shape.
"""

import os
import re
from collections.abc import Iterator
from html import unescape
from itertools import zip_longest

from hookline.core.events import Event, ToolFinished, ToolRequested, UserMessage
from hookline.core.messages import Image, Text
from hookline.core.text import Json, well_formed
from hookline.core.tool import Change
from hookline.frontends.acp.paths import EditorPaths
from hookline.frontends.acp.updates import session_update

_KIND_OF_TOOL = {
    "file_search": "search",
    "grep_search": "search",
    "code": "search",
    "knowledge": "search",
    "tool_search": "search",
    "remote_web_search": "search",
    "delete_file": "delete",
    "apply_patch": "edit",
    "multi_edit": "edit",
    "shell_job": "execute",
    "use_aws": "execute",
    "todo_list": "think",
}
_LAST_LINE = 2**32 - 1
"""The largest line number that the protocol can carry."""
_ATTACHED = re.compile(r'<attached uri="([^"]*)">\n(.*)\n</attached>', re.DOTALL)


def editor_updates(event: Event, paths: EditorPaths) -> Iterator[Json]:
    """Yield the updates for an event. The protocol has none for some events."""
    if not (update := session_update(event)):
        return
    match event:
        case UserMessage(text, attached):
            blocks = (text and update["content"], *map(_attachment, attached))
            yield from (update | {"content": block} for block in blocks if block)
        case ToolRequested():
            kind = _KIND_OF_TOOL.get(event.tool or event.name, update["kind"])
            yield update | {"kind": kind, "locations": _locations_of(event, paths)}
        case ToolFinished(result, change):
            update["content"] += ({"type": "content", "content": _image(i)} for i in result.images)
            if change:
                update["content"].append(diff_content(change, paths))
                update["locations"] = [
                    {"path": paths.of(change.path), "line": _first_changed_line(change)}
                ]
            yield update
        case _:
            yield update


def diff_content(change: Change, paths: EditorPaths) -> Json:
    before, after = change.before and well_formed(change.before), well_formed(change.after or "")
    return {"type": "diff", "path": paths.of(change.path), "oldText": before, "newText": after}


def _locations_of(call: ToolRequested, paths: EditorPaths) -> list[Json]:
    """Return the files that a call names. A folder is left out, since an editor cannot open one."""
    skipped = call.arguments.get("offset")
    line = skipped + 1 if isinstance(skipped, int) and 0 < skipped < _LAST_LINE else None
    files = (path for path in dict.fromkeys(call.paths) if not os.path.isdir(path))
    return [{"path": paths.of(path), "line": line} for path in files]


def _first_changed_line(change: Change) -> int:
    """Return the number of the first line that differs, counted from 1."""
    pairs = zip_longest((change.before or "").split("\n"), (change.after or "").split("\n"))
    return next((number for number, (old, new) in enumerate(pairs, 1) if old != new), 1)


def _attachment(part: Text | Image) -> Json | None:
    """Return a part of a prompt as the editor sent it, or None for text that Hookline added."""
    if isinstance(part, Image):
        return _image(part)
    if not (found := _ATTACHED.fullmatch(part.text)):
        return None
    text = found[2].replace("<\\/attached>", "</attached>")
    return {"type": "resource", "resource": {"uri": unescape(found[1]), "text": text}}


def _image(image: Image) -> Json:
    return {"type": "image", "mimeType": image.media_type, "data": image.base64}
