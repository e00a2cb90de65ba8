"""`hookline chat --list-models`."""

import json

import msgspec

from hookline.core.text import columns
from hookline.frontends.output import say
from hookline.workspace.workspace import Workspace


def print_models(*, as_json: bool) -> None:
    workspace = Workspace()
    workspace.require_settings()
    listed = workspace.models.listing()
    if as_json:
        say(json.dumps(msgspec.to_builtins(listed), indent=2))
        return
    say(columns((entry.model, entry.note) for entry in listed))
