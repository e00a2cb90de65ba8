"""Implements `hookline chat --list-models`."""

import json

import msgspec

from hookline.core.text import columns
from hookline.frontends.output import print_out
from hookline.workspace.workspace import Workspace


def print_models(*, as_json: bool) -> None:
    workspace = Workspace()
    workspace.require_settings()
    listed = workspace.models.listing()
    if as_json:
        print_out(json.dumps(msgspec.to_builtins(listed), indent=2))
        return
    print_out(columns((entry.model, entry.note) for entry in listed))
