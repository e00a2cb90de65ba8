"""Gives the user the overview that the `code` tool gives the model, under the same rules."""

import os

from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError
from hookline.core.files import absolute_path, real_path, short_path
from hookline.core.text import printable
from hookline.core.threads import Cancellation, in_thread
from hookline.tools.code.files import MOST_NOTES, in_language, parsed
from hookline.tools.code.overview import overview
from hookline.tools.code.tool import first_lines
from hookline.tools.files.listing import left_out_note
from hookline.tools.search.candidates import Candidates


async def overview_of(conversation: Conversation, given: str) -> str:
    """Describe the source files that the agent may read. It is empty if there is none."""
    active, root = conversation.active, conversation.workspace.homes.root
    named = absolute_path(given, root)
    if refusal := active.refusal_of_file(named):
        raise HooklineError(f"{short_path(named, root)} cannot be read. {refusal}")
    if not os.path.exists(named):
        raise HooklineError(f"{short_path(named, root)} does not exist.")
    active.environment.refresh_rules()
    paths, hidden = await Candidates(None).files(real_path(named), active.environment)
    if not (sources := in_language(paths, None)):
        return ""
    notes = left_out_note(hidden)

    def describe(cancellation: Cancellation) -> list[str]:
        return first_lines(overview(sources, parsed(cancellation.watching(sources), notes), root))

    lines = await in_thread(describe)
    return printable(conversation.workspace.secrets.mask("\n".join(lines + notes[:MOST_NOTES])))
