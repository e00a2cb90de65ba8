"""Exports the current session to a file, and loads such a file as a new session."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError
from hookline.core.events import Notice
from hookline.core.files import short_path
from hookline.core.messages import Prompt, Text
from hookline.core.text import one_line, plural
from hookline.sessions.export import as_json, as_text, from_json
from hookline.sessions.reader import Line, all_lines
from hookline.sessions.records import Withdrawn

Form = Literal["json", "markdown", "plain"]


def exported(conversation: Conversation, form: Form) -> bytes:
    """Return the content of a file that holds the whole session."""

    if not (lines := _lines(conversation)):
        raise HooklineError("Nothing has been said in this session yet.")
    return as_json(lines) if form == "json" else as_text(lines, markdown=form != "plain").encode()


async def load(conversation: Conversation, path: Path) -> None:
    """Go on in a new session that holds a copy of an exported one, or of one of Kiro's."""
    from hookline.conversation.kiro_sessions import saved_by_kiro

    try:
        if not path.exists() and (with_suffix := Path(f"{path}.json")).exists():
            path = with_suffix
        if draft := saved_by_kiro(path, conversation.workspace, conversation.frontend):
            entries = draft.entries(conversation.agent.name, str(conversation.model))
            lines = [Line(entry, conversation.log.line(entry)) for entry in entries]
            await conversation.session_switch.start_new(lines, draft.name)
            return
        lines, damaged = from_json(path)
    except OSError as error:
        unread = short_path(Path(error.filename or path))
        raise HooklineError(f"Cannot read {unread}: {error.strerror}.") from None
    _report_damage(conversation, path, damaged)
    first = next(iter(_prompts_in(lines)), path.name)
    await conversation.session_switch.start_new(lines, one_line(first, 100))


def _lines(conversation: Conversation) -> list[Line]:
    try:
        lines, damaged = all_lines(conversation.log.path) if conversation.log.exists else ([], 0)
    except OSError as error:
        raise HooklineError(f"Cannot read the session's log: {error.strerror}.") from None
    _report_damage(conversation, conversation.log.path, damaged)
    return lines


def _report_damage(conversation: Conversation, path: Path, damaged: int) -> None:
    if damaged:
        skipped = plural(damaged, "damaged record")
        conversation.frontend.show(Notice(f"{short_path(path)}: Skipped {skipped}."))


def _prompts_in(lines: Sequence[Line]) -> list[str]:
    """Return the user's prompts in order, without those that were withdrawn."""
    prompts = []
    for line in lines:
        match line.entry:
            case Prompt(parts=(Text(text), *_), source="user"):
                prompts.append(text)
            case Withdrawn():
                del prompts[-1:]
    return prompts
