"""Exports a session as one file: JSON that can be loaded again, or text for people to read."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from hookline.core.errors import HooklineError
from hookline.core.files import open_regular, short_path
from hookline.core.messages import Image, Prompt, Reply, Text, ToolResult
from hookline.core.snapshot import Snapshot
from hookline.core.text import code_block
from hookline.sessions.reader import Line, parse, refuse_if_newer
from hookline.sessions.records import FORMAT_VERSION, AgentSwitched, Checkpoint, Entry

MAX_SAVED_BYTES = 256 * 2**20


class _Saved(Struct):
    """The top level of a file that `/chat save` wrote, with its records still unparsed."""

    version: int
    records: list[msgspec.Raw] | None = None


def as_json(lines: Sequence[Line]) -> bytes:
    records = b",\n".join(line.data.rstrip() for line in lines)
    return b'{"version":%d,"records":[\n%s\n]}\n' % (FORMAT_VERSION, records)


def check_size(size: int, path: Path) -> None:
    """Raise `HooklineError` if a saved session of `size` bytes is too large to load."""
    if size > MAX_SAVED_BYTES:
        raise HooklineError(f"{short_path(path)} is over {MAX_SAVED_BYTES // 2**20} MiB.")


def from_json(path: Path) -> tuple[list[Line], int]:
    """Return the intact records of an exported session, and the number of damaged ones.

    Raises `HooklineError` if the file is no export, and `OSError` if it cannot be read.
    """
    check_size(path.stat().st_size, path)
    try:
        with open_regular(path) as file:
            saved = msgspec.json.decode(file.read().decode("utf-8-sig"), type=_Saved)
        refuse_if_newer(saved.version, path)
        if not saved.records:
            raise ValueError("it has no records")
    except (ValueError, RecursionError) as error:
        raise HooklineError(
            f"{short_path(path)} cannot be loaded ({error}). "
            "Give a file that '/chat save' wrote, in Hookline or in Kiro."
        ) from None
    lines = [parse(msgspec.json.format(record, indent=-1)) for record in saved.records]
    # The copies of files stayed behind, and a file from elsewhere must not direct an undo.
    kept = [line for line in lines if line and not isinstance(line.entry, Snapshot)]
    return kept, lines.count(None)


def as_text(lines: Sequence[Line], *, markdown: bool) -> str:
    """Return a transcript of the session, as Markdown or as plain text."""
    blocks = []
    entries = [line.entry for line in lines]
    if entries and isinstance(entries[0], Checkpoint):
        # A fork starts with a checkpoint, whose tail is the only record of these messages.
        entries[1:1] = entries[0].tail
    for heading, text, is_code in (block for entry in entries for block in _blocks(entry)):
        if not markdown:
            blocks.append(f"{heading}:\n{text}")
        elif is_code:
            blocks.append(f"**{heading}**\n\n{code_block(text)}")
        else:
            blocks.append(f"## {heading}\n\n{text}")
    return "\n\n".join(blocks) + "\n"


def _blocks(entry: Entry | None) -> Iterator[tuple[str, str, bool]]:
    """Yield each block that shows `entry`: its heading, its text, and whether the text is code."""
    match entry:
        case Prompt(parts=(Text(text), *rest), source="user" | "steer"):
            yield "You", text + "\n\n(an image)" * sum(isinstance(p, Image) for p in rest), False
        case Reply():
            if entry.text:
                yield "Agent", entry.text, False
            yield from ((f"Call of {call.name}", call.arguments, True) for call in entry.calls)
        case ToolResult():
            yield f"Result ({entry.status.replace('_', ' ')})", entry.text.rstrip(), True
        case Checkpoint(cause="clear"):
            yield "Cleared", "The agent sees nothing from before this point.", False
        case Checkpoint():
            yield "Compacted", entry.memory.summary, False
        case AgentSwitched(agent, model):
            yield "Switched", f"Agent {agent}, on {model}", False
