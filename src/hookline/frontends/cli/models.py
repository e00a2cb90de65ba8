"""`hookline chat --list-models`."""

import json

import msgspec

from hookline.api.workspace import Workspace
from hookline.frontends.output import say


def print_models(*, as_json: bool) -> None:
    listed = Workspace().models.listing()
    if as_json:
        say(json.dumps(msgspec.to_builtins(listed), indent=2))
        return
    width = max(len(entry.model) for entry in listed)
    for entry in listed:
        say(f"{entry.model:<{width}}  {entry.note}")
