"""Implements `/settings`."""

import json

from hookline.conversation.conversation import Conversation
from hookline.core.files import short_path
from hookline.core.text import columns, first_words
from hookline.workspace.settings import SettingsEditor


async def settings_command(conversation: Conversation, arguments: str) -> str:
    key, value = first_words(arguments)
    editor = SettingsEditor(conversation.workspace)
    if value:
        path = editor.set(key, value)
        return f"Saved in {short_path(path)}. It applies from the next start."
    values = {
        name: (default, "default") for name, default in editor.defaults().items()
    } | editor.values()
    if key:
        editor.require_known(key)
    rows = (
        (name, f"{json.dumps(found)} ({scope})")
        for name, (found, scope) in sorted(values.items())
        if key in ("", name)
    )
    return columns(rows) or f"'{key}' is not set."
