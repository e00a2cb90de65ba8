"""Lays out `/help`: the commands by group, then the keys, then the names of skills and prompts."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping

from hookline.conversation.documents import Document
from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.text import one_line

Row = tuple[str, str]

_WIDTH = 79
_FIRST_COLUMN = 29
_ROWS_OF_NAMES = 4
_GROUPS = {
    "Messages": "editor reply paste copy prompts",
    "Sessions": "sessions rename chat tangent clear compact transcript save load session-id",
    "Changes": "diff undo redo rewind checkpoint",
    "Planning": "plan goal spec todos",
    "Agent and model": "agent model effort context knowledge usage",
    "Tools and permissions": "tools acceptall sandbox autonomous hooks mcp code powers jobs",
}
"""The commands under each heading. Those that are not named here come last, under "Other"."""
_KEYS = (
    ("Enter", "Send; while the agent works, steer it"),
    ("Alt+Enter, Ctrl+J", "A new line"),
    ("Esc, Ctrl+C", "Stop the turn"),
    ("Up, Ctrl+R", "Earlier messages; search them"),
    ("Ctrl+O, Ctrl+T", "Open folded output; page through the session"),
    ("Shift+Tab", "To the planner, and back"),
    ("@PATH, Ctrl+V", "Attach a file; attach the clipboard's image"),
    ("!COMMAND, !!COMMAND", "Run it yourself; with !!, the model sees it"),
)
_KINDS = {"skill": "Skills", "prompt": "Saved prompts", "steering": "Steering"}


def help_text(topic: str, commands: Mapping[str, Row], documents: Mapping[str, Document]) -> str:
    """Return the help on `topic`, or the overview if that is empty."""
    documents = {name: documents[name] for name in sorted(documents)}
    if not topic:
        sections = (*_command_groups(commands), _table("Keys", _KEYS), *_names_by_kind(documents))
        return "\n\n".join(sections)
    if topic in commands:
        return "\n".join(commands[topic])
    if topic == "skills":
        return "\n\n".join(_descriptions(documents)) or "This agent has no skill or saved prompt."
    if topic in documents:
        return f"/{topic} ({documents[topic].kind})\n{documents[topic].description}".strip()
    hint = did_you_mean(topic, (*commands, *documents, "skills"))
    raise HooklineError(f"There is no help on '{topic}'.{hint or ' /help lists the commands.'}")


def _command_groups(commands: Mapping[str, Row]) -> Iterator[str]:
    left = dict(sorted(commands.items()))
    for heading, names in _GROUPS.items():
        yield _table(heading, [left.pop(name) for name in names.split() if name in left])
    yield _table("Other", left.values())


def _names_by_kind(documents: Mapping[str, Document]) -> Iterator[str]:
    for kind, heading in _KINDS.items():
        if names := [f"/{name}" for name, document in documents.items() if document.kind == kind]:
            rows = textwrap.fill(
                "  ".join(names),
                _WIDTH,
                initial_indent="  ",
                subsequent_indent="  ",
                break_long_words=False,
                break_on_hyphens=False,
                max_lines=_ROWS_OF_NAMES,
                placeholder="  …",
            )
            yield f"{heading} ({len(names)}; /help skills describes them all)\n{rows}"


def _descriptions(documents: Mapping[str, Document]) -> Iterator[str]:
    for kind, heading in _KINDS.items():
        if rows := [(f"/{n}", d.description) for n, d in documents.items() if d.kind == kind]:
            room = _WIDTH - _FIRST_COLUMN - 4
            yield _table(heading, ((name, one_line(about, room)) for name, about in rows))


def _table(heading: str, rows: Iterable[Row]) -> str:
    lines = []
    for first, about in rows:
        if len(first) > _FIRST_COLUMN:
            lines.append(f"  {first}")
            first = ""
        lines.append(f"  {first:<{_FIRST_COLUMN}}  {about}".rstrip())
    return "\n".join((heading, *lines))
